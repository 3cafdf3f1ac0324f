"""The two exchanges between an MSA state and a pair state."""

from torch import Tensor, nn

from foldline.layers.block import Update, linear


class OuterProductMean(Update):
    """Divides by the row count after the biased projection, or before it if `mean_first`."""

    EPSILON = 1e-3

    def __init__(
        self, msa_width: int, hidden: int, pair_width: int, *, mean_first: bool = False
    ) -> None:
        super().__init__()
        self.mean_first = mean_first
        self.norm = nn.LayerNorm(msa_width)
        self.left = linear(msa_width, hidden)
        self.right = linear(msa_width, hidden)
        self.out = nn.Linear(hidden * hidden, pair_width)

    def forward(self, pair: Tensor, msa: Tensor, row_mask: Tensor) -> Tensor:
        """[N, N, Cz], [M, N, Cm], [M] -> [N, N, Cz]."""
        x = self.norm(msa)
        left = (self.left(x) * row_mask[:, None, None]).flatten(1)
        right = (self.right(x) * row_mask[:, None, None]).flatten(1)
        tokens, hidden = pair.shape[0], self.left.out_features
        products = (left.T @ right).reshape(tokens, hidden, tokens, hidden)
        products = products.transpose(1, 2).flatten(2)
        if self.mean_first:
            return pair + products @ self.out.weight.T / row_mask.sum() + self.out.bias
        return pair + self.out(products) / (row_mask.sum() + self.EPSILON)


class PairWeightedAverage(Update):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.value = linear(width, width)
        self.gate = linear(width, width)
        self.out = linear(width, width)

    def forward(self, msa: Tensor, bias: Tensor) -> Tensor:
        """[M, N, C], [H, N, N] -> [M, N, C]."""
        x = self.norm(msa)
        # All rows share the weights, so they go side by side in one product for each head.
        values = self.value(x).unflatten(-1, (self.heads, -1)).permute(2, 1, 0, 3)
        mixed = (bias.softmax(-1) @ values.flatten(2)).reshape(values.shape)
        return msa + self.out(mixed.permute(2, 1, 0, 3).flatten(2) * self.gate(x).sigmoid())


class WidePairWeightedAverage(Update):
    """Heads that together are wider than the MSA. They go one by one, which bounds memory."""

    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.value = linear(width, heads * head_width)
        self.gate = linear(width, heads * head_width)
        self.out = linear(heads * head_width, width)

    def forward(self, msa: Tensor, bias: Tensor) -> Tensor:
        """[M, N, C], [H, N, N] -> [M, N, C]."""
        # With tokens first, all rows go side by side in one product for each head.
        state = msa.transpose(0, 1)
        x, weights = self.norm(state), bias.softmax(-1)
        width = self.value.out_features // self.heads
        for head in range(self.heads):
            own = slice(head * width, (head + 1) * width)
            values = x @ self.value.weight[own].T
            mixed = (weights[head] @ values.flatten(1)).reshape(values.shape)
            gated = mixed * (x @ self.gate.weight[own].T).sigmoid()
            state = state + gated @ self.out.weight[:, own].T
        return state.transpose(0, 1)
