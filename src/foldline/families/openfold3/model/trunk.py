"""The recycled trunk: templates, the MSA module and the Pairformer."""

from torch import Tensor, nn

from foldline.families.openfold3.config import Config
from foldline.families.openfold3.model.job import Job
from foldline.families.openfold3.model.msa import MAX_ROWS, MsaModule
from foldline.families.openfold3.model.templates import TemplateEmbedder, Templates
from foldline.layers.block import Update, linear
from foldline.layers.pairformer import PairformerBlock
from foldline.program.machine import TOKEN_MULTIPLE, Extent, Machine, Value

MAX_RECYCLES = 64


def pairformer(config: Config, blocks: int) -> nn.ModuleList:
    sizes = (config.single_width, config.single_heads, config.pair_width, config.pair_heads)
    return nn.ModuleList(PairformerBlock(*sizes) for _ in range(blocks))


class Recycle(Update):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = linear(width, width)

    def forward(self, previous: Tensor, first: Tensor) -> Tensor:
        return first + self.project(self.norm(previous))


class Trunk(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sample_rows = config.msa_sample_rows
        self.recycle_single = Recycle(config.single_width)
        self.recycle_pair = Recycle(config.pair_width)
        self.templates = TemplateEmbedder(config)
        self.msa = MsaModule(config)
        self.blocks = pairformer(config, config.pairformer_blocks)

    def forward(
        self, m: Machine, job: Job, inputs: Value, first_single: Value, first_pair: Value
    ) -> tuple[Value, Value]:
        """[N, Ci], [N, Cs], [N, N, Cz] -> the final single and pair states."""
        recycles = m.option_axis("recycles", default=3, least=0, limit=MAX_RECYCLES)
        passes = m.derived_axis("passes", recycles, plus=1, most=MAX_RECYCLES + 1)
        rows = m.job_axis("msa_rows", of="msa", limit=MAX_ROWS)
        sampled = m.derived_axis("sampled_rows", rows, most=self.sample_rows)
        samples = m.subsets("msa_sample", [passes, m.pad(sampled, TOKEN_MULTIPLE)], population=rows)
        msa = [m.input(name, [rows, job.tokens], "i32") for name in ("msa", "msa_deletions")]
        templates = Templates.load(m, job)

        def recycle(index: Extent, single: Value, pair: Value) -> list[Value]:
            pair = self.templates(m, job, templates, m.run(self.recycle_pair, pair, first_pair))
            pair = m.tap("templates.pair", pair, job.pair_shape)
            pair = self.msa(m, pair, job.token_mask, m.select(samples, index), *msa, inputs)
            pair = m.tap("msa.pair", pair, job.pair_shape)
            single = m.run(self.recycle_single, single, first_single)
            for block in self.blocks:
                single, pair = block(m, single, pair, job.token_mask)
            return [
                m.tap("pairformer.single", single, job.single_shape),
                m.tap("pairformer.pair", pair, job.pair_shape),
            ]

        # Rounding the pair to bf16 after each update would triple the Pairformer's error.
        empty = m.zeros(job.single_shape, "f32"), m.zeros(job.pair_shape, "f32")
        single, pair = m.loop(passes, recycle, *empty)
        return (
            m.tap("trunk.single", single, job.single_shape),
            m.tap("trunk.pair", pair, job.pair_shape),
        )
