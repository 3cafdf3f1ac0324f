"""The MSA encoder, which the Fast variant lacks."""

import math

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import COLUMN_MASK_RATE, TOKEN_TYPES, Config
from foldline.families.esmfold2.model.job import Job
from foldline.families.esmfold2.model.pair_stack import PairBlock
from foldline.layers.attention import PairBias
from foldline.layers.block import Block, linear, one_hot, take
from foldline.layers.masked_outer_product import MaskedOuterProduct
from foldline.layers.msa import PairWeightedAverage
from foldline.layers.transition import GridTransition
from foldline.program.machine import Machine, Value


def deletion_value(deletions: Tensor) -> Tensor:
    """Upstream multiplies by π/2, where AlphaFold divides."""
    return math.pi / 2 * (deletions.float() / 3).atan()


class MsaInputs(Block):
    narrow = (0,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embed = linear(TOKEN_TYPES + 2, config.msa_width)
        self.inputs = linear(config.input_width, config.msa_width)

    def forward(
        self,
        rows: Tensor,
        column_draw: Tensor,
        inputs: Tensor,
        pair: Tensor,
        msa: Tensor,
        deletions: Tensor,
    ) -> tuple[Tensor, ...]:
        """Row numbers [M], padded with -1 -> the MSA, its mask and counts, and a pair to update.

        A sample that misses the query gives up its first row, which is as random as any other.
        """
        first = torch.arange(rows.shape[0], device=rows.device) == 0
        rows = torch.where(first & ((rows == 0).float().sum() < 0.5), 0, rows)
        shown = (column_draw >= COLUMN_MASK_RATE)[None, :] & (rows > 0)[:, None]
        present = (shown | (rows == 0)[:, None]).float()
        kinds, counts = (take(x, rows.clamp(min=0)) for x in (msa, deletions))
        # A masked column loses its residues but keeps its deletions.
        features = [
            one_hot(kinds, TOKEN_TYPES) * present[..., None],
            (counts > 0).float()[..., None],
            deletion_value(counts)[..., None],
        ]
        state = self.embed(torch.cat(features, -1)) + self.inputs(inputs)
        return state, present, (present.T @ present).clamp(min=1), pair.clone()


class MsaAverage(PairWeightedAverage):
    """Its heads together need not be as wide as the state."""

    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__(width, heads)
        self.value = linear(width, heads * head_width)
        self.gate = linear(width, heads * head_width)
        self.out = linear(heads * head_width, width)


class MsaUpdate(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.bias = PairBias(nn.LayerNorm(config.pair_width), config.msa_heads)
        self.average = MsaAverage(config.msa_width, config.msa_heads, config.msa_head_width)
        self.transition = GridTransition(config.msa_width, expansion=4)

    def forward(self, m: Machine, msa: Value, pair: Value, mask: Value) -> Value:
        return m.run(self.transition, m.run(self.average, msa, m.run(self.bias, pair, mask)))


class MsaEncoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        blocks, sizes = config.msa_blocks, (config.msa_width, config.outer_width, config.pair_width)
        self.inputs = MsaInputs(config)
        self.outer = nn.ModuleList(MaskedOuterProduct(*sizes) for _ in range(blocks))
        # Nothing would read the last block's MSA.
        self.updates = nn.ModuleList(MsaUpdate(config) for _ in range(blocks - 1))
        self.blocks = nn.ModuleList(PairBlock(config.pair_width) for _ in range(blocks))

    def forward(
        self, m: Machine, job: Job, rows: Value, column_draw: Value, inputs: Value, pair: Value
    ) -> Value:
        """[M], [N], [N, Ci], [N, N, Cz] -> a new [N, N, Cz]."""
        msa, present, counts, pair = m.run(self.inputs, rows, column_draw, inputs, pair, *job.msa)
        for index, block in enumerate(self.blocks):
            pair = m.run(self.outer[index], pair, msa, present, counts)
            if index < len(self.updates):
                msa = self.updates[index](m, msa, pair, job.token_mask)
            pair = block(m, pair, job.token_mask)
        return pair
