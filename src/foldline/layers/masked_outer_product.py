"""The outer product mean of an MSA whose mask differs from column to column."""

from torch import Tensor, nn

from foldline.layers.block import Update, linear


class MaskedOuterProduct(Update):
    """Divides by each pair's own count of rows, after the biased projection."""

    def __init__(self, msa_width: int, hidden: int, pair_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(msa_width)
        self.left = linear(msa_width, hidden)
        self.right = linear(msa_width, hidden)
        self.out = nn.Linear(hidden * hidden, pair_width)

    def forward(self, pair: Tensor, msa: Tensor, present: Tensor, counts: Tensor) -> Tensor:
        """[N, N, Cz], [M, N, Cm], the mask [M, N], positive counts [N, N] -> [N, N, Cz]."""
        x = self.norm(msa) * present[..., None]
        tokens, hidden = pair.shape[0], self.left.out_features
        products = self.left(x).flatten(1).T @ self.right(x).flatten(1)
        cells = products.reshape(tokens, hidden, tokens, hidden).transpose(1, 2).flatten(2)
        return pair + self.out(cells) / counts[..., None]
