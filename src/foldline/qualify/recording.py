"""What a reference leaves for one case. NumPy only: the references write it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

FORMAT = 1


def save_tensors(path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    save_file({name: np.ascontiguousarray(value) for name, value in tensors.items()}, path)


class Tensors(Mapping[str, np.ndarray]):
    """A safetensors file, read a tensor at a time."""

    def __init__(self, path: Path) -> None:
        self._file = safe_open(path, framework="numpy")
        self._names = dict.fromkeys(self._file.keys())

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        return self._file.get_tensor(name)

    def __iter__(self) -> Any:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Recording:
    """A folder of tensors in the program's names, all from the fp32 reference.

    features: the prepared job's tensors, as upstream computes them.
    given: the random draws, and the inputs that replace or add to the job's.
    taps: each stage's results.
    outputs: the program's outputs and host measures that follow from the last taps.
    trajectory: the end of an undisturbed run.

    `drift` holds each tap's relative L2 error when upstream's stage is forced to bf16.
    """

    PARTS = ("features", "given", "taps", "outputs", "trajectory")

    def __init__(self, folder: Path) -> None:
        summary = json.loads((folder / "recording.json").read_text(encoding="utf-8"))
        if summary.get("format") != FORMAT:
            raise ValueError(f"{folder}: not a recording of format {FORMAT}; run the reference")
        self.options: dict[str, int] = summary["options"]
        self.drift: dict[str, float] = summary["drift"]
        self.device: str = summary["device"]
        self.features, self.given, self.taps, self.outputs, self.trajectory = (
            Tensors(folder / f"{part}.safetensors") for part in self.PARTS
        )

    @classmethod
    def write(
        cls,
        folder: Path,
        *,
        options: Mapping[str, int],
        drift: Mapping[str, float],
        device: str,
        **parts: Mapping[str, np.ndarray],
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for part in cls.PARTS:
            save_tensors(folder / f"{part}.safetensors", parts[part])
        summary = {"format": FORMAT, "options": options, "drift": drift, "device": device}
        # Written last, so that an interrupted recording cannot be opened.
        (folder / "recording.json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
