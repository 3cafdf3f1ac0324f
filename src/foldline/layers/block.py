"""The unit of compilation, and the small pieces that blocks are made of."""

from typing import ClassVar

import torch
from torch import Tensor, nn

MASKED = -1e9
"""Added to a logit to hide its key. Finite, so that a fully masked row gives no NaN."""


class Block(nn.Module):
    """A module that becomes one ONNX graph, or a few fused kernels. It computes in fp32."""

    narrow: ClassVar[tuple[int, ...]] = ()
    """The outputs that a bf16 program stores in bf16."""

    exact: ClassVar[bool] = False
    """Whether matrix products must stay in true fp32 on a GPU."""

    probe_indices: ClassVar[int] = 2
    """The build checks an engine on random integer inputs below this."""


class Update(Block):
    """A block that returns its first argument, updated. The caller gives that argument up."""


def linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)


def scale_norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, bias=False)


def take(values: Tensor, index: Tensor, axis: int = 0) -> Tensor:
    """Index one axis. Brackets would export as GatherND, which refuses 32-bit indices."""
    return values.index_select(axis, index.flatten()).unflatten(axis, index.shape)


def look_up(projection: nn.Linear, index: Tensor) -> Tensor:
    """What `projection` gives for one-hot inputs: [...] -> [..., outputs]."""
    return take(projection.weight.T, index)


def one_hot(index: Tensor, classes: int) -> Tensor:
    """[...] -> [..., classes]; all zero where the index is out of range."""
    return (index[..., None] == torch.arange(classes, device=index.device).int()).float()


def mask_bias(mask: Tensor) -> Tensor:
    return torch.where(mask > 0.5, 0.0, MASKED)


def outer(mask: Tensor) -> Tensor:
    """[N] -> [N, N]."""
    return mask[:, None] * mask[None, :]


def same(label: Tensor) -> Tensor:
    """[N] -> [N, N], true where two positions have one label."""
    return label[:, None] == label[None, :]
