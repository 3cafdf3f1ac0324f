"""Atom features, and the windowed atom transformer that the embedder and the denoiser use."""

import dataclasses
from collections.abc import Callable

import torch
from torch import Tensor, nn

from foldline.families.openfold3.config import Config
from foldline.families.openfold3.model.job import Job
from foldline.layers.block import Block, linear, look_up, mask_bias, one_hot, scale_norm, take
from foldline.layers.conditioned import WINDOW_KEYS, WINDOW_QUERIES, AtomBlock, Modulation
from foldline.layers.geometry import dot, rotate
from foldline.program.machine import Machine, Value

ELEMENTS = 119
NAME_LENGTH = 4
NAME_CHARACTERS = 64


def in_windows(atoms: Tensor) -> Tensor:
    """[A, ...] -> [W, 32, ...]."""
    return atoms.unflatten(0, (-1, WINDOW_QUERIES))


class PlaceConformers(Block):
    def forward(self, position: Tensor, residue: Tensor, rotation: Tensor, shift: Tensor) -> Tensor:
        """[A, 3], [A], and each residue's draws [N, 4], [N, 3] -> [A, 3]."""
        return rotate(position, take(rotation, residue)) + take(shift, residue)


class Windows(Block):
    def forward(self, atom_mask: Tensor) -> tuple[Tensor, Tensor]:
        """[A] -> each window's keys and their mask, [W, 128]. Windows slide inward at the ends."""
        count = atom_mask.sum().int()
        window = torch.arange(in_windows(atom_mask).shape[0], device=atom_mask.device).int()
        centred = window * WINDOW_QUERIES - (WINDOW_KEYS - WINDOW_QUERIES) // 2
        start = torch.minimum(centred, count - WINDOW_KEYS).clamp(min=0)
        keys = start[:, None] + torch.arange(WINDOW_KEYS, device=atom_mask.device).int()
        present = keys < count
        return torch.where(present, keys, 0), present.float()


@dataclasses.dataclass(frozen=True)
class Atoms:
    """What both atom encoders start from."""

    features: tuple[Value, ...]
    keys: Value
    key_mask: Value

    @classmethod
    def load(cls, m: Machine, job: Job) -> "Atoms":
        residue = m.input("atom_residue", [job.atoms], "i32")
        position = m.run(
            PlaceConformers(),
            m.input("atom_position", [job.atoms, 3], "f32"),
            residue,
            m.normal("conformer_rotation", [job.tokens, 4]),
            m.normal("conformer_shift", [job.tokens, 3]),
        )
        features = (
            m.tap("features.conformers", position, [job.atoms, 3]),
            m.input("atom_charge", [job.atoms], "f32"),
            job.atom_mask,
            m.input("atom_element", [job.atoms], "i32", fill=1),
            m.input("atom_name", [job.atoms, NAME_LENGTH], "i32"),
            residue,
        )
        return cls(features, *m.run(Windows(), job.atom_mask))


class AtomFeatures(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.position = linear(3, config.atom_width)
        self.charge = linear(1, config.atom_width)
        self.present = linear(1, config.atom_width)
        self.element = linear(ELEMENTS, config.atom_width)
        self.name = linear(NAME_LENGTH * NAME_CHARACTERS, config.atom_width)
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
    ) -> tuple[Tensor, Tensor]:
        """-> single [A, Ca] and pair [W, 32, 128, Cp]."""
        single = (
            self.position(position)
            + self.charge(charge.asinh()[:, None])
            + self.present(mask[:, None])
            + look_up(self.element, (element - 1).clamp(min=0))
            + self.name(one_hot(name, NAME_CHARACTERS).flatten(1))
        )
        offset = in_windows(position)[:, :, None] - take(position, keys)[:, None]
        together = in_windows(residue)[:, :, None] == take(residue, keys)[:, None]
        pair = (
            self.offset(offset)
            + self.closeness.weight[:, 0] / (1 + dot(offset, offset))
            + self.same_residue.weight[:, 0]
        )
        return single, pair * together[..., None]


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
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, blocks = config.atom_width, range(config.atom_blocks)
        norm = scale_norm(config.atom_pair_width)
        self.biases = nn.ModuleList(WindowBias(norm, config.atom_heads) for _ in blocks)
        self.modulations = nn.ModuleList(Modulation(width, width, AtomBlock.NORMS) for _ in blocks)
        self.blocks = nn.ModuleList(AtomBlock(width, config.atom_heads) for _ in blocks)

    def forward(
        self, m: Machine, atoms: Atoms, single: Value, pair: Value
    ) -> Callable[[Value], Value]:
        """Condition once, and return the transformer of [S, A, Ca]."""
        biases = m.run_each(self.biases, pair, atoms.key_mask)
        modulations = m.run_each(self.modulations, single)

        def transform(x: Value) -> Value:
            for block, modulation, bias in zip(self.blocks, modulations, biases, strict=True):
                x = m.run(block, x, modulation, bias, atoms.keys)
            return x

        return transform
