"""Holds measurements against the tolerances, and writes the qualification table."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, model_validator

from foldline.bundle import Bundle
from foldline.qualify.provenance import bundle_columns, stack
from foldline.report import tables
from foldline.workflow import StepError
from foldline.workflow.files import backdate, read_json


class Gate(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    gate: str
    precisions: tuple[Literal["fp32", "bf16"], ...] = ("fp32", "bf16")
    max: NonNegativeFloat | None = None
    max_times_drift: NonNegativeFloat | None = None
    reason: str = Field(min_length=1)

    @model_validator(mode="after")
    def _check_bound(self) -> Self:
        if (self.max is None) == (self.max_times_drift is None):
            raise ValueError(f"gate {self.gate} needs one of max and max_times_drift")
        return self


def read_gates(path: Path, precision: str) -> dict[str, Gate]:
    gates = map(Gate.model_validate, yaml.safe_load(path.read_text(encoding="utf-8")))
    return {gate.gate: gate for gate in gates if precision in gate.precisions}


def judge(
    measurements: Iterable[Mapping[str, Any]], gates: Mapping[str, Gate]
) -> list[dict[str, Any]]:
    rows = []
    for measurement in measurements:
        if (gate := gates.get(measurement["gate"])) is None:
            raise StepError(f"the tolerances have no gate {measurement['gate']} in this precision")
        relative = gate.max is None
        tolerance = gate.max_times_drift * measurement["drift"] if relative else gate.max
        rows.append(
            {name: measurement[name] for name in ("stage", "tensor", "metric", "value")}
            | {
                "bound": "max",
                "tolerance": tolerance,
                # False for NaN too.
                "passed": measurement["value"] <= tolerance,
                "reference_drift": measurement["drift"] if relative else None,
            }
        )
    return rows


def _held(table: Path) -> Path:
    return table.with_name(f".{table.name}.failed")


def qualify(
    bundle: Path, measurements: list[Path], tolerances: Path, environment: Path, out: Path
) -> None:
    """Write the table. If a gate failed, it waits for `restore_failed`, and this raises."""
    opened = Bundle(bundle)
    common = bundle_columns(opened)
    gates = read_gates(tolerances, common["precision"])
    rows = []
    for case in map(read_json, measurements):
        about = common | {name: case[name] for name in ("case", "tokens", "device")}
        rows += [about | row for row in judge(case["measurements"], gates)]
    failed = [row for row in rows if not row["passed"]]
    metadata = {
        "stack": stack(opened, environment),
        "gates": [gate.model_dump(exclude_none=True) for gate in gates.values()],
    }
    tables.write(_held(out) if failed else out, "qualification", rows, metadata)
    for row in failed:
        print("{case}: {tensor}: {metric} is {value:.3g}, above {tolerance:.3g}".format(**row))
    if failed:
        raise StepError(f"{len(failed)} of {len(rows)} checks failed; {out} has them all")
    _held(out).unlink(missing_ok=True)
    print(f"All {len(rows)} checks passed on {common['weights']} weights.")


def restore_failed(results: Path) -> None:
    """Put failed tables in place, once Snakemake has removed the failed jobs' outputs."""
    for held in results.glob(f"*/{_held(Path('qual_*.parquet'))}"):
        backdate(held)
        held.replace(held.with_name(held.stem.removeprefix(".")))
