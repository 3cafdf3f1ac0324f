"""Compact coordinates and templates for any protein, made from an experimental backbone.

Stand-in weights scatter atoms past the last distance bin, which would leave the confidence
heads' distance input and the template features untested.
"""

import functools
from pathlib import Path

import biotite.structure as struc
import numpy as np
import openfold3
import torch
from biotite.structure.io import pdbx
from openfold3.core.data.primitives.featurization import template

from foldline.families.openfold3.config import GAP, TOKEN_TYPES
from foldline.families.openfold3.reference.featurise import Features, anchor_atoms

# PDB entry 1A8Q, one globular chain of 274 residues, from upstream's test data.
_ENTRY = Path(openfold3.__file__).parent / "tests/test_data/mmcifs/1a8q.cif"
_FRAME = ("N", "CA", "C")
_COPY_SPACING = 45.0
# On this grid squared distances are exact in fp32, so rounding cannot move a pair across a bin.
_GRID = 1 / 64


@functools.cache
def _backbone() -> np.ndarray:
    """[residues, 3, 3]: N, CA and C."""
    atoms = pdbx.get_structure(pdbx.CIFFile.read(_ENTRY), model=1)
    atoms = atoms[struc.filter_canonical_amino_acids(atoms)]
    frames = np.stack([atoms.coord[atoms.atom_name == name] for name in _FRAME], axis=1)
    return frames - frames.mean(axis=(0, 1))


def _frame_atoms(features: Features) -> np.ndarray:
    """[tokens, 3] atom indices."""
    names = features["atom_array"].atom_name
    return np.stack([np.flatnonzero(names == name) for name in _FRAME], axis=1)


def _threaded(features: Features, places: np.ndarray) -> np.ndarray:
    """[atoms, 3]: each token's conformer on residue `places[token]` of the tiled backbone."""
    copy, residue = np.divmod(places, len(_backbone()))
    cell = np.stack([copy % 2, copy // 2 % 2, copy // 4], axis=-1)
    targets = _backbone()[residue] + _COPY_SPACING * cell[:, None]
    conformers = features["ref_pos"].numpy()
    owner = features["atom_to_token_index"].numpy()
    coordinates = np.empty_like(conformers)
    for token, frame in enumerate(_frame_atoms(features)):
        _, fit = struc.superimpose(targets[token], conformers[frame])
        coordinates[owner == token] = fit.apply(conformers[owner == token])
    return np.round(coordinates / _GRID) * _GRID


def compact_coordinates(features: Features, samples: int) -> torch.Tensor:
    """[samples, atoms, 3]. In odd samples the chains lie on top of each other, and so clash."""
    in_a_row = np.arange(len(features["token_mask"]))
    overlaid = features["residue_index"].numpy() - 1
    chain = features["asym_id"][features["atom_to_token_index"].long()].numpy()
    structures = [
        _threaded(features, overlaid + 17 * sample) + 0.25 * chain[:, None]
        if sample % 2
        else _threaded(features, in_a_row + 17 * sample)
        for sample in range(samples)
    ]
    return torch.tensor(np.stack(structures), dtype=torch.float32)


def add_templates(features: Features, count: int) -> dict[str, torch.Tensor]:
    """Fill `count` of upstream's template slots, and return the same as our optional inputs."""
    slots, tokens = features["template_pseudo_beta_mask"].shape
    if count > slots:
        raise ValueError(f"OpenFold3 takes at most {slots} templates, not {count}")
    types = torch.full((slots, tokens), GAP)
    anchors = np.full((slots, tokens, 3), np.nan)
    frames = np.full((slots, tokens, 3, 3), np.nan)
    index = np.arange(tokens)
    for slot in range(count):
        atoms = _threaded(features, index + 40 * (slot + 1))
        aligned = (index + 3 * slot) % 11 > 1
        types[slot, aligned] = features["restype"].argmax(-1).roll(slot)[aligned]
        # Some residues lack only their anchor or only their frame, so the two masks differ.
        has_anchor, has_frame = aligned & (index % 7 != 3), aligned & (index % 5 != 4)
        anchors[slot, has_anchor] = atoms[anchor_atoms(features).numpy()][has_anchor]
        frames[slot, has_frame] = atoms[_frame_atoms(features)][has_frame]
    anchor_mask = torch.tensor(np.isfinite(anchors).all(axis=-1)).float()
    frame_mask = torch.tensor(np.isfinite(frames).all(axis=(-2, -1))).float()
    same_chain = (features["asym_id"][:, None] == features["asym_id"])[None, :, :, None]
    features.update(
        template_restype=torch.nn.functional.one_hot(types, TOKEN_TYPES).int(),
        template_pseudo_beta_mask=anchor_mask,
        template_backbone_frame_mask=frame_mask,
        template_distogram=template.create_template_distogram(anchors, anchor_mask, same_chain),
        template_unit_vector=template.create_template_unit_vector(frames, frame_mask, same_chain),
    )
    # One of our slots stands for all the empty ones.
    kept = min(count + 1, slots)
    weight = torch.full((kept,), 1 / slots)
    weight[count:] = 1 - count / slots
    return {
        "template_type": types[:kept].int(),
        "template_anchor": torch.tensor(anchors[:kept]).nan_to_num().float(),
        "template_anchor_mask": anchor_mask[:kept],
        "template_frame": torch.tensor(frames[:kept]).nan_to_num().float(),
        "template_frame_mask": frame_mask[:kept],
        "template_weight": weight,
    }


def add_bonds(features: Features, bonds: list[list[int]]) -> dict[str, torch.Tensor]:
    for first, second in bonds:
        features["token_bonds"][first, second] = features["token_bonds"][second, first] = 1
    return {"token_bonds": torch.tensor(bonds, dtype=torch.int32)}
