"""Weights that stand in for a release."""

from pathlib import Path
from typing import Literal

from foldline import families


def stand_in(
    family: str, kind: Literal["demo", "synthetic"], checkpoint: Path, config: Path
) -> None:
    families.part(family, "checkpoint").write_stand_in(kind, checkpoint, config)
