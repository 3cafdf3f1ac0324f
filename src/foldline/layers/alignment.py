"""Rigid superposition with a fixed amount of arithmetic, so that it can stand in a graph."""

import torch
from torch import Tensor

from foldline.layers.block import one_hot
from foldline.layers.geometry import rotate

# 2^20 steps of power iteration part eigenvalues that differ by one in 10^5.
_ROUNDS = 5
_SQUARINGS_A_ROUND = 4


def _horn_matrix(covariance: Tensor) -> Tensor:
    """[S, 3, 3] -> [S, 4, 4], whose top eigenvector is the best quaternion (Horn, 1987)."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = torch.eye(9, device=covariance.device).unbind()
    entries = torch.stack(
        [
            *(xx + yy + zz, yz - zy, zx - xz, xy - yx),
            *(yz - zy, xx - yy - zz, xy + yx, zx + xz),
            *(zx - xz, xy + yx, yy - xx - zz, yz + zy),
            *(xy - yx, zx + xz, yz + zy, zz - xx - yy),
        ]
    )
    return (covariance.flatten(1)[:, None] * entries).sum(-1).unflatten(1, (4, 4))


def _normalised(matrix: Tensor) -> Tensor:
    return matrix / (matrix.square().sum((1, 2), keepdim=True) + 1e-30).sqrt()


def align(moving: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """`moving` [S, A, 3] rotated and shifted onto `target`, by least squares with `weights` [A].

    The block that calls this must be `exact`.
    """
    share = (weights / weights.sum())[:, None]
    centre = (target * share).sum(1, keepdim=True)
    moving = moving - (moving * share).sum(1, keepdim=True)
    covariance = ((moving * share)[..., None] * (target - centre)[:, :, None]).sum(1)
    # The shift makes every eigenvalue positive, so that the top one is the largest in size.
    identity = torch.eye(4, device=moving.device)
    power = _normalised(_horn_matrix(covariance)) + identity
    for _ in range(_ROUNDS):
        for _ in range(_SQUARINGS_A_ROUND):
            power = power @ power
        power = _normalised(power)
    # Each column is now the eigenvector times one of its own entries.
    column = one_hot((power * identity).sum(-1).argmax(-1).int(), 4)
    return rotate(moving, (power * column[:, None]).sum(-1)[:, None]) + centre
