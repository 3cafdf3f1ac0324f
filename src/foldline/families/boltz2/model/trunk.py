"""The recycled trunk: templates, the MSA module and the Pairformer."""

from torch import Tensor, nn

from foldline.families.boltz2.config import MAX_MSA_ROWS, Config
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.msa import MsaModule
from foldline.families.boltz2.model.parts import pairformer
from foldline.families.boltz2.model.priors import RelativePositions, Restraints
from foldline.families.boltz2.model.templates import TemplateModule, Templates
from foldline.layers.block import Block, Update, linear
from foldline.program.machine import TOKEN_MULTIPLE, Extent, Machine, Value

MAX_RECYCLES = 64


class FirstStates(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single = linear(config.single_width, config.single_width)
        self.row = linear(config.single_width, config.pair_width)
        self.column = linear(config.single_width, config.pair_width)

    def forward(self, inputs: Tensor, priors: Tensor) -> tuple[Tensor, Tensor]:
        """[N, Cs], [N, N, Cz] -> the same shapes."""
        pair = priors + self.row(inputs)[:, None] + self.column(inputs)[None, :]
        return self.single(inputs), pair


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
        self.positions = RelativePositions(config)
        self.restraints = Restraints(config)
        self.states = FirstStates(config)
        self.recycle_single = Recycle(config.single_width)
        self.recycle_pair = Recycle(config.pair_width)
        self.templates = TemplateModule(config)
        self.msa = MsaModule(config)
        sizes = (config.single_width, config.single_heads, config.pair_width, config.pair_heads)
        self.blocks = pairformer(
            config.pairformer_blocks, *sizes, head_width=config.pair_head_width
        )

    def forward(self, m: Machine, job: Job, inputs: Value) -> tuple[Value, Value]:
        """[N, Cs] -> the final single [N, Cs] and pair [N, N, Cz] states."""
        recycles = m.option_axis("recycles", default=3, least=0, limit=MAX_RECYCLES)
        passes = m.derived_axis("passes", recycles, plus=1, most=MAX_RECYCLES + 1)
        rows = m.pad(m.job_axis("msa_rows", of="msa", limit=MAX_MSA_ROWS), TOKEN_MULTIPLE)
        msa = m.input("msa", [rows, job.tokens], "i32", fill=-1)
        templates = Templates.load(m, job)
        priors = m.run(self.restraints, m.run(self.positions, *job.positions), *job.restraints)
        first_single, first_pair = m.run(self.states, inputs, priors)

        def recycle(_index: Extent, single: Value, pair: Value) -> list[Value]:
            single = m.run(self.recycle_single, single, first_single)
            single = m.tap("embedder.single", single, job.single_shape)
            pair = m.run(self.recycle_pair, pair, first_pair)
            pair = m.tap("embedder.pair", pair, job.pair_shape)
            pair = m.tap("templates.pair", self.templates(m, job, templates, pair), job.pair_shape)
            pair = m.tap("msa.pair", self.msa(m, job, pair, msa, inputs), job.pair_shape)
            for block in self.blocks:
                single, pair = block(m, single, pair, job.token_mask)
            return [
                m.tap("pairformer.single", single, job.single_shape),
                m.tap("pairformer.pair", pair, job.pair_shape),
            ]

        empty = m.zeros(job.single_shape, "f32"), m.zeros(job.pair_shape, "f32")
        single, pair = m.loop(passes, recycle, *empty)
        return (
            m.tap("trunk.single", single, job.single_shape),
            m.tap("trunk.pair", pair, job.pair_shape),
        )
