"""The bundle's weights section, written a tensor at a time."""

from typing import BinaryIO

import torch
from torch import Tensor

from foldline.compiler.graphs import TORCH_DTYPES

ALIGNMENT = 256
_SMALLEST_NARROW_SIDE = 16


def storage(parameter: Tensor) -> str:
    """Matrices may be narrow. Vectors, and thin projections such as coordinates', stay fp32."""
    wide = parameter.ndim < 2 or min(parameter.shape) < _SMALLEST_NARROW_SIDE
    return "f32" if wide else "narrow"


def append(file: BinaryIO, tensor: Tensor, dtype: str) -> int:
    """Returns the tensor's offset."""
    file.write(bytes(-file.tell() % ALIGNMENT))
    offset = file.tell()
    stored = tensor.detach().to(TORCH_DTYPES[dtype]).contiguous()
    file.write(stored.reshape(-1).view(torch.uint8).numpy().data)
    return offset
