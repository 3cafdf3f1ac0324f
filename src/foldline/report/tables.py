"""Foldline's Parquet tables: their columns, their format version, and their copies as text."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldline.workflow.files import replacing, write_json

FORMAT = 1

_TEXT, _INT, _REAL, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_ORIGIN = {"precision": _TEXT, "backend": _TEXT, "device": _TEXT, "bundle": _TEXT}
_EVIDENCE = {**_ORIGIN, "fused": _FLAG, "commit": _TEXT, "note": _TEXT}
COLUMNS = {
    "predictions": {
        **dict.fromkeys(("job", "model", "weights"), _TEXT),
        **dict.fromkeys(("seed", "sample", "rank"), _INT),
        **dict.fromkeys(("status", "error", "structure"), _TEXT),
        **dict.fromkeys(("plddt", "ptm", "iptm", "ranking_score"), _REAL),
        "valid": _FLAG,
        "seconds": _REAL,
        **dict.fromkeys(("invalid_reasons", "confidences", "arrays", "notice", "msa_note"), _TEXT),
        **dict.fromkeys(("tokens", "msa_depth"), _INT),
        **_ORIGIN,
    },
    "qualification": {
        **dict.fromkeys(("family", "case", "stage", "tensor", "metric"), _TEXT),
        "value": _REAL,
        "bound": _TEXT,
        "tolerance": _REAL,
        "passed": _FLAG,
        "reference_drift": _REAL,
        "tokens": _INT,
        "weights": _TEXT,
        **_EVIDENCE,
    },
    "benchmark": {
        **dict.fromkeys(("family", "implementation", "weights"), _TEXT),
        **dict.fromkeys(("tokens", "samples", "steps", "recycles", "msa_rows"), _INT),
        "stage": _TEXT,
        "seconds": _REAL,
        "peak_mib": _REAL,
        "runs": _INT,
        **_EVIDENCE,
    },
}


def write(
    path: Path, kind: str, rows: Sequence[Mapping[str, Any]], metadata: Mapping[str, Any]
) -> None:
    """The kind's own columns come first and are always there. Rows may add others."""
    types = COLUMNS[kind]
    others = sorted({name for row in rows for name in row} - types.keys())
    columns = {
        name: pa.array([row.get(name) for row in rows], types.get(name))
        for name in (*types, *others)
    }
    about = json.dumps({"format": FORMAT, "table": kind, **metadata})
    with replacing(path) as partial:
        pq.write_table(pa.table(columns, metadata={"foldline": about}), partial)


def read(path: Path) -> tuple[pa.Table, dict[str, Any]]:
    """The table and its metadata."""
    # Arrow's threads, if they hold a Python file, can abort a process that exits soon after.
    with pa.OSFile(str(path)) as file:
        table = pq.ParquetFile(file).read(use_threads=False)
    metadata = json.loads((table.schema.metadata or {}).get(b"foldline", "{}"))
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} is not a Foldline table of format {FORMAT}")
    return table, metadata


def _cell(value: Any) -> Any:
    """Text stays on one line, and never starts as a spreadsheet's formula does."""
    if not isinstance(value, str):
        return value
    text = " ".join(value.split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def write_text(table: pa.Table, path: Path, delimiter: str) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(table.column_names)
        writer.writerows(map(_cell, row.values()) for row in table.to_pylist())


def write_evidence(sources: list[Path], path: Path) -> None:
    """Tables of one kind as one CSV, with a list of their metadata in a JSON file of that name."""
    tables, metadata = zip(*map(read, sources), strict=True)
    write_text(pa.concat_tables(tables), path, ",")
    write_json(path.with_suffix(".json"), metadata)
