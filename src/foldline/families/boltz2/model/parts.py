"""Small modules that several stages use."""

import math

from torch import Tensor, nn

from foldline.layers.block import Update, linear
from foldline.layers.pairformer import PairBlock, PairformerBlock


class Projection(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(inputs)
        self.project = linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.norm(x))


class Fourier(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(1, width)

    def forward(self, x: Tensor) -> Tensor:
        """[..., 1] -> [..., C]. Element-wise, since TF32 would blur the phase."""
        return (2 * math.pi * (x * self.project.weight[:, 0] + self.project.bias)).cos()


class Add(Update):
    def forward(self, state: Tensor, other: Tensor) -> Tensor:
        return state + other


def pair_block(width: int, heads: int, head_width: int) -> PairBlock:
    return PairBlock(width, heads, 4, head_width=head_width, transposed_ending_bias=True)


def pairformer(blocks: int, *sizes: int, head_width: int) -> nn.ModuleList:
    """`sizes` are the single state's width and heads, then the pair's."""
    return nn.ModuleList(
        PairformerBlock(*sizes, head_width=head_width, transposed_ending_bias=True)
        for _ in range(blocks)
    )
