"""Boltz-2's inputs and ranking, as tables that both Python and the native runtime follow."""

import functools
from typing import Any

import numpy as np

from foldline.chemistry.residues import AMINO_ACIDS, amino_acid_atoms
from foldline.families.boltz2.config import (
    ATOM_SLOTS,
    BOND_TYPES,
    CONTACT_KINDS,
    ELEMENTS,
    GAP,
    MAX_MSA_ROWS,
    METHODS,
    TOKEN_TYPES,
)
from foldline.inputs import Job
from foldline.inputs.assemble import Assembly, assemble

# Type 0 is padding.
_TOKEN_ORDER = " -ARNDCQEGHILKMFPSTWYVX"
# Upstream reads until it has its fill of distinct rows. This leaves room for seven repeats of each.
_FILE_ROWS = 8 * MAX_MSA_ROWS


def prepare(job: Job) -> Assembly:
    return assemble(job, _shared_tables())


def featurise(job: Job) -> dict[str, np.ndarray]:
    """The program's inputs, unpadded, as int32 or float32."""
    return prepare(job).tensors


def tables() -> dict[str, Any]:
    """The bundle's tables.json. docs/inputs.md describes its keys."""
    return {
        "format": 1,
        "family": "boltz2",
        "polymers": {"protein": {"residues": dict(AMINO_ACIDS), "unknown": "UNK"}},
        "residues": {code: _residue(letter, code) for letter, code in AMINO_ACIDS.items()},
        "numbering": {"sort_entities": False, "first_entity": 0, "first_copy": 0},
        "msa": {
            "types": TOKEN_TYPES,
            "gap": GAP,
            "file_rows": _FILE_ROWS,
            "deduplicate": True,
            "deduplicate_by": "residues",
            "repeat_query": False,
            "max_rows": MAX_MSA_ROWS,
            "profile_of": "job",
        },
        "tensors": _tensor_rules(),
        "measures": {},
        "ranking": {"confidence_score": 1.0},
    }


_shared_tables = functools.cache(tables)


def _residue(letter: str, code: str) -> dict[str, Any]:
    atoms = amino_acid_atoms(code)
    if code == "UNK":
        # Upstream's unknown residue ends at CB.
        atoms = [atom for atom in atoms if atom["name"] != "CG"]
        centre = np.mean([atom["position"] for atom in atoms], axis=0)
        for atom in atoms:
            atom["position"] = np.round(atom["position"] - centre, 6).tolist()
    anchor = [atom["name"] for atom in atoms].index("CA" if code == "GLY" else "CB")
    return {"token_type": _TOKEN_ORDER.index(letter), "anchor": anchor, "atoms": atoms}


def _tensor_rules() -> dict[str, dict[str, Any]]:
    """What a prepared job must satisfy, so that no index leads the program out of bounds."""

    def ints(*shape: str | int, least: int = 0, below: str | int = 2**24) -> dict[str, Any]:
        return {"dtype": "i32", "shape": list(shape), "min": least, "below": below}

    def floats(*shape: str | int) -> dict[str, Any]:
        return {"dtype": "f32", "shape": list(shape)}

    template = ("template_slots", "tokens")
    optional = {
        "method": ints("tokens", below=METHODS),
        "cyclic_period": ints("tokens"),
        "bond_type": ints("tokens", "tokens", below=BOND_TYPES),
        "contact_kind": ints("tokens", "tokens", below=CONTACT_KINDS),
        "contact_distance": floats("tokens", "tokens"),
        "template_type": ints(*template, below=TOKEN_TYPES),
        "template_group": ints(*template),
        "template_anchor": floats(*template, 3),
        "template_anchor_mask": floats(*template),
        "template_centre": floats(*template, 3),
        "template_origin": floats(*template, 3),
        "template_axes": floats(*template, 3, 3),
        "template_frame_mask": floats(*template),
        "template_weight": floats("template_slots"),
        "forced_contact_atoms": ints("contact_slots", 4),
        "forced_contact_distance": floats("contact_slots"),
        "forced_template_anchor": floats("forced_slots", "tokens", 3),
        "forced_template_mask": floats("forced_slots", "tokens"),
        "forced_template_distance": floats("forced_slots"),
    }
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
        "has_frame": floats("tokens"),
        "deletion_mean": floats("tokens"),
        "profile": floats("tokens", TOKEN_TYPES),
        "atom_token": ints("atoms", below="tokens"),
        "atom_mask": floats("atoms"),
        "atom_residue": ints("atoms", below="tokens"),
        "atom_element": ints("atoms", least=1, below=ELEMENTS),
        "atom_charge": floats("atoms"),
        "atom_name": ints("atoms", 4, below=64),
        "atom_position": floats("atoms", 3),
        "msa": ints("msa_rows", "tokens", below=TOKEN_TYPES),
        "msa_deletions": ints("msa_rows", "tokens", below=2**31),
        **{name: rule | {"optional": True} for name, rule in optional.items()},
    }
