"""ESMFold2's inputs and ranking, as tables that both Python and the native runtime follow."""

import functools
from typing import Any

import numpy as np

from foldline.chemistry.residues import AMINO_ACIDS
from foldline.families.esmfold2.config import (
    ATOM_SLOTS,
    FIRST_RESIDUE_TYPE,
    GAP,
    MAX_MSA_ROWS,
    RESIDUE_LETTERS,
    TOKEN_TYPES,
)
from foldline.families.esmfold2.conformers import atoms_of
from foldline.inputs import Job
from foldline.inputs.assemble import Assembly, assemble


def prepare(job: Job) -> Assembly:
    return assemble(job, _shared_tables())


def featurise(job: Job) -> dict[str, np.ndarray]:
    """The program's inputs, unpadded, as int32 or float32."""
    return prepare(job).tensors


def tables() -> dict[str, Any]:
    """The bundle's tables.json. docs/inputs.md describes its keys."""
    return {
        "format": 1,
        "family": "esmfold2",
        "polymers": {"protein": {"residues": dict(AMINO_ACIDS), "unknown": "UNK"}},
        "residues": {code: _residue(letter, code) for letter, code in AMINO_ACIDS.items()},
        "numbering": {"sort_entities": False, "first_entity": 0, "first_copy": 0},
        "msa": {
            "types": TOKEN_TYPES,
            "gap": GAP,
            "file_rows": MAX_MSA_ROWS,
            "deduplicate": False,
            "repeat_query": False,
            "max_rows": MAX_MSA_ROWS,
        },
        "tensors": _tensor_rules(),
        "measures": {},
        "ranking": {"ptm": 1.0},
    }


_shared_tables = functools.cache(tables)


def _residue(letter: str, code: str) -> dict[str, Any]:
    atoms = atoms_of(code)
    names = [atom["name"] for atom in atoms]
    return {
        "token_type": FIRST_RESIDUE_TYPE + RESIDUE_LETTERS.index(letter),
        "anchor": names.index("CB" if "CB" in names else "CA"),
        "atoms": atoms,
    }


def _tensor_rules() -> dict[str, dict[str, Any]]:
    """What a prepared job must satisfy, so that no index leads the program out of bounds."""

    def ints(*shape: str | int, least: int = 0, below: str | int = 2**24) -> dict[str, Any]:
        return {"dtype": "i32", "shape": list(shape), "min": least, "below": below}

    def floats(*shape: str | int) -> dict[str, Any]:
        return {"dtype": "f32", "shape": list(shape)}

    return {
        "chain_tokens": ints("chains", least=1),
        "token_type": ints("tokens", below=TOKEN_TYPES),
        "token_mask": floats("tokens"),
        "token_index": ints("tokens"),
        "residue_index": ints("tokens", least=1),
        "chain_index": ints("tokens", below="chains"),
        "entity_index": ints("tokens"),
        "copy_index": ints("tokens"),
        "first_atom": ints("tokens", below="atoms"),
        "atom_count": ints("tokens", least=1, below=ATOM_SLOTS + 1),
        "anchor_atom": ints("tokens", below="atoms"),
        "atom_token": ints("atoms", below="tokens"),
        "atom_mask": floats("atoms"),
        "atom_residue": ints("atoms", below="tokens"),
        "atom_element": ints("atoms", least=1, below=119),
        "atom_charge": floats("atoms"),
        "atom_name": ints("atoms", 4, below=64),
        "atom_position": floats("atoms", 3),
        "msa": ints("msa_rows", "tokens", below=TOKEN_TYPES),
        "msa_deletions": ints("msa_rows", "tokens", below=2**31),
        # Every family's job has these. This program makes its own statistics of the MSA.
        "has_frame": floats("tokens"),
        "deletion_mean": floats("tokens"),
        "profile": floats("tokens", TOKEN_TYPES),
    }
