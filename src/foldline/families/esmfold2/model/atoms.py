"""The atom transformer: a sliding window, with rotary embeddings of conformer and residue."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import Config
from foldline.families.esmfold2.model.job import NAME_LENGTH, WINDOW_QUERIES
from foldline.families.esmfold2.model.rotary import attend, frequencies, turned, turns
from foldline.layers.block import Block, linear, mask_bias, one_hot, take
from foldline.layers.transition import SwiGlu
from foldline.program.machine import Machine, Value

ELEMENTS = 128
NAME_CHARACTERS = 64
_EPSILON = torch.finfo(torch.float32).eps


def _rms_normed(x: Tensor) -> Tensor:
    return x / ((x * x).mean(-1, keepdim=True) + _EPSILON).sqrt()


class AtomFeatures(Block):
    exact = True

    def __init__(self, config: Config, width: int, heads: int) -> None:
        super().__init__()
        self.reach = config.window // 2
        self.position_base, self.position_pairs = config.position_base, config.position_pairs
        self.residue_base, self.residue_pairs = config.residue_base, config.residue_pairs
        self.still_pairs = width // heads // 2 - 3 * self.position_pairs - self.residue_pairs
        if self.still_pairs < 0:
            raise ValueError(f"atom heads of width {width // heads} cannot hold the rotary pairs")
        self.embed = linear(5 + ELEMENTS + NAME_LENGTH * NAME_CHARACTERS, width)
        self.norm = nn.LayerNorm(width)

    def forward(
        self,
        position: Tensor,
        charge: Tensor,
        mask: Tensor,
        element: Tensor,
        name: Tensor,
        residue: Tensor,
    ) -> tuple[Tensor, ...]:
        """-> the signal [1, A, C], turns, each window's keys [W, K] and bias [W, 1, 32, K]."""
        device = position.device
        letters = one_hot(name, NAME_CHARACTERS).flatten(1)
        features = [position, charge[:, None], mask[:, None], one_hot(element, ELEMENTS), letters]
        signal = self.norm(self.embed(torch.cat(features, -1)))

        spatial = position[..., None] * frequencies(self.position_base, self.position_pairs, device)
        serial = residue[:, None] * frequencies(self.residue_base, self.residue_pairs, device)
        angles = torch.cat([spatial.flatten(1), serial], -1)
        if self.still_pairs:
            angles = nn.functional.pad(angles, (0, self.still_pairs))

        # 32 queries share the keys that any of them can reach.
        windows = mask.unflatten(0, (-1, WINDOW_QUERIES)).shape[0]
        offsets = torch.arange(-self.reach, WINDOW_QUERIES + self.reach, device=device).int()
        keys = torch.arange(windows, device=device).int()[:, None] * WINDOW_QUERIES + offsets
        present = (keys >= 0) & (keys < mask.sum().int())
        queries = torch.arange(WINDOW_QUERIES, device=device).int()
        near = ((offsets - queries[:, None]).abs() <= self.reach).float()
        bias = mask_bias(present.float()[:, None, None] * near)
        return signal[None], turns(angles), torch.where(present, keys, 0), bias


class RotaryAtomBlock(Block):
    def __init__(self, width: int, heads: int, expansion: int) -> None:
        super().__init__()
        self.heads = heads
        self.modulation = linear(width, 6 * width)
        self.query = linear(width, width)
        self.key = linear(width, width)
        self.value = linear(width, width)
        self.gate = linear(width, width)
        self.out = linear(width, width)
        self.swiglu = SwiGlu(width, (expansion * (width // 3) * 2 + 255) // 256 * 256 / width)

    def forward(self, x: Tensor, signal: Tensor, by: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """[S, A, C], and the results of `AtomFeatures` -> [S, A, C]."""
        planes = self.modulation(nn.functional.silu(signal)).unflatten(-1, (6, -1))
        shift, scale, gate, second_shift, second_scale, second_gate = planes.unbind(-2)
        y = _rms_normed(x) * (1 + scale) + shift
        q, k, v = (f(y).unflatten(-1, (self.heads, -1)) for f in (self.query, self.key, self.value))
        q, k = turned(_rms_normed(q), by), turned(_rms_normed(k), by)
        q = q.unflatten(1, (-1, WINDOW_QUERIES))
        attended = attend(q, take(k, keys, 1), take(v, keys, 1), bias).flatten(1, 2)
        x = x + gate * self.out(attended * self.gate(y).sigmoid())
        return x + second_gate * self.swiglu(_rms_normed(x) * (1 + second_scale) + second_shift)


class AtomTransformer(nn.ModuleList):
    def __init__(self, width: int, heads: int, blocks: int, expansion: int = 2) -> None:
        super().__init__(RotaryAtomBlock(width, heads, expansion) for _ in range(blocks))

    def forward(self, m: Machine, x: Value, features: Sequence[Value]) -> Value:
        for block in self:
            x = m.run(block, x, *features)
        return x
