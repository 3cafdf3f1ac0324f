"""What a fused block is written against. The compiler records launches; tests make them."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
import triton
from torch import Tensor, nn

from foldline.program.machine import Extent, Value


@dataclasses.dataclass(frozen=True)
class Specialisation:
    """All that determines a cubin, the GPU apart."""

    module: str
    function: str
    types: tuple[str, ...]
    constants: tuple[tuple[str, Any], ...]


class Kernel:
    """Decorates a Triton function that programs launch."""

    def __init__(self, source: Callable[..., None]) -> None:
        self.source = source
        self.function = triton.jit(source)

    def specialise(self, types: Sequence[str], constants: dict[str, Any]) -> Specialisation:
        settings = tuple(sorted(constants.items()))
        return Specialisation(self.source.__module__, self.source.__name__, tuple(types), settings)


class Emitter(Protocol):
    def empty(self, shape: Sequence[Extent], dtype: str) -> Value: ...

    def constant(self, tensor: Tensor, dtype: str) -> Value: ...

    def tiles(self, extent: Extent, tile: int) -> Extent: ...

    def launch(self, kernel: Kernel, grid: Sequence[Extent], *args: Any, **constants: Any) -> None:
        """`constants` are the kernel's compile-time arguments, `num_warps` and `num_stages`."""


def matrix(e: Emitter, *layers: nn.Linear | Tensor) -> Value:
    """The layers' weights, one below the other: [outputs, inputs]."""
    return e.constant(
        torch.cat([x if isinstance(x, Tensor) else x.weight for x in layers]), "narrow"
    )


def affine(e: Emitter, norm: nn.LayerNorm) -> Value:
    """A norm's scale and offset: [2, C]."""
    offset = torch.zeros_like(norm.weight) if norm.bias is None else norm.bias
    return e.constant(torch.stack([norm.weight, offset]), "f32")


def biases(e: Emitter, *layers: nn.Linear) -> Value:
    """The layers' biases end to end, with zeros for a layer that has none."""
    parts = [x.weight.new_zeros(x.out_features) if x.bias is None else x.bias for x in layers]
    return e.constant(torch.cat(tuple(parts)), "f32")


def require_tile_width(what: str, width: int) -> int:
    if width < 16 or width & (width - 1):
        raise ValueError(
            f"the fused kernels need {what} to be a power of two from 16, not {width}; "
            "use `fused: false`"
        )
    return width
