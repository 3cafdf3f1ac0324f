"""Relative positions of token pairs."""

import torch
from torch import Tensor

from foldline.layers.block import one_hot, same

MAX_OFFSET = 32
MAX_COPY_OFFSET = 2
RELATIVE_WIDTH = 2 * (2 * MAX_OFFSET + 2) + 1 + (2 * MAX_COPY_OFFSET + 2)


def _offsets(position: Tensor, related: Tensor, limit: int) -> Tensor:
    offset = (position[:, None] - position[None, :]).clamp(-limit, limit) + limit
    return one_hot(torch.where(related, offset, 2 * limit + 1), 2 * limit + 2)


def relative_positions(
    chain: Tensor, residue: Tensor, token: Tensor, entity: Tensor, copy: Tensor
) -> Tensor:
    """Five [N] indices -> [N, N, 139]."""
    return torch.cat(
        [
            _offsets(residue, same(chain), MAX_OFFSET),
            _offsets(token, same(chain) & same(residue), MAX_OFFSET),
            same(entity)[..., None].float(),
            _offsets(copy, same(entity), MAX_COPY_OFFSET),
        ],
        -1,
    )
