"""From a manifest to prepared jobs, and from those to structures."""

import dataclasses
from pathlib import Path
from typing import Any

from foldline.alignments.records import BadInput
from foldline.inputs import InputError, read_manifest
from foldline.inputs.prepared import write_prepared
from foldline.workflow import runtime as native
from foldline.workflow.files import write_json


def prepare(family: str, manifest: Path, msas: list[Path], jobs: Path, refused: Path) -> None:
    """Write each good job into `jobs`, and why the others were refused into `refused`."""
    contents = read_manifest(manifest, msas)
    errors = list(contents.errors)
    jobs.mkdir(parents=True, exist_ok=True)
    for job in contents.jobs:
        try:
            write_prepared(jobs / f"{job.name}.job", job, family)
        except BadInput as error:
            errors.append(
                InputError(file=str(manifest), record=job.name, message=str(error), job=job.name)
            )
    write_json(refused, [dataclasses.asdict(error) for error in errors])


def fold(
    runtime: Path, bundle: Path, jobs: Path, flags: dict[str, Any], cache: Path, out: Path
) -> None:
    """Jobs that fail become rows of `out/predictions.jsonl`, and don't fail this step."""
    out.mkdir(parents=True, exist_ok=True)
    if any(jobs.glob("*.job")):
        native.run(runtime, bundle=bundle, input=jobs, out=out, cache=cache, **flags)
    else:
        (out / "predictions.jsonl").touch()
