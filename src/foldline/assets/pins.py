"""The contents of config/pins.yaml."""

from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, TypeAdapter

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Pin(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Package(_Pin):
    package: str
    version: str
    sha256: Sha256
    source: str
    commit: str
    ignore_requires_python: bool = False


class GatedCopy(_Pin):
    repository: str
    folder: str


class Asset(_Pin):
    name: str
    size: PositiveInt
    sha256: Sha256
    url: str
    huggingface: GatedCopy | None = None
    superseded: list[str] = []
    """The names of earlier releases that the pinned code cannot use."""


class Folder(_Pin):
    """A checkpoint of several files, none of them a pickle."""

    files: dict[str, Asset]
    """By their paths in the folder."""


class FamilyPins(_Pin):
    reference: Package
    licences: dict[str, str]
    checkpoint: Asset | Folder
    variants: dict[str, Folder] = {}
    """Other checkpoints of the same model."""


def read_pins(path: Path) -> dict[str, FamilyPins]:
    pins = yaml.safe_load(path.read_text(encoding="utf-8"))
    return TypeAdapter(dict[str, FamilyPins]).validate_python(pins)
