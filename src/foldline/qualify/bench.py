"""Times a bundle in the native runtime, and then upstream, on the same weights and inputs."""

import statistics
import tempfile
from pathlib import Path
from typing import Any

from foldline.bundle import Bundle
from foldline.inputs.prepared import write_prepared
from foldline.qualify.cases import read_job
from foldline.qualify.provenance import bundle_columns, stack
from foldline.report import tables
from foldline.workflow import reference
from foldline.workflow import runtime as native
from foldline.workflow.files import read_json, read_json_lines

# The runtime captures its CUDA graphs in the second run.
_WARM_UP_RUNS = 2
_LINE = "{implementation:9} {tokens:5} tokens {stage:11} {seconds:8.3f} s"
_SETTING = ("tokens", "msa_rows", "samples", "steps", "recycles", "device")


def summarise(timings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each job and stage, with the median of its runs."""
    rows = []
    for job in dict.fromkeys(timing["job"] for timing in timings):
        runs = [timing for timing in timings if timing["job"] == job]
        peaks = [run["peak_mib"] for run in runs if run["peak_mib"] is not None]
        common = {name: runs[0][name] for name in _SETTING}
        common |= {"runs": len(runs), "peak_mib": max(peaks, default=None)}
        for stage in runs[0]["seconds"]:
            seconds = statistics.median(run["seconds"][stage] for run in runs)
            rows.append(common | {"stage": stage, "seconds": seconds})
    return sorted(rows, key=lambda row: row["tokens"])


def bench(
    runtime: Path,
    bundle: Path,
    environment: Path,
    checkpoint: Path,
    config: Path | None,
    cases: list[Path],
    device: str,
    runs: int,
    reference_runs: int,
    cache: Path,
    out: Path,
) -> None:
    opened = Bundle(bundle)
    common = bundle_columns(opened)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for case in cases:
            job, options = read_job(case)
            write_prepared(scratch / "jobs" / f"{job.name}.job", job, common["family"])
        flags = {"bundle": bundle, "input": scratch / "jobs", "cache": cache, **options}
        native.run_all(runtime, out=scratch / "out", repeat=_WARM_UP_RUNS + runs, **flags)
        timings = read_json_lines(scratch / "out/timings.jsonl")
        ours = summarise([timing for timing in timings if timing["run"] >= _WARM_UP_RUNS])
        reference.run_script(
            common["family"],
            "bench",
            environment,
            cases,
            checkpoint=checkpoint,
            config=config,
            device=device,
            precision=common["precision"],
            runs=reference_runs,
            out=scratch / "eager.json",
        )
        eager = read_json(scratch / "eager.json")
    upstream = {"implementation": "eager", "backend": "pytorch", "fused": None, "bundle": None}
    rows = [common | row | {"implementation": "foldline"} for row in ours]
    rows += [common | row | upstream | {"note": eager["note"]} for row in summarise(eager["runs"])]
    tables.write(out, "benchmark", rows, {"stack": stack(opened, environment)})
    for row in rows:
        print(_LINE.format(**row))
