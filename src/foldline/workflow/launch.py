"""Runs the workflow for `foldline fold`, wherever that is called from."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock
from snakemake.utils import update_config

from foldline.inputs import read_manifest
from foldline.report import predictions
from foldline.workflow import DEFAULTS, ROOT, StepError
from foldline.workflow.files import backdate
from foldline.workflow.plan import Plan


def defaults() -> dict[str, Any]:
    """What the Snakefile reads before the user's settings."""
    merged: dict[str, Any] = {}
    for path in DEFAULTS:
        update_config(merged, yaml.safe_load(path.read_bytes()))
    return merged


def _snakemake(folder: Path, config: dict[str, Any], target: str) -> bool:
    # In a file, since Snakemake would read a path on its command line as YAML.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        json.dump(config | {"results": "."}, file, default=str)
        file.flush()
        folder.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-P", "-m", "snakemake", target, "--cores=all"]
        command += [f"--snakefile={ROOT / 'Snakefile'}", f"--configfile={file.name}"]
        command += [f"--workflow-profile={ROOT / 'profiles/default'}", "--quiet", "host", "reason"]
        return subprocess.run(command, cwd=folder, check=False).returncode == 0


def fold(config: dict[str, Any], out: Path) -> bool:
    """Whether every job was folded. Bundles are built in the cache, for all output folders."""
    if not (ROOT / "Snakefile").exists():
        raise StepError("the workflow runs from a checkout: install Foldline with `make setup`")
    merged = defaults()
    update_config(merged, config)
    plan = Plan(merged, cores=1)
    settings = plan.settings
    # The steps run in other folders, so they get the settings' absolute paths.
    config = settings.model_dump(include=set(config)) | {
        "weights": plan.weights,
        "cache": plan.cache,
        "runtime": plan.runtime,
    }
    manifest = read_manifest(plan.manifest, settings.msas)
    if not manifest.jobs:
        # Not worth a download and a build.
        rows = [
            row
            for model in plan.models
            for row in predictions.failed_rows(manifest.errors, model, plan.weights, settings.seed)
        ]
        table = out / "predictions.parquet"
        predictions.write(rows, table, table.with_suffix(".tsv"))
        backdate(table)
        print(*manifest.errors, sep="\n", file=sys.stderr)
        return False
    bundles = _bundles(plan, config)
    return bundles is not None and _snakemake(out, config | {"bundles": bundles}, "all")


def _bundles(plan: Plan, config: dict[str, Any]) -> dict[str, Path] | None:
    """Each model's bundle, brought up to date. None if one could not be built."""
    given = plan.settings.bundles
    missing = [model for model in plan.models if model not in given]
    folder = plan.cache / "bundles" / f"{plan.weights}-{plan.backend}"
    if missing:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not _snakemake(folder, config | {"models": missing}, "bundles"):
                return None
    return {model: folder / model / f"model_{plan.precision}.bundle" for model in missing} | given
