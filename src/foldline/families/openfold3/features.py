"""OpenFold3's inputs and ranking, as tables that both Python and the native runtime follow."""

import functools
from typing import Any

import numpy as np

from foldline.chemistry.residues import AMINO_ACIDS, amino_acid_atoms, protor_radii
from foldline.families.openfold3.config import ATOM_SLOTS, GAP, TOKEN_TYPES
from foldline.inputs import Job
from foldline.inputs.assemble import Assembly, assemble

_TOKEN_ORDER = "ARNDCQEGHILKMFPSTWYVX"
_MSA_ROWS = 16384

# The largest accessible area of each residue, in Å² (Rost and Sander, 1994).
_MAX_AREAS = {
    "ALA": 106, "ARG": 248, "ASN": 157, "ASP": 163, "CYS": 135, "GLN": 198, "GLU": 194,
    "GLY": 84, "HIS": 184, "ILE": 169, "LEU": 164, "LYS": 205, "MET": 188, "PHE": 197,
    "PRO": 136, "SER": 130, "THR": 142, "TRP": 227, "TYR": 222, "VAL": 142,
}  # fmt: skip
_DEFAULT_MAX_AREA = 113


def prepare(job: Job) -> Assembly:
    return assemble(job, _shared_tables())


def featurise(job: Job) -> dict[str, np.ndarray]:
    """The program's inputs, unpadded, as int32 or float32."""
    return prepare(job).tensors


def tables() -> dict[str, Any]:
    """The bundle's tables.json. docs/inputs.md describes its keys."""
    return {
        "format": 1,
        "family": "openfold3",
        "polymers": {"protein": {"residues": dict(AMINO_ACIDS), "unknown": "UNK"}},
        "residues": {code: _residue(letter, code) for letter, code in AMINO_ACIDS.items()},
        "numbering": {"sort_entities": True, "first_entity": 1, "first_copy": 1},
        # Upstream's rules for a file named colabfold_main.a3m.
        "msa": {
            "types": TOKEN_TYPES,
            "gap": GAP,
            "file_rows": _MSA_ROWS,
            "deduplicate": True,
            "repeat_query": True,
            "max_rows": _MSA_ROWS,
        },
        "tensors": _tensor_rules(),
        "measures": {
            "disorder": {
                "probe_radius": 1.4,
                "sphere_points": 1000,
                "radii": {code: protor_radii(code) for code in AMINO_ACIDS.values()},
                "default_radius": 1.8,
                "max_areas": dict(_MAX_AREAS),
                "default_max_area": _DEFAULT_MAX_AREA,
                "window": 25,
                "threshold": 0.581,
            },
            "has_clash": {"distance": 1.1, "max_pairs": 100, "max_fraction": 0.5},
        },
        "ranking": {"iptm": 0.8, "ptm": 0.2, "disorder": 0.5, "has_clash": -100.0},
    }


_shared_tables = functools.cache(tables)


def _residue(letter: str, code: str) -> dict[str, Any]:
    atoms = amino_acid_atoms(code)
    anchor = [atom["name"] for atom in atoms].index("CA" if code == "GLY" else "CB")
    return {"token_type": _TOKEN_ORDER.index(letter), "anchor": anchor, "atoms": atoms}


def _tensor_rules() -> dict[str, dict[str, Any]]:
    """What a prepared job must satisfy, so that no index leads the program out of bounds."""

    def ints(*shape: str | int, least: int = 0, below: str | int = 2**24) -> dict[str, Any]:
        return {"dtype": "i32", "shape": list(shape), "min": least, "below": below}

    def floats(*shape: str | int) -> dict[str, Any]:
        return {"dtype": "f32", "shape": list(shape)}

    optional = {
        "token_bonds": ints("bonds", 2, below="tokens"),
        "template_type": ints("templates", "tokens", below=TOKEN_TYPES),
        "template_anchor": floats("templates", "tokens", 3),
        "template_anchor_mask": floats("templates", "tokens"),
        "template_frame": floats("templates", "tokens", 3, 3),
        "template_frame_mask": floats("templates", "tokens"),
        "template_weight": floats("templates"),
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
        "atom_element": ints("atoms", least=1, below=119),
        "atom_charge": floats("atoms"),
        "atom_name": ints("atoms", 4, below=64),
        "atom_position": floats("atoms", 3),
        "msa": ints("msa_rows", "tokens", below=TOKEN_TYPES),
        "msa_deletions": ints("msa_rows", "tokens", below=2**31),
        **{name: rule | {"optional": True} for name, rule in optional.items()},
    }
