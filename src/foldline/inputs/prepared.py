"""Prepared jobs: one safetensors file with a job's tensors and what is needed to write it out."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from foldline import families
from foldline.inputs.job import Job

FORMAT = 1


def write_prepared(path: Path, job: Job, family: str) -> None:
    """Atomic. The bytes depend on the job's name and content, not on where its files lie."""
    assembly = families.part(family, "features").prepare(job)
    metadata = {"format": FORMAT, "family": family, "name": job.name, "chains": assembly.chains}
    data = safetensors.numpy.save(
        {name: _narrow(tensor) for name, tensor in assembly.tensors.items()},
        {"foldline": json.dumps(metadata, sort_keys=True, separators=(",", ":"))},
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_prepared(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The metadata, and the tensors as int32 or float32."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})["foldline"])
            version = metadata["format"]
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a prepared job: {error}") from error
    if version != FORMAT:
        raise ValueError(f"{path} has format {version}, but this version reads format {FORMAT}")
    return metadata, {
        name: tensor if tensor.dtype.kind == "f" else tensor.astype(np.int32)
        for name, tensor in tensors.items()
    }


def _narrow(tensor: np.ndarray) -> np.ndarray:
    """Alignments are most of a job's bytes, and nearly always fit in one byte a cell."""
    fits = tensor.dtype.kind == "i" and tensor.min(initial=0) >= 0 and tensor.max(initial=0) < 256
    return np.ascontiguousarray(tensor, np.uint8 if fits else tensor.dtype)
