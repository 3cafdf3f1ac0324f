"""The MSA module, which sees a fresh sample of rows on each pass."""

import math

import torch
from torch import Tensor, nn

from foldline.families.openfold3.config import TOKEN_TYPES, Config
from foldline.layers.attention import PairBias
from foldline.layers.block import Block, linear, one_hot, take
from foldline.layers.msa import OuterProductMean, PairWeightedAverage
from foldline.layers.pairformer import PairBlock
from foldline.layers.transition import GridTransition
from foldline.program.machine import Machine, Value

MAX_ROWS = 16384


class MsaFeatures(Block):
    narrow = (0,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.cell = linear(TOKEN_TYPES + 2, config.msa_width)
        self.token = linear(config.input_width, config.msa_width)

    def forward(
        self, rows: Tensor, msa: Tensor, deletions: Tensor, inputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Row indices [M] padded with -1, two [all rows, N], [N, Ci] -> [M, N, Cm], mask [M]."""
        index = rows.clamp(min=0)
        deleted = take(deletions, index).float()[..., None]
        cells = [
            one_hot(take(msa, index), TOKEN_TYPES),
            (deleted > 0).float(),
            (deleted / 3).atan() * (2 / math.pi),
        ]
        return self.cell(torch.cat(cells, -1)) + self.token(inputs), (rows >= 0).float()


class MsaUpdate(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.bias = PairBias(nn.LayerNorm(config.pair_width), config.msa_heads)
        self.average = PairWeightedAverage(config.msa_width, config.msa_heads)
        self.transition = GridTransition(config.msa_width, expansion=4)

    def forward(self, m: Machine, msa: Value, pair: Value, mask: Value) -> Value:
        return m.run(self.transition, m.run(self.average, msa, m.run(self.bias, pair, mask)))


class MsaModule(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        blocks = range(config.msa_blocks)
        self.features = MsaFeatures(config)
        self.products = nn.ModuleList(
            OuterProductMean(config.msa_width, config.outer_width, config.pair_width)
            for _ in blocks
        )
        # Nothing reads the MSA after the last outer product.
        self.updates = nn.ModuleList(MsaUpdate(config) for _ in blocks[:-1])
        self.pairs = nn.ModuleList(
            PairBlock(config.pair_width, config.pair_heads, expansion=4) for _ in blocks
        )

    def forward(self, m: Machine, pair: Value, mask: Value, *features: Value) -> Value:
        msa, row_mask = m.run(self.features, *features)
        for index, (product, block) in enumerate(zip(self.products, self.pairs, strict=True)):
            pair = m.run(product, pair, msa, row_mask)
            if index < len(self.updates):
                msa = self.updates[index](m, msa, pair, mask)
            pair = block(m, pair, mask)
        return pair
