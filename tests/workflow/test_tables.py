import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldline import cli
from foldline.report import tables

DATA = Path(__file__).parent / "data"


@pytest.mark.parametrize("kind", tables.COLUMNS)
def test_format_1_keeps_its_columns(kind, tmp_path):
    old, metadata = tables.read(DATA / f"{kind}_format1.parquet")
    assert metadata["table"] == kind
    tables.write(tmp_path / "new.parquet", kind, [], {})
    new, _ = tables.read(tmp_path / "new.parquet")
    assert set(old.schema) <= set(new.schema)


def test_a_later_format_is_refused(tmp_path):
    table = pa.table({"job": ["a"]}, metadata={"foldline": json.dumps({"format": 2})})
    pq.write_table(table, tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="not a Foldline table of format 1"):
        tables.read(tmp_path / "t.parquet")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "\t+1", "-1", "@SUM(A1)", 'two\nlines\t"quoted"']
    table = pa.table({"error": texts, "score": [-1.5] * len(texts)})
    tables.write_text(table, tmp_path / "t.tsv", "\t")
    rows = list(csv.reader((tmp_path / "t.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows[1:] == [
        [text, "-1.5"] for text in ("'=1+1", "'+1", "'-1", "'@SUM(A1)", 'two lines "quoted"')
    ]


def test_evidence_is_the_tables_with_their_stacks(tmp_path):
    source = DATA / "qualification_format1.parquet"
    assert cli.main(["evidence", str(source), str(source), str(tmp_path / "qual.csv")]) == 0
    table, metadata = tables.read(source)
    rows = list(csv.DictReader((tmp_path / "qual.csv").read_text().splitlines()))
    assert list(rows[0]) == table.column_names
    assert [float(row["value"]) for row in rows] == table["value"].to_pylist() * 2
    assert json.loads((tmp_path / "qual.json").read_text()) == [metadata] * 2
