"""A3M files. native/src/inputs/a3m.cpp reads them in the same way, with the same messages."""

import re
import string
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from foldline.alignments.records import BadInput, read_records, show

MAX_MIB = 2048

_ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")  # HH-suite's rows that are no sequence
_WITHOUT_INSERTIONS = str.maketrans("", "", string.ascii_lowercase)


def read_rows(path: Path) -> Iterator[str]:
    """Yield each row, the query first, with its insertions in lower case."""
    width = 0
    for record in read_records(path, MAX_MIB):
        if record.header.startswith(_ANNOTATIONS):
            continue
        row = record.letters.replace(".", "")  # A2M pads other rows' insertions with dots.
        where = f"the row at line {record.line}"
        if bad := re.search("[^A-Za-z-]", row):
            raise BadInput(f"{where} has {show(bad[0])}, which is no residue or gap")
        if not width:
            if re.match("#[0-9]+,[0-9]", record.comment):
                raise BadInput("this is ColabFold's alignment of a complex; give one A3M a chain")
            if not re.fullmatch("[A-Z]+", row):
                raise BadInput(f"{where} must be the query, in capitals and without gaps")
            width = len(row)
        if (columns := len(aligned(row))) != width:
            raise BadInput(f"{where} has {columns} columns, but the query has {width}")
        yield row
    if not width:
        raise BadInput("the file holds no query")


def read_query(path: Path) -> str:
    """Reads no further than the first row."""
    return next(read_rows(path))


def aligned(row: str) -> str:
    """A row's letters in the query's columns."""
    return row.translate(_WITHOUT_INSERTIONS)


def deletions(row: str) -> np.ndarray:
    """[columns]: how many inserted residues come just before each column."""
    columns = np.flatnonzero(np.frombuffer(row.encode(), np.uint8) < ord("a"))
    return np.diff(columns, prepend=-1) - 1
