"""Gated attention with an additive bias, and the single track that uses it."""

from torch import Tensor, nn

from foldline.layers.block import Block, Update, linear, mask_bias


class GatedAttention(nn.Module):
    def __init__(
        self, width: int, heads: int, *, query_bias: bool, head_width: int | None = None
    ) -> None:
        """Without a `head_width`, the heads divide `width` among them."""
        super().__init__()
        inner = heads * head_width if head_width else width
        self.heads = heads
        self.query = nn.Linear(width, inner, bias=query_bias)
        self.key = linear(width, inner)
        self.value = linear(width, inner)
        self.gate = linear(width, inner)
        self.out = linear(inner, width)

    def forward(self, queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """[..., Q, C], [..., K, C], [..., H, Q, K] -> [..., Q, C]."""
        q, k, v = (
            x.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for x in (self.query(queries), self.key(keys), self.value(keys))
        )
        weights = (q * q.shape[-1] ** -0.5 @ k.transpose(-1, -2) + bias).softmax(-1)
        mixed = (weights @ v).transpose(-2, -3).flatten(-2)
        return self.out(mixed * self.gate(queries).sigmoid())


class PairBias(Block):
    narrow = (0,)

    def __init__(self, norm: nn.LayerNorm, heads: int) -> None:
        super().__init__()
        self.norm = norm
        self.project = linear(norm.normalized_shape[0], heads)

    def forward(self, pair: Tensor, mask: Tensor) -> Tensor:
        """[N, N, C], [N] -> [H, N, N], with masked keys hidden."""
        return self.project(self.norm(pair)).permute(2, 0, 1) + mask_bias(mask)


class SingleAttention(Update):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = GatedAttention(width, heads, query_bias=True)

    def forward(self, single: Tensor, bias: Tensor) -> Tensor:
        """[N, C], [H, N, N] -> [N, C]."""
        x = self.norm(single)
        return single + self.attention(x, x, bias)
