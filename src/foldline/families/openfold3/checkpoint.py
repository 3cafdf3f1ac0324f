"""Reads checkpoints in the released layout, strictly, and writes stand-ins in that layout."""

from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from foldline.compiler.checkpoints import check_tensors, read_pickled_tensors, seeded_tensor
from foldline.families.openfold3.config import DEMO, Config
from foldline.families.openfold3.layout import released_name
from foldline.families.openfold3.model import Model

VERSION_KEY = "version_tensor"
VERSION = [2.0, 0.0, 0.0]


def _empty_model(config: Config) -> Model:
    with torch.device("meta"):
        return Model(config).eval().requires_grad_(False)


def _shapes(model: Model) -> dict[str, tuple[int, ...]]:
    return {released_name(name): tuple(value.shape) for name, value in model.state_dict().items()}


def _aliases(names: dict[str, tuple[int, ...]]) -> dict[str, str]:
    """The sampler holds the denoiser too, so a checkpoint lists its tensors twice."""
    return {f"sample_diffusion.{name}": name for name in names if name.startswith("diffusion_")}


def load(checkpoint: Path, config: Path | None) -> Model:
    """`config` is the `config.json` of a model that does not have the released sizes."""
    model = _empty_model(Config.read(config) if config else Config())
    stored = read_pickled_tensors(checkpoint)
    # A training checkpoint predicts with its averaged weights.
    tensors = dict(stored["ema"]["params"] if "ema" in stored else stored)
    version = tensors.pop(VERSION_KEY, None)
    if version is not None and version.tolist() != VERSION:
        found = ".".join(str(int(part)) for part in version.tolist())
        raise ValueError(f"{checkpoint}: its {VERSION_KEY} is {found}; OpenFold3 0.5.0 needs 2.0.0")
    shapes = _shapes(model)
    aliases = _aliases(shapes)
    check_tensors(checkpoint, tensors, shapes | {a: shapes[name] for a, name in aliases.items()})
    for alias, name in aliases.items():
        if not torch.equal(tensors[alias], tensors[name]):
            raise ValueError(f"{checkpoint}: {alias} differs from {name}, which it should repeat")
    state = {name: tensors[released_name(name)].float() for name in model.state_dict()}
    model.load_state_dict(state, assign=True)
    return model


def write_stand_in(kind: Literal["demo", "synthetic"], checkpoint: Path, config: Path) -> None:
    """Write seeded random weights, which predict nothing."""
    sizes = {"demo": DEMO, "synthetic": Config()}[kind]
    shapes = _shapes(_empty_model(sizes))
    tensors: dict[str, Tensor] = {
        name: seeded_tensor(name, shape) for name, shape in shapes.items()
    }
    tensors |= {alias: tensors[name] for alias, name in _aliases(shapes).items()}
    tensors[VERSION_KEY] = torch.tensor(VERSION)
    # Given a path, PyTorch would write the file's name into the archive.
    with checkpoint.open("wb") as file:
        torch.save(tensors, file)
    sizes.write(config)
