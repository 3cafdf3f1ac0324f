"""The logic behind the Snakefile and its rules."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
"""The folder with the Snakefile."""


class StepError(Exception):
    """A failure that its message explains, so no traceback follows."""
