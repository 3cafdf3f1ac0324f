"""Atom features, and the windowed atom transformer that the embedder and the denoiser use."""

import dataclasses
from collections.abc import Callable

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import ELEMENTS, Config
from foldline.families.boltz2.model.job import Job
from foldline.layers.block import Block, linear, mask_bias, one_hot, take
from foldline.layers.conditioned import WINDOW_KEYS, WINDOW_QUERIES, AtomBlock, Modulation
from foldline.layers.geometry import dot, rotate
from foldline.program.machine import Machine, Value

NAME_LENGTH = 4
NAME_CHARACTERS = 64


def in_windows(atoms: Tensor) -> Tensor:
    """[A, ...] -> [W, 32, ...]."""
    return atoms.unflatten(0, (-1, WINDOW_QUERIES))


class ArrangeAtoms(Block):
    def forward(
        self, position: Tensor, residue: Tensor, mask: Tensor, rotation: Tensor, shift: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """[A, 3], [A], [A], each residue's draws [N, 4], [N, 3] -> [A, 3], keys and mask [W, 128].

        Upstream moves every conformer but the job's last. Windows overhang both ends.
        """
        moved = rotate(position, take(rotation, residue)) + take(shift, residue)
        placed = torch.where((residue < residue.max())[:, None], moved, position)
        window = torch.arange(in_windows(mask).shape[0], device=mask.device).int()
        start = window * WINDOW_QUERIES - (WINDOW_KEYS - WINDOW_QUERIES) // 2
        keys = start[:, None] + torch.arange(WINDOW_KEYS, device=mask.device).int()
        present = (keys >= 0) & (keys < (mask > 0.5).float().sum().int())
        return placed * mask[:, None], torch.where(present, keys, 0), present.float()


@dataclasses.dataclass(frozen=True)
class Atoms:
    """What both atom encoders start from."""

    features: tuple[Value, ...]
    keys: Value
    key_mask: Value

    @classmethod
    def load(cls, m: Machine, job: Job) -> "Atoms":
        residue = m.input("atom_residue", [job.atoms], "i32")
        position, keys, key_mask = m.run(
            ArrangeAtoms(),
            m.input("atom_position", [job.atoms, 3], "f32"),
            residue,
            job.atom_mask,
            m.normal("conformer_rotation", [job.tokens, 4]),
            m.normal("conformer_shift", [job.tokens, 3]),
        )
        features = (
            m.tap("features.conformers", position, [job.atoms, 3]),
            m.input("atom_charge", [job.atoms], "f32"),
            job.atom_mask,
            m.input("atom_element", [job.atoms], "i32"),
            m.input("atom_name", [job.atoms, NAME_LENGTH], "i32"),
            residue,
        )
        return cls(features, keys, key_mask)


class AtomFeatures(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single = nn.Linear(4 + ELEMENTS + NAME_LENGTH * NAME_CHARACTERS, config.atom_width)
        self.offset = linear(3, config.atom_pair_width)
        self.closeness = linear(1, config.atom_pair_width)
        self.same_residue = linear(1, config.atom_pair_width)

    def forward(
        self,
        keys: Tensor,
        position: Tensor,
        charge: Tensor,
        mask: Tensor,
        element: Tensor,
        name: Tensor,
        residue: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """-> single [A, Ca], the same as one sample [1, A, Ca], and pair [W, 32, 128, Cp]."""
        features = [
            position,
            charge[:, None],
            one_hot(element, ELEMENTS),
            one_hot(name, NAME_CHARACTERS).flatten(1),
        ]
        single = self.single(torch.cat(features, -1) * mask[:, None])
        offset = take(position, keys)[:, None] - in_windows(position)[:, :, None]
        together = in_windows(residue)[:, :, None] == take(residue, keys)[:, None]
        pair = (
            self.offset(offset)
            + self.closeness.weight[:, 0] / (1 + dot(offset, offset))
            + self.same_residue.weight[:, 0]
        )
        return single, single[None], pair * (together * in_windows(mask)[:, :, None])[..., None]


class AtomPairUpdate(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.atom_pair_width
        self.query = linear(config.atom_width, width)
        self.key = linear(config.atom_width, width)
        self.mlp = nn.Sequential(
            *(layer for _ in range(3) for layer in (nn.ReLU(), linear(width, width)))
        )

    def forward(self, pair: Tensor, single: Tensor, keys: Tensor) -> Tensor:
        """[W, 32, 128, Cp], [A, Ca], [W, 128] -> [W, 32, 128, Cp]."""
        x = single.relu()
        pair = pair + in_windows(self.query(x))[:, :, None] + take(self.key(x), keys)[:, None]
        return pair + self.mlp(pair)


class WindowBias(Block):
    narrow = (0,)

    def __init__(self, norm: nn.LayerNorm, heads: int) -> None:
        super().__init__()
        self.norm = norm
        self.project = linear(norm.normalized_shape[0], heads)

    def forward(self, pair: Tensor, key_mask: Tensor) -> Tensor:
        """[W, 32, 128, Cp], [W, 128] -> [W, H, 32, 128]."""
        bias = self.project(self.norm(pair)).permute(0, 3, 1, 2)
        return bias + mask_bias(key_mask)[:, None, None]


class AtomTransformer(nn.Module):
    def __init__(self, width: int, heads: int, blocks: int) -> None:
        super().__init__()
        self.modulations = nn.ModuleList(Modulation(width, width, norms=2) for _ in range(blocks))
        self.blocks = nn.ModuleList(
            AtomBlock(width, heads, scaled=True, shared_norm=True) for _ in range(blocks)
        )

    def forward(
        self, m: Machine, atoms: Atoms, single: Value, biases: list[Value]
    ) -> Callable[[Value], Value]:
        """Condition once, and return the transformer of [S, A, Ca]."""
        modulations = m.run_each(self.modulations, single)

        def transform(x: Value) -> Value:
            for block, modulation, bias in zip(self.blocks, modulations, biases, strict=True):
                x = m.run(block, x, modulation, bias, atoms.keys)
            return x

        return transform
