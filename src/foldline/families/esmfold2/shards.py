"""Safetensors files of a Hugging Face repository, read a tensor at a time."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"
_FLOATS = ("F64", "F32", "F16", "BF16")


def _files(folder: Path) -> list[Path]:
    index = folder / INDEX
    if not index.exists():
        return [folder / SINGLE]
    try:
        names = sorted(set(json.loads(index.read_text(encoding="utf-8"))["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{index}: not an index of shards: {error!r}") from error
    for name in names:
        if not isinstance(name, str) or Path(name).name != name:
            raise ValueError(f"{index}: the shard {name!r} is not a file beside it")
    return [folder / name for name in names]


class Shards:
    def __init__(self) -> None:
        self.outlines: dict[str, Tensor] = {}
        """Each tensor's shape, and whether it is floating-point, without its values."""
        self._places: dict[str, tuple[Path, str]] = {}

    def add(self, folder: Path, prefix: str = "") -> None:
        """Names that lack `prefix` gain it."""
        for path in _files(folder):
            try:
                with safe_open(path, framework="pt") as file:
                    parts = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
                    found = {name: (x.get_shape(), x.get_dtype()) for name, x in parts.items()}
            except (OSError, SafetensorError) as error:
                raise ValueError(f"{path}: not a readable checkpoint: {error}") from error
            for stored, (shape, dtype) in found.items():
                name = prefix + stored.removeprefix(prefix)
                if name in self.outlines:
                    raise ValueError(f"{path}: {stored} is in {self._places[name][0]} too")
                kind = torch.float32 if dtype in _FLOATS else torch.int32
                self.outlines[name] = torch.empty(shape, dtype=kind, device="meta")
                self._places[name] = path, stored

    def read(self, name: str, part: int, parts: int) -> Tensor:
        """An fp32 copy. The file is unmapped again, so memory holds only what the caller keeps."""
        path, stored = self._places[name]
        with safe_open(path, framework="pt") as file:
            return file.get_tensor(stored).chunk(parts)[part].to(torch.float32, copy=True)
