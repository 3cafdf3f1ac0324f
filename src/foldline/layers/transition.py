"""SwiGLU feed-forward blocks."""

from torch import Tensor, nn

from foldline.layers.block import Update, linear


class SwiGlu(nn.Module):
    def __init__(self, width: int, expansion: float) -> None:
        super().__init__()
        hidden = round(width * expansion)
        self.gate = linear(width, hidden)
        self.value = linear(width, hidden)
        self.out = linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(nn.functional.silu(self.gate(x)) * self.value(x))


class Transition(Update):
    """For a wide state with few rows: [N, C]."""

    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.swiglu = SwiGlu(width, expansion)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.swiglu(self.norm(x))


class GridTransition(Transition):
    """For a thin state with many rows, a pair or an MSA: [R, N, C]. It fuses differently."""
