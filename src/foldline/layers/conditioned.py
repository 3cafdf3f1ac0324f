"""Transformer blocks whose norms and residuals are modulated by a conditioning signal.

The modulation depends on neither the sample nor the coordinates, so it is a block of its own.
"""

import torch
from torch import Tensor, nn

from foldline.layers.attention import GatedAttention
from foldline.layers.block import Block, Update, linear, scale_norm, take
from foldline.layers.transition import SwiGlu

WINDOW_QUERIES = 32
WINDOW_KEYS = 128


class AdaptiveNorm(nn.Module):
    def __init__(self, signal_width: int, width: int) -> None:
        super().__init__()
        self.norm = scale_norm(signal_width)
        self.scale = nn.Linear(signal_width, width)
        self.shift = linear(signal_width, width)


class Modulation(Block):
    narrow = (0,)

    def __init__(self, signal_width: int, width: int, norms: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(AdaptiveNorm(signal_width, width) for _ in range(norms))
        self.attention_gate = nn.Linear(signal_width, width)
        self.transition_gate = nn.Linear(signal_width, width)

    def forward(self, signal: Tensor) -> Tensor:
        """[N, Cs] -> [2 + 2 * norms, N, C]: the two gates, then each norm's scale and shift."""
        planes = [self.attention_gate(signal).sigmoid(), self.transition_gate(signal).sigmoid()]
        for adaptive in self.norms.children():
            assert isinstance(adaptive, AdaptiveNorm)
            x = adaptive.norm(signal)
            planes += [adaptive.scale(x).sigmoid(), adaptive.shift(x)]
        return torch.stack(planes)


def _modulate(x: Tensor, modulation: Tensor, norm: int) -> Tensor:
    normed = nn.functional.layer_norm(x, x.shape[-1:])
    return normed * modulation[2 + 2 * norm] + modulation[3 + 2 * norm]


class ScaledSwiGlu(SwiGlu):
    """A SwiGLU whose hidden units are multiplied by a third projection."""

    def __init__(self, width: int, expansion: int) -> None:
        super().__init__(width, expansion)
        self.scale = linear(width, width * expansion)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(nn.functional.silu(self.gate(x)) * self.value(x) * self.scale(x))


class ConditionedBlock(Update):
    NORMS: int
    """How many adaptive norms it has. The last is the transition's."""

    def __init__(self, width: int, heads: int, *, scaled: bool = False) -> None:
        super().__init__()
        self.attention = GatedAttention(width, heads, query_bias=True)
        self.swiglu = (ScaledSwiGlu if scaled else SwiGlu)(width, expansion=2)

    def finish(self, x: Tensor, attended: Tensor, modulation: Tensor) -> Tensor:
        x = x + attended * modulation[0]
        return x + self.swiglu(_modulate(x, modulation, self.NORMS - 1)) * modulation[1]


class TokenBlock(ConditionedBlock):
    NORMS = 2

    def forward(self, tokens: Tensor, modulation: Tensor, bias: Tensor) -> Tensor:
        """[S, N, C], [6, N, C], [H, N, N] -> [S, N, C]."""
        x = _modulate(tokens, modulation, 0)
        return self.finish(tokens, self.attention(x, x, bias), modulation)


class AtomBlock(ConditionedBlock):
    """Each window of 32 atoms attends to 128 others. Queries and keys have separate norms.

    With `shared_norm` they have one, and the modulation has two planes fewer.
    """

    NORMS = 3

    def __init__(
        self, width: int, heads: int, *, scaled: bool = False, shared_norm: bool = False
    ) -> None:
        super().__init__(width, heads, scaled=scaled)
        if shared_norm:
            self.NORMS = 2

    def forward(self, atoms: Tensor, modulation: Tensor, bias: Tensor, keys: Tensor) -> Tensor:
        """[S, 32 W, C], [8, 32 W, C], [W, H, 32, 128], atom indices [W, 128] -> [S, 32 W, C]."""
        queries = _modulate(atoms, modulation, 0).unflatten(1, (-1, WINDOW_QUERIES))
        others = _modulate(atoms, modulation, self.NORMS - 2)
        attended = self.attention(queries, take(others, keys, 1), bias)
        return self.finish(atoms, attended.flatten(1, 2), modulation)


class AtomPool(Block):
    """Projects atoms and averages each token's, which are consecutive."""

    def __init__(self, atom_width: int, token_width: int, slots: int) -> None:
        super().__init__()
        self.slots = slots
        self.project = linear(atom_width, token_width)

    def forward(self, atoms: Tensor, first_atom: Tensor, atom_count: Tensor) -> Tensor:
        """[S, A, Ca], [N], [N] -> [S, N, Ct]."""
        slot = torch.arange(self.slots, device=atoms.device).int()
        present = slot < atom_count[:, None]
        index = torch.where(present, first_atom[:, None] + slot, 0)
        members = take(self.project(atoms).relu(), index, 1)
        return (members * present[..., None]).sum(2) / atom_count.clamp(min=1)[:, None]
