"""What every family needs to read checkpoints safely and to make stand-ins."""

import pickle
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

_NAMED_FAULTS = 10


def read_pickled_tensors(path: Path) -> Mapping[str, Any]:
    """Map a PyTorch checkpoint into memory. Only tensors and plain data are unpickled."""
    try:
        stored = torch.load(
            path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path)
        )
    except pickle.UnpicklingError as error:
        raise ValueError(
            f"{path}: refused: it holds more than plain tensors, and reading it could run code"
        ) from error
    except (RuntimeError, EOFError) as error:
        raise ValueError(f"{path}: not a readable checkpoint: {error}") from error
    if not isinstance(stored, Mapping):
        raise ValueError(f"{path}: holds a {type(stored).__name__}, not named tensors")
    return stored


def check_tensors(
    path: Path, tensors: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]
) -> None:
    """Refuse missing, extra and misshapen tensors, by name."""
    faults = [f"{name} is missing" for name in shapes if name not in tensors]
    for name, tensor in tensors.items():
        if name not in shapes:
            faults.append(f"{name} is not part of the model")
        elif not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            faults.append(f"{name} is not a floating-point tensor")
        elif tuple(tensor.shape) != shapes[name]:
            faults.append(f"{name} has shape {list(tensor.shape)}, not {list(shapes[name])}")
    if faults:
        more = f"; and {len(faults) - _NAMED_FAULTS} more" if len(faults) > _NAMED_FAULTS else ""
        raise ValueError(f"{path}: {'; '.join(faults[:_NAMED_FAULTS])}{more}")


def seeded_tensor(name: str, shape: tuple[int, ...]) -> Tensor:
    """Random values that depend on the name alone. None is zero, which would hide a layer."""
    values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
    if len(shape) > 1:
        values *= shape[-1] ** -0.5
    elif name.endswith(".weight"):
        values /= 10
        values += 1
    elif name.endswith(".bias"):
        values /= 10
    return torch.from_numpy(values)
