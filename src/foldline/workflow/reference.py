"""Starts a family's reference scripts in their own environment."""

import subprocess
from pathlib import Path
from typing import Any

from foldline.workflow import ROOT, StepError
from foldline.workflow.environment import interpreter


def run_script(
    family: str, script: str, environment: Path, cases: list[Path], **flags: Any
) -> None:
    module = f"foldline.families.{family}.reference.{script}"
    arguments = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    arguments += [f"--case={case / 'case.json'}" for case in cases]
    command = [interpreter(environment), str(ROOT / "scripts/in_reference.py"), module, *arguments]
    if status := subprocess.run(command, check=False).returncode:
        raise StepError(f"the reference ended with status {status}")


def record(
    family: str,
    environment: Path,
    checkpoint: Path,
    config: Path | None,
    case: Path,
    device: str,
    out: Path,
) -> None:
    flags = {"checkpoint": checkpoint, "config": config, "device": device, "out": out}
    run_script(family, "record", environment, [case], **flags)
