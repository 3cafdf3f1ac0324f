"""Upstream's features for a case, and the same features in a prepared job's names.

A case's `extras` may hold `method`, `cyclic` (chain ids), `constraints` (as in upstream's YAML) and
`templates` (each with the `chains` that it covers, and perhaps a `threshold` that forces it).
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from boltz.data import const
from boltz.data.feature import featurizerv2
from boltz.data.parse.a3m import parse_a3m
from boltz.data.parse.schema import parse_boltz_schema
from boltz.data.tokenize.boltz2 import Boltz2Tokenizer
from boltz.data.types import Input, StructureV2, TemplateInfo
from rdkit import Chem

from foldline.chemistry.residues import AMINO_ACIDS, amino_acid_atoms
from foldline.families.boltz2.reference.geometry import helical_bundle

Tensors = dict[str, torch.Tensor]

# The predict command's default for --max_msa_seqs.
_FILE_ROWS = 8192
# So that a conformer which upstream leaves uncentred differs from one that it centres.
_OFF_CENTRE = np.array([0.5, -0.25, 1.0])


@contextlib.contextmanager
def normal_draws() -> Iterator[list[torch.Tensor]]:
    """Collect every standard normal tensor that PyTorch hands out, in order."""
    draws: list[torch.Tensor] = []

    def noting(draw: Any) -> Any:
        def noted(*args: Any, **kwargs: Any) -> torch.Tensor:
            values = draw(*args, **kwargs)
            draws.append(values.clone())
            return values

        return noted

    with mock.patch.multiple(torch, randn=noting(torch.randn), randn_like=noting(torch.randn_like)):
        yield draws


def inverses(quaternions: torch.Tensor) -> torch.Tensor:
    """Upstream multiplies rows by a rotation, so it turns them the other way than we do."""
    return quaternions * quaternions.new_tensor([1, -1, -1, -1])


def _molecule(code: str) -> Chem.Mol:
    """All that upstream reads of an amino acid's file in its mols.tar."""
    atoms = amino_acid_atoms(code)
    molecule, conformer = Chem.RWMol(), Chem.Conformer(len(atoms))
    for entry in atoms:
        atom = Chem.Atom(entry["element"])
        atom.SetFormalCharge(entry["charge"])
        atom.SetProp("name", entry["name"])
        conformer.SetAtomPosition(molecule.AddAtom(atom), entry["position"] + _OFF_CENTRE)
    molecule.AddConformer(conformer)
    return molecule.GetMol()


def _target(chains: list[dict[str, Any]], extras: dict[str, Any], molecules: Any) -> Any:
    sequences = [
        {
            "protein": {
                "id": chain["id"],
                "sequence": chain["sequence"],
                "cyclic": chain["id"] in extras.get("cyclic", []),
            }
        }
        for chain in chains
    ]
    schema = {"sequences": sequences, "constraints": extras.get("constraints", [])}
    return parse_boltz_schema("case", schema, molecules, boltz_2=True)


def _template(chains: list[dict[str, Any]], number: int, molecules: Any) -> StructureV2:
    """The chains, reversed in sequence, on a helical bundle with some atoms unresolved."""
    backwards = [chain | {"sequence": chain["sequence"][::-1]} for chain in chains]
    structure = _target(backwards, {}, molecules).structure
    atoms, residues = structure.atoms, structure.residues
    rng = np.random.default_rng(number)
    centres = helical_bundle(np.arange(len(residues)) + 7 * number)
    atoms["coords"] = np.repeat(centres, residues["atom_num"], 0) + rng.normal(size=(len(atoms), 3))
    atoms["is_present"] = rng.random(len(atoms)) > 0.08
    atoms["coords"][~atoms["is_present"]] = 0
    structure.coords["coords"] = atoms["coords"]
    return structure


def _input(case: dict[str, Any], folder: Path, molecules: Any) -> Input:
    chains, extras = case["chains"], case.get("extras") or {}
    target = _target(chains, extras, molecules)
    by_id = {chain["id"]: chain for chain in chains}
    msas = {
        chain.chain_id: parse_a3m(folder / name, taxonomy=None, max_seqs=_FILE_ROWS)
        for chain in target.record.chains
        if (name := by_id[chain.chain_name].get("msa"))
    }
    templates, matches = {}, []
    for number, template in enumerate(extras.get("templates", [])):
        name = f"template_{number}"
        templates[name] = _template([by_id[key] for key in template["chains"]], number, molecules)
        force = (
            {"force": True, "threshold": template["threshold"]} if "threshold" in template else {}
        )
        for key in template["chains"]:
            # The match is shifted, which leaves the chain's first two residues uncovered.
            length = len(by_id[key]["sequence"])
            matches.append(TemplateInfo(name, key, 2, length, key, 0, length - 2, **force))
    return Input(
        target.structure,
        msas,
        record=dataclasses.replace(target.record, templates=matches),
        residue_constraints=target.residue_constraints,
        templates=templates or None,
    )


