"""Triangle updates of a pair state."""

from torch import Tensor, nn

from foldline.layers.attention import GatedAttention, PairBias
from foldline.layers.block import Update, linear, outer


class TriangleMultiplication(Update):
    def __init__(self, width: int, *, outgoing: bool) -> None:
        super().__init__()
        self.outgoing = outgoing
        self.norm = nn.LayerNorm(width)
        self.left = linear(width, width)
        self.left_gate = linear(width, width)
        self.right = linear(width, width)
        self.right_gate = linear(width, width)
        self.out_norm = nn.LayerNorm(width)
        self.out = linear(width, width)
        self.out_gate = linear(width, width)

    def forward(self, pair: Tensor, mask: Tensor) -> Tensor:
        """[N, N, C], [N] -> [N, N, C]."""
        x = self.norm(pair)
        present = outer(mask)[..., None]
        left = (self.left(x) * self.left_gate(x).sigmoid() * present).permute(2, 0, 1)
        right = (self.right(x) * self.right_gate(x).sigmoid() * present).permute(2, 0, 1)
        product = left @ right.mT if self.outgoing else left.mT @ right
        update = self.out(self.out_norm(product.permute(1, 2, 0)))
        return pair + update * self.out_gate(x).sigmoid()


class TriangleAttention(Update):
    """Attention along rows (starting node) or columns.

    The bias of a query and a key comes from the cell [query, key], or [key, query] if transposed.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        *,
        starting: bool,
        head_width: int | None = None,
        transposed_bias: bool = False,
    ) -> None:
        super().__init__()
        self.starting = starting
        self.transposed_bias = transposed_bias
        self.bias = PairBias(nn.LayerNorm(width), heads)
        self.attention = GatedAttention(width, heads, query_bias=False, head_width=head_width)

    def forward(self, pair: Tensor, mask: Tensor) -> Tensor:
        """[N, N, C], [N] -> [N, N, C]."""
        x = self.bias.norm(pair)
        x = x if self.starting else x.transpose(0, 1)
        bias = self.bias(pair.transpose(0, 1) if self.transposed_bias else pair, mask)
        update = self.attention(x, x, bias)
        return pair + (update if self.starting else update.transpose(0, 1))
