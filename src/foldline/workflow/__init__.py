"""The logic behind the Snakefile and its rules."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
"""The folder with the Snakefile."""

DEFAULTS = [
    ROOT / "config/config.yaml",
    ROOT / "config/cases.yaml",
    *sorted(ROOT.glob("config/cases/*.yaml")),
]
"""Merged in this order, under the user's settings."""


class StepError(Exception):
    """A failure that its message explains, so no traceback follows."""
