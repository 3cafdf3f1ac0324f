"""What a table says about the bundle, the code and the machine behind it."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

from foldline import __version__
from foldline.bundle import Bundle
from foldline.workflow import ROOT
from foldline.workflow.files import read_json
from foldline.workflow.fingerprints import versions

_EMULATED = (
    "On a CPU, bf16 is weights and stage boundaries rounded around fp32 arithmetic: "
    "this says nothing about a GPU."
)


def _ask(*command: str | Path) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def commit() -> str | None:
    """Git's word where there is a repository, else $FOLDLINE_COMMIT."""
    describe = ("describe", "--always", "--abbrev=40", "--dirty", "--exclude=*")
    found = _ask("git", "-C", ROOT, *describe) if (ROOT / ".git").exists() else None
    return found or os.environ.get("FOLDLINE_COMMIT")


def bundle_columns(bundle: Bundle) -> dict[str, Any]:
    manifest = bundle.manifest
    backend = manifest["target"]["backend"]
    return {
        **{name: manifest[name] for name in ("family", "precision", "fused")},
        "weights": manifest["weights"]["set"],
        "backend": backend,
        "bundle": bundle.digest,
        "commit": commit(),
        "note": _EMULATED if (backend, manifest["precision"]) == ("cpu", "bf16") else None,
    }


def stack(bundle: Bundle, environment: Path) -> dict[str, Any]:
    target = bundle.manifest["target"]
    machine = {"system": platform.platform(), "python": platform.python_version()}
    if target["backend"] != "cpu":
        driver = _ask("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader", "--id=0")
        machine["driver"] = driver or "unknown"
    return {
        "foldline": __version__,
        "commit": commit(),
        "machine": machine | versions(["numpy", "onnxruntime", "snakemake"]),
        "bundle": {name: bundle.manifest[name] for name in ("target", "weights", "stack")},
        "reference": read_json(environment)["versions"],
    }
