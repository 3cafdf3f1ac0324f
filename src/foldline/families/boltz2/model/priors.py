"""What the job says about each pair of tokens: relative positions, bonds and contacts."""

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import BOND_TYPES, CONTACT_KINDS, Config
from foldline.families.boltz2.model.parts import Fourier
from foldline.layers.block import Block, linear, one_hot, same, take

MAX_OFFSET = 32
MAX_COPY_OFFSET = 2
RELATIVE_WIDTH = 2 * (2 * MAX_OFFSET + 2) + 1 + (2 * MAX_COPY_OFFSET + 2)
UNSPECIFIED = 0
"""Every pair's kind of contact in a job that names none."""
UNSELECTED = 1
"""The kind of the other pairs in a job that names some."""


def _differences(position: Tensor) -> Tensor:
    return position[:, None] - position[None, :]


def _bins(offset: Tensor, related: Tensor, limit: int) -> Tensor:
    offset = offset.clamp(-limit, limit) + limit
    return one_hot(torch.where(related, offset, 2 * limit + 1), 2 * limit + 2)


class RelativePositions(Block):
    narrow = (0,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = linear(RELATIVE_WIDTH, config.pair_width)

    def forward(
        self,
        chain: Tensor,
        residue: Tensor,
        token: Tensor,
        entity: Tensor,
        copy: Tensor,
        period: Tensor,
    ) -> Tensor:
        """Six [N] -> [N, N, Cz]. In a cyclic chain, an offset goes the shorter way round."""
        offset = _differences(residue)
        offset = offset - period * ((2 * offset > period).int() - (2 * offset < -period).int())
        features = [
            _bins(offset, same(chain), MAX_OFFSET),
            _bins(_differences(token), same(chain) & same(residue), MAX_OFFSET),
            same(entity)[..., None].float(),
            _bins(_differences(copy), same(entity), MAX_COPY_OFFSET),
        ]
        return self.project(torch.cat(features, -1))


class Restraints(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.pair_width
        self.nearest, self.farthest = config.nearest_contact, config.farthest_contact
        self.unspecified = nn.Parameter(torch.empty(width))
        self.unselected = nn.Parameter(torch.empty(width))
        self.bond = linear(1, width)
        self.bond_type = nn.Embedding(BOND_TYPES, width)
        self.fourier = Fourier(width)
        self.contact = nn.Linear(CONTACT_KINDS - 2 + 1 + width, width)

    def forward(self, positions: Tensor, bond: Tensor, kind: Tensor, distance: Tensor) -> Tensor:
        """[N, N, Cz], and [N, N] bond types, kinds of contact and their Å -> the sum [N, N, Cz]."""
        reach = (distance[..., None] - self.nearest) / (self.farthest - self.nearest)
        named = [one_hot(kind - 2, CONTACT_KINDS - 2), reach, self.fourier(reach)]
        kind = kind[..., None]
        unnamed = torch.where(kind == UNSPECIFIED, self.unspecified, self.unselected)
        return (
            positions
            + (bond > 0)[..., None] * self.bond.weight[:, 0]
            + take(self.bond_type.weight, bond)
            + torch.where(kind > UNSELECTED, self.contact(torch.cat(named, -1)), unnamed)
        )
