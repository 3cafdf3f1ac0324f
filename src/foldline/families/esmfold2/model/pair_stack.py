"""Blocks that update a pair state with no attention and no single track."""

from torch import nn

from foldline.layers.transition import GridTransition
from foldline.layers.triangle import TriangleMultiplication
from foldline.program.machine import Machine, Value


class PairBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.outgoing = TriangleMultiplication(width, outgoing=True)
        self.incoming = TriangleMultiplication(width, outgoing=False)
        self.transition = GridTransition(width, expansion=4)

    def forward(self, m: Machine, pair: Value, mask: Value) -> Value:
        pair = m.run(self.outgoing, pair, mask)
        return m.run(self.transition, m.run(self.incoming, pair, mask))


class PairStack(nn.ModuleList):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(PairBlock(width) for _ in range(blocks))

    def forward(self, m: Machine, pair: Value, mask: Value) -> Value:
        """[N, N, C], [N] -> [N, N, C]. The caller gives `pair` up."""
        for block in self:
            pair = block(m, pair, mask)
        return pair
