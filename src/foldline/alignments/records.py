"""The `>header` records that FASTA and A3M files share.

native/src/inputs/records.cpp reads them in the same way, with the same messages.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_BLANKS = " \t\n\v\f"
_WITHOUT_BLANKS = str.maketrans("", "", _BLANKS)
_UTF8_MARK = "\xef\xbb\xbf"


class BadInput(ValueError):
    """A fault in a user's file. The message gives the cause, and the catcher adds the place."""


class Record(NamedTuple):
    line: int  # of the header, from 1
    header: str
    letters: str  # without blanks
    comment: str  # the last comment line before the header, or ""


def show(character: str) -> str:
    """A byte as it can stand in a message."""
    return f"'{character}'" if " " < character <= "~" else f"the byte 0x{ord(character):02X}"


def read_records(path: Path, max_mib: int) -> Iterator[Record]:
    """Yield records as they are read. Each character is one byte, so any header decodes."""
    start, header, comment, last_comment = 0, "", "", ""
    parts: list[str] = []
    for number, line in _lines(path, max_mib):
        if line[0] in "#;":
            last_comment = line
        elif line[0] == ">":
            if start:
                yield Record(start, header, "".join(parts), comment)
            start, header, comment, parts = number, line[1:].strip(_BLANKS), last_comment, []
        elif start:
            parts.append(line.translate(_WITHOUT_BLANKS))
        else:
            raise BadInput(
                f"line {number} comes before any '>' header; only FASTA and A3M are read, "
                "not YAML, JSON, tables or Stockholm"
            )
    if not start:
        raise BadInput("the file holds no records")
    yield Record(start, header, "".join(parts), comment)


def _lines(path: Path, max_mib: int) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    try:
        if not path.is_file():
            raise BadInput("not a regular file" if path.exists() else "no such file")
        if path.stat().st_size > max_mib << 20:
            raise BadInput(f"the file is larger than the limit of {max_mib} MiB")
        with path.open(encoding="latin-1") as stream:
            ended = False
            for number, line in enumerate(stream, 1):
                if number == 1 and line.startswith(("\xff\xfe", "\xfe\xff")):
                    raise BadInput("the file is UTF-16; save it as UTF-8")
                if number == 1 and line.startswith("\x1f\x8b"):
                    raise BadInput("the file is compressed; unpack it with gunzip")
                # Files that were joined with cat keep their marks. MMseqs2 ends a file with NUL.
                line, nul, rest = line.removeprefix(_UTF8_MARK).partition("\0")
                line = line.strip(_BLANKS)
                if (ended and line) or rest.strip(_BLANKS + "\0"):
                    raise BadInput(
                        f"text follows a NUL byte at line {number}; the file is binary, "
                        "UTF-16 or several alignments in one"
                    )
                ended = ended or bool(nul)
                if line:
                    yield number, line
    except OSError as error:
        raise BadInput(f"cannot read the file: {error.strerror}") from error