def featurise(case: dict[str, Any], folder: Path) -> tuple[Tensors, Tensors]:
    """Upstream's unbatched features, and the conformers and draws behind its `ref_pos`."""
    if case.get("templates") or case.get("bonds"):
        raise ValueError("a Boltz-2 case gives its templates and bonds under `extras`")
    torch.manual_seed(case["seed"])
    molecules = {code: _molecule(code) for code in AMINO_ACIDS.values()}
    data = _input(case, folder, molecules)
    options = data.record.inference_options
    augment = mock.patch.object(
        featurizerv2, "center_random_augmentation", wraps=featurizerv2.center_random_augmentation
    )
    with augment as calls, normal_draws() as draws:
        # As upstream's PredictionDataset calls it.
        features = featurizerv2.Boltz2Featurizer().process(
            Boltz2Tokenizer().tokenize(data),
            molecules=molecules,
            random=np.random.default_rng(42),
            training=False,
            max_seqs=const.max_msa_seqs,
            compute_frames=True,
            inference_pocket_constraints=options.pocket_constraints,
            inference_contact_constraints=options.contact_constraints,
            compute_constraint_features=True,
            override_method=(case.get("extras") or {}).get("method"),
        )
    # A training target, and by far the largest.
    del features["disto_target"]
    moved = [call.args[0][0] - call.args[0][0].mean(0) for call in calls.call_args_list]
    last = features["ref_pos"][sum(map(len, moved)) : int(features["atom_pad_mask"].sum())]
    return features, {
        "atom_position": torch.cat([*moved, last]),
        # The last residue has no draws, so any will do.
        "conformer_rotation": inverses(torch.cat([*draws[0::2], torch.ones(1, 4)])),
        "conformer_shift": torch.cat([*draws[1::2], torch.ones(1, 1, 3)])[:, 0],
    }


def batched(features: Tensors, device: torch.device) -> Tensors:
    return {name: value[None].to(device) for name, value in features.items()}


def as_prepared(features: Tensors) -> Tensors:
    """All of a prepared job that the program reads."""
    if features["deletion_value"].any() or features["deletion_mean"].any():
        raise RuntimeError("upstream kept its deletions, which the program takes to be zero")
    if features["msa_paired"][1:].any():
        raise RuntimeError(
            "upstream paired rows, but the program takes only the query to be paired"
        )
    real = features["atom_pad_mask"].bool()
    atom_count = features["atom_to_token"].sum(0)
    return {
        "token_type": features["res_type"].argmax(-1),
        "token_mask": features["token_pad_mask"],
        "token_index": features["token_index"],
        "residue_index": features["residue_index"] + 1,
        "chain_index": features["asym_id"],
        "chain_tokens": features["asym_id"].unique_consecutive(return_counts=True)[1],
        "entity_index": features["entity_id"],
        "copy_index": features["sym_id"],
        "first_atom": atom_count.cumsum(0) - atom_count,
        "atom_count": atom_count,
        "anchor_atom": features["token_to_rep_atom"].argmax(-1),
        "profile": features["profile"],
        "msa": features["msa"],
        "atom_mask": features["atom_pad_mask"][real],
        "atom_token": features["atom_to_token"].argmax(-1)[real],
        "atom_residue": features["ref_space_uid"][real],
        "atom_element": features["ref_element"].argmax(-1)[real],
        "atom_charge": features["ref_charge"][real],
        "atom_name": features["ref_atom_name_chars"].argmax(-1)[real],
    }


def _after_blank(slots: torch.Tensor) -> torch.Tensor:
    return torch.cat([torch.zeros_like(slots[:1]), slots])


def conditioning(features: Tensors, extras: dict[str, Any]) -> Tensors:
    """Our optional inputs. Those that a case does not use stay absent, to test their defaults."""
    given = {}
    if "method" in extras:
        given["method"] = features["method_feature"]
    if features["cyclic_period"].any():
        given["cyclic_period"] = features["cyclic_period"].int()
    if "constraints" in extras:
        given["bond_type"] = features["type_bonds"]
        given["contact_kind"] = features["contact_conditioning"].argmax(-1)
        given["contact_distance"] = features["contact_threshold"]
    if "templates" in extras:
        used = features["template_mask"].any(1).float()
        groups = features["visibility_ids"]
        slots = {
            "template_type": features["template_restype"].argmax(-1),
            "template_group": (groups - groups.min()).int(),
            "template_anchor": features["template_cb"],
            "template_anchor_mask": features["template_mask_cb"],
            "template_centre": features["template_ca"],
            "template_origin": features["template_frame_t"],
            "template_axes": features["template_frame_rot"],
            "template_frame_mask": features["template_mask_frame"],
            "template_weight": used / used.sum().clamp(min=1),
        }
        given |= {name: _after_blank(value) for name, value in slots.items()}
    return given | {name: _after_blank(value) for name, value in _forced(features).items()}


def _forced(features: Tensors) -> Tensors:
    """The restraints that guide the sampler. Upstream lists each contact's atom pairs in full."""
    forced = {}
    unions = features["contact_union_index"]
    if members := [unions == union for union in unions.unique()]:
        pairs = [features["contact_pair_index"][:, member] for member in members]
        ranges = [torch.stack([each.amin(1), each.amax(1) + 1], 1).flatten() for each in pairs]
        distances = [features["contact_thresholds"][member][0] for member in members]
        forced["forced_contact_atoms"] = torch.stack(ranges)
        forced["forced_contact_distance"] = torch.stack(distances).float()
    if "template_force" in features and (chosen := features["template_force"]).any():
        forced["forced_template_anchor"] = features["template_cb"][chosen]
        forced["forced_template_mask"] = features["template_mask_cb"][chosen]
        forced["forced_template_distance"] = features["template_force_threshold"][chosen]
    return forced
