"""Geometry in element-wise arithmetic, which a GPU never lowers to TF32."""

import torch
from torch import Tensor


def dot(a: Tensor, b: Tensor) -> Tensor:
    """[..., 3], [..., 3] -> [..., 1]."""
    return (a * b).sum(-1, keepdim=True)


def cross(a: Tensor, b: Tensor) -> Tensor:
    (ax, ay, az), (bx, by, bz) = a.unbind(-1), b.unbind(-1)
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1)


def unit(vector: Tensor) -> Tensor:
    return vector / dot(vector, vector).clamp(min=1e-12).sqrt()


def rotate(points: Tensor, quaternion: Tensor) -> Tensor:
    """[..., 3] by [..., 4], real part first and of any length."""
    quaternion = unit(quaternion)
    real, axis = quaternion[..., :1], quaternion[..., 1:]
    twice = 2 * cross(axis, points)
    return points + real * twice + cross(axis, twice)


def distance_bins(points: Tensor, first: float, last: float, count: int) -> Tensor:
    """[N, 3] -> one-hot [N, N, count]. Bins are open, and the last has no upper edge."""
    offset = points[:, None] - points[None, :]
    squared = dot(offset, offset)
    edges = [(first + (last - first) * i / (count - 1)) ** 2 for i in range(count)]
    lower, upper = (points.new_tensor(e) for e in (edges, [*edges[1:], 1e9]))
    return ((squared > lower) & (squared < upper)).float()


def local_directions(frames: Tensor) -> Tensor:
    """N, CA and C positions [N, 3, 3] -> [N, N, 3]: towards residue j, in residue i's frame."""
    nitrogen, alpha, carbon = frames.unbind(1)
    x = unit(carbon - alpha)
    y = unit(nitrogen - alpha - dot(nitrogen - alpha, x) * x)
    offset = alpha[None, :] - alpha[:, None]
    return unit(torch.cat([dot(offset, axis[:, None]) for axis in (x, y, cross(x, y))], -1))
