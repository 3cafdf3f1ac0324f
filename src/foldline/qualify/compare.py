"""Measures our errors on one case, by replaying the reference's recording through a bundle."""

import dataclasses
import math
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from foldline import families
from foldline.bundle import Bundle
from foldline.inputs.prepared import read_prepared, write_prepared
from foldline.qualify.cases import read_job
from foldline.qualify.metrics import METRICS
from foldline.qualify.recording import Recording, Tensors, save_tensors
from foldline.qualify.replay import Check, Replay
from foldline.workflow import runtime as native
from foldline.workflow.files import write_json


@dataclasses.dataclass(frozen=True)
class Measurement:
    stage: str
    tensor: str
    gate: str
    metric: str
    value: float
    drift: float | None


def measure(
    checks: Iterable[Check], actual: Mapping[str, np.ndarray], drift: Mapping[str, float]
) -> list[Measurement]:
    """A tensor that is missing or misshapen has an infinite error."""
    measurements = []
    for check in checks:
        ours, theirs = actual.get(check.tensor), check.expected[check.tensor]
        value = math.inf
        if ours is not None and ours.shape == theirs.shape:
            value = METRICS[check.metric](ours, theirs)
        measurements.append(
            Measurement(
                check.stage, check.tensor, check.gate, check.metric, value, drift.get(check.tensor)
            )
        )
    return measurements


def feature_checks(recording: Recording) -> list[Check]:
    gates = {"f": "float_feature", "i": "integer_feature"}
    features = recording.features
    return [
        Check("features", name, gates[features[name].dtype.kind], features) for name in features
    ]


def compare(
    runtime: Path, bundle: Path, case: Path, recording: Path, cache: Path, out: Path
) -> None:
    """Write the case's measurements, which no tolerance has touched yet."""
    manifest = Bundle(bundle).manifest
    family = manifest["family"]
    job, options = read_job(case)
    reference = Recording(recording)
    replays: list[Replay] = families.part(family, "qualification").replays(
        reference, manifest["precision"]
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    summary: dict[str, Any] = {"case": job.name, "reference_device": reference.device}
    # Beside the output, as replays reach gigabytes and a cluster's temporary folder may be small.
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folders = {name: Path(scratch, name) for name in ("input", "replay", "trace", "out")}
        for folder in folders.values():
            folder.mkdir()
        for replay in replays:
            copy = job.model_copy(update={"name": replay.name})
            write_prepared(folders["input"] / f"{replay.name}.job", copy, family)
            save_tensors(folders["replay"] / f"{replay.name}.safetensors", replay.tensors())
        _, features = read_prepared(folders["input"] / f"{replays[0].name}.job")
        measurements = measure(feature_checks(reference), features, {})
        summary |= {"tokens": int(features["chain_tokens"].sum()), "device": None}
        # The reference's draws don't fit a job of other sizes.
        if all(math.isfinite(measurement.value) for measurement in measurements):
            flags: dict[str, Any] = {**folders, **options}
            rows = native.run_all(runtime, bundle=bundle, cache=cache, **flags)
            summary["device"] = rows[0]["device"]
            for replay in replays:
                trace = Tensors(folders["trace"] / f"{replay.name}.safetensors")
                measurements += measure(replay.checks, trace, reference.drift)
    write_json(out, summary | {"measurements": [dataclasses.asdict(m) for m in measurements]})
