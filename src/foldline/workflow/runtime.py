"""Calls foldline-run."""

import subprocess
from pathlib import Path
from typing import Any

from foldline.workflow import StepError
from foldline.workflow.files import read_json_lines


def run(runtime: Path, *, out: Path, **flags: Any) -> list[dict[str, Any]]:
    """The rows of predictions.jsonl. A failed job is a row; any other failure raises."""
    rows = out / "predictions.jsonl"
    rows.unlink(missing_ok=True)
    arguments = [f"--{name}={value}" for name, value in (flags | {"out": out}).items()]
    status = subprocess.run([runtime, *arguments], check=False).returncode
    if status not in (0, 1) or not rows.exists():
        raise StepError(f"{runtime} ended with status {status}")
    return read_json_lines(rows)


def run_all(runtime: Path, *, out: Path, **flags: Any) -> list[dict[str, Any]]:
    """As `run`, where every job must succeed."""
    rows = run(runtime, out=out, **flags)
    if failures := [f"{row['job']}: {row['error']}" for row in rows if row["status"] != "ok"]:
        raise StepError("; ".join(failures))
    return rows
