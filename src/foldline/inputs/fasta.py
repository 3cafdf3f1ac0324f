"""Plain FASTA: a record is a job, and `:` separates its chains.

native/src/inputs/fasta.cpp reads it in the same way, with the same messages.
"""

import re
import string
from pathlib import Path
from typing import NamedTuple

from foldline.alignments.records import BadInput, read_records, show
from foldline.chemistry.residues import AMINO_ACIDS
from foldline.inputs.job import MAX_RESIDUES, safe_name

MAX_MIB = 256

_CAPITALS = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_NO_RESIDUE = re.compile(f"[^{''.join(AMINO_ACIDS)}]")
_BOLTZ_TYPES = {"PROTEIN", "DNA", "RNA", "CCD", "SMILES"}
_CHAI_TYPES = {"PROTEIN", "DNA", "RNA", "LIGAND", "GLYCAN"}


class Entry(NamedTuple):
    line: int
    name: str  # empty if the header gives none
    letters: str  # in capitals, not yet checked


def read_fasta(path: Path) -> list[Entry]:
    """Raises BadInput for a fault of the whole file."""
    if path.suffix.lower() == ".a3m":
        raise BadInput("an A3M file is an alignment; give it as one, beside a FASTA file")
    entries = []
    for record in read_records(path, MAX_MIB):
        fields = [field.strip(" \t") for field in record.header.translate(_CAPITALS).split("|")]
        if len(fields) > 1 and (fields[1] in _BOLTZ_TYPES or fields[0] in _CHAI_TYPES):
            raise BadInput(
                f"the header at line {record.line} names a molecule's type, as in Boltz or Chai, "
                "where records are the chains of one job; write one record with ':' between chains"
            )
        name = safe_name(re.split("[ \t]", record.header)[0])
        entries.append(Entry(record.line, name, record.letters.translate(_CAPITALS)))
    return entries


def chain_id(index: int) -> str:
    """A to Z, then AA, AB and so on."""
    return (chain_id(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def split_chains(entry: Entry) -> list[str]:
    """The record's checked sequences."""
    job = f"{entry.name} (line {entry.line})"
    residues = len(entry.letters) - entry.letters.count(":") - entry.letters.count("*")
    if residues > MAX_RESIDUES:
        raise BadInput(f"{job} has {residues} residues, more than the limit of {MAX_RESIDUES}")
    sequences = [part.removesuffix("*") for part in entry.letters.split(":")]
    for index, sequence in enumerate(sequences):
        chain = f"chain {chain_id(index)} of {job}"
        if not sequence:
            raise BadInput(f"{chain} is empty")
        if bad := _NO_RESIDUE.search(sequence):
            raise BadInput(f"{chain} has {show(bad[0])} at position {bad.end()}: {_why(bad[0])}")
    return sequences


def _why(letter: str) -> str:
    if letter == "*":
        return "a stop may only end a chain"
    if letter in "-.":
        return "remove the gaps of an aligned sequence"
    if "A" <= letter <= "Z":
        return "rare and ambiguous residues are not supported; write a standard one, or X"
    return "not an amino acid"
