"""Rotary position embeddings, and the plain attention that follows them."""

import torch
from torch import Tensor


def frequencies(base: float, count: int, device: torch.device) -> Tensor:
    return 1 / base ** (torch.arange(count, device=device).float() / count)


def turns(angles: Tensor) -> Tensor:
    """[P, D / 2] -> what `turned` multiplies by, [2, P, 1, D]."""
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)])[:, :, None]


def turned(x: Tensor, by: Tensor) -> Tensor:
    """[..., P, H, D]. A channel turns with its partner in the head's other half."""
    half = x.shape[-1] // 2
    return x * by[0] + torch.cat([x[..., half:], x[..., :half]], -1) * by[1]


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """[..., Q, H, D], two [..., K, H, D], [..., 1, Q, K] -> [..., Q, H D]."""
    q, k, v = (x.transpose(-2, -3) for x in (queries, keys, values))
    weights = (q * q.shape[-1] ** -0.5 @ k.transpose(-1, -2) + bias).softmax(-1)
    return (weights @ v).transpose(-2, -3).flatten(-2)
