"""Launches fused blocks on PyTorch's tensors, to test and to tune them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from foldline.kernels.emitter import Kernel
from foldline.kernels.registry import FUSED, FUSED_TOGETHER
from foldline.layers.block import Block


class DirectEmitter:
    """On a CPU the kernels need Triton's interpreter, which has no bf16 arithmetic."""

    def __init__(self, device: str) -> None:
        self.device = device
        narrow = torch.float32 if device == "cpu" else torch.bfloat16
        self.dtypes = {"f32": torch.float32, "i32": torch.int32, "narrow": narrow}
        self.launches: list[tuple[str, Callable[[], Any]]] = []

    def empty(self, shape: Sequence[int], dtype: str) -> Tensor:
        """Full of NaN, so that reading what nothing wrote shows."""
        return torch.full(tuple(shape), torch.nan, dtype=self.dtypes[dtype], device=self.device)

    def constant(self, tensor: Tensor, dtype: str) -> Tensor:
        return tensor.detach().to(self.device, self.dtypes[dtype], copy=True).contiguous()

    def tiles(self, extent: int, tile: int) -> int:
        return -(-extent // tile)

    def launch(self, kernel: Kernel, grid: Sequence[int], *args: Any, **constants: Any) -> None:
        if any(arg.data_ptr() % 16 if isinstance(arg, Tensor) else arg % 16 for arg in args):
            raise ValueError(f"{kernel.source.__name__} is given an argument that isn't aligned")
        call = functools.partial(kernel.function[tuple(grid)], *args, **constants)
        self.launches.append((kernel.source.__name__, call))
        call()

    def run(self, block: Block | Sequence[Block], *args: Tensor) -> Tensor:
        if isinstance(block, Block):
            return FUSED[type(block)](self, block, *args)
        return torch.stack(FUSED_TOGETHER[type(block[0])](self, block, *args))
