"""The MSA module, which sees every row on every pass."""

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import TOKEN_TYPES, Config
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.parts import Add, pair_block
from foldline.layers.attention import PairBias
from foldline.layers.block import Block, linear, look_up
from foldline.layers.msa import OuterProductMean, WidePairWeightedAverage
from foldline.layers.transition import GridTransition
from foldline.program.machine import Machine, Value

HEADS = 8
HEAD_WIDTH = 32
OUTER_WIDTH = 32


class MsaFeatures(Block):
    narrow = (0,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        # After the types come two deletion features, which upstream's featuriser always loses,
        # and a flag for paired rows.
        self.cell = linear(TOKEN_TYPES + 3, config.msa_width)
        self.token = linear(config.single_width, config.msa_width)

    def forward(self, msa: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Types [M, N] padded with -1, [N, Cs] -> [M, N, Cm], and the rows' mask [M]."""
        is_query = torch.arange(msa.shape[0], device=msa.device) == 0
        paired = is_query[:, None, None] * self.cell.weight[:, -1]
        state = look_up(self.cell, msa.clamp(min=0)) + paired + self.token(inputs)
        return state, (msa[:, 0] >= 0).float()


class MsaBlock(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.msa_width
        self.bias = PairBias(nn.LayerNorm(config.pair_width), HEADS)
        self.average = WidePairWeightedAverage(width, HEADS, HEAD_WIDTH)
        self.transition = GridTransition(width, expansion=4)
        self.product = OuterProductMean(width, OUTER_WIDTH, config.pair_width, mean_first=True)
        self.pair = pair_block(config.pair_width, config.pair_heads, config.pair_head_width)

    def forward(
        self, m: Machine, msa: Value, pair: Value, row_mask: Value, mask: Value
    ) -> tuple[Value, Value]:
        msa = m.run(self.transition, m.run(self.average, msa, m.run(self.bias, pair, mask)))
        return msa, self.pair(m, m.run(self.product, pair, msa, row_mask), mask)


class MsaModule(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.features = MsaFeatures(config)
        self.blocks = nn.ModuleList(MsaBlock(config) for _ in range(config.msa_blocks))

    def forward(self, m: Machine, job: Job, pair: Value, types: Value, inputs: Value) -> Value:
        """Upstream adds the stack's whole result, not its update, to the pair."""
        msa, row_mask = m.run(self.features, types, inputs)
        copy = m.run(Add(), m.zeros(job.pair_shape, "f32"), pair)
        for block in self.blocks:
            msa, copy = block(m, msa, copy, row_mask, job.token_mask)
        return m.run(Add(), pair, copy)
