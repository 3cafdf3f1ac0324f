"""Standard residues, from the copy of the Chemical Component Dictionary that biotite ships."""

from typing import Any

import numpy as np

AMINO_ACIDS = {
    "A": "ALA", "R": "ARG", "N": "ASN", "D": "ASP", "C": "CYS", "Q": "GLN", "E": "GLU",
    "G": "GLY", "H": "HIS", "I": "ILE", "L": "LEU", "K": "LYS", "M": "MET", "F": "PHE",
    "P": "PRO", "S": "SER", "T": "THR", "W": "TRP", "Y": "TYR", "V": "VAL", "X": "UNK",
}  # fmt: skip

_ATOMIC_NUMBERS = {"C": 6, "N": 7, "O": 8, "S": 16}


def amino_acid_atoms(code: str) -> list[dict[str, Any]]:
    """The heavy atoms of an amino acid inside a chain (so without OXT), in the dictionary's order.

    Positions are the dictionary's ideal coordinates in Å, centred on their mean.
    """
    from biotite.structure import info  # Slow to import, and checking a manifest does not need it.

    def column(name: str, dtype: type) -> np.ndarray:
        # info.residue would take seconds longer, to decode every component's bonds.
        return info.get_from_ccd("chem_comp_atom", code, name).as_array(dtype)

    names, elements = column("atom_id", str), column("type_symbol", str)
    charges = column("charge", int)
    kept = np.flatnonzero((elements != "H") & (names != "OXT"))
    axes = [column(f"pdbx_model_Cartn_{axis}_ideal", np.float32)[kept] for axis in "xyz"]
    positions = np.stack(axes, axis=1, dtype=np.float64)
    positions = np.round(positions - positions.mean(axis=0), 6)
    return [
        {
            "name": str(names[index]),
            "element": _ATOMIC_NUMBERS[elements[index]],
            "charge": int(charges[index]),
            "position": position.tolist(),
        }
        for index, position in zip(kept, positions, strict=True)
    ]


def protor_radii(code: str) -> dict[str, float]:
    """Each heavy atom's ProtOr radius in Å, which includes its hydrogens (Tsai et al., 1999)."""
    from biotite.structure import info

    names = [atom["name"] for atom in amino_acid_atoms(code)]
    return {name: float(info.vdw_radius_protor(code, name)) for name in names}
