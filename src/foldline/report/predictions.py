"""The table of a run's structures and failures."""

import os
from pathlib import Path
from typing import Any

from foldline.inputs import InputError
from foldline.report import tables
from foldline.workflow import StepError
from foldline.workflow.files import read_json, read_json_lines

_PATHS = ("structure", "confidences", "arrays")
_FAILURES_SHOWN = 20


def failed_rows(
    errors: list[InputError], model: str, weights: str, seed: int
) -> list[dict[str, Any]]:
    common = {"model": model, "weights": weights, "seed": seed, "status": "failed"}
    return [common | {"job": error.job, "error": str(error)} for error in errors]


def write(rows: list[dict[str, Any]], table: Path, text: Path) -> None:
    rows = sorted(rows, key=lambda row: (row["job"] or "", row["model"], row.get("rank") or 0))
    tables.write(table, "predictions", rows, {})
    tables.write_text(tables.read(table)[0], text, "\t")


def collect(
    models: list[str],
    structures: list[Path],
    refused: list[Path],
    weights: str,
    seed: int,
    table: Path,
    text: Path,
) -> None:
    """Join each model's results and refused records."""
    rows: list[dict[str, Any]] = []
    for model, folder, refusals in zip(models, structures, refused, strict=True):
        prefix = Path(os.path.relpath(folder, table.parent))
        for row in read_json_lines(folder / "predictions.jsonl"):
            rows.append(row | {key: str(prefix / row[key]) for key in _PATHS if row.get(key)})
        errors = [InputError(**fields) for fields in read_json(refusals)]
        rows += failed_rows(errors, model, weights, seed)
    write(rows, table, text)


def summarise(table: Path) -> None:
    """Say what the table holds, and raise if any of it failed."""
    rows = tables.read(table)[0].to_pylist()
    failed = [row for row in rows if row["status"] != "ok"]
    print(f"{len(rows) - len(failed)} structures are listed in {table.absolute()}")
    for notice in sorted({row["notice"] for row in rows if row["notice"]}):
        print(notice)
    if alone := {row["job"] for row in rows if row["msa_note"]}:
        print(f"Jobs with a chain that has no alignment, which costs accuracy: {len(alone)}")
    for row in failed[:_FAILURES_SHOWN]:
        print(f"failed: {row['job'] or '(input)'}: {row['error']}")
    if failed:
        raise StepError(f"failures: {len(failed)}; the table has the reason for each")
