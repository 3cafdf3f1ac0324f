"""The pair block, and the Pairformer that adds a single track to it."""

from typing import Any

from torch import nn

from foldline.layers.attention import PairBias, SingleAttention
from foldline.layers.transition import GridTransition, Transition
from foldline.layers.triangle import TriangleAttention, TriangleMultiplication
from foldline.program.machine import Machine, Value


class PairBlock(nn.Module):
    def __init__(
        self,
        width: int,
        heads: int,
        expansion: int,
        *,
        head_width: int | None = None,
        transposed_ending_bias: bool = False,
    ) -> None:
        super().__init__()
        self.outgoing = TriangleMultiplication(width, outgoing=True)
        self.incoming = TriangleMultiplication(width, outgoing=False)
        self.starting = TriangleAttention(width, heads, starting=True, head_width=head_width)
        self.ending = TriangleAttention(
            width,
            heads,
            starting=False,
            head_width=head_width,
            transposed_bias=transposed_ending_bias,
        )
        self.transition = GridTransition(width, expansion)

    def forward(self, m: Machine, pair: Value, mask: Value) -> Value:
        """[N, N, C], [N] -> [N, N, C]."""
        for update in (self.outgoing, self.incoming, self.starting, self.ending):
            pair = m.run(update, pair, mask)
        return m.run(self.transition, pair)


class PairformerBlock(nn.Module):
    def __init__(
        self,
        single_width: int,
        single_heads: int,
        pair_width: int,
        pair_heads: int,
        **pair_options: Any,
    ) -> None:
        super().__init__()
        self.pair = PairBlock(pair_width, pair_heads, expansion=4, **pair_options)
        self.bias = PairBias(nn.LayerNorm(pair_width), single_heads)
        self.attention = SingleAttention(single_width, single_heads)
        self.transition = Transition(single_width, expansion=4)

    def forward(self, m: Machine, single: Value, pair: Value, mask: Value) -> tuple[Value, Value]:
        """[N, Cs], [N, N, Cz], [N] -> the first two, updated."""
        pair = self.pair(m, pair, mask)
        single = m.run(self.attention, single, m.run(self.bias, pair, mask))
        return m.run(self.transition, single), pair
