"""Upstream's features for a case, and the same features in a prepared job's names."""

import contextlib
import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from openfold3.core.data.framework.single_datasets.inference import InferenceDataset
from openfold3.core.data.pipelines.featurization import conformer
from openfold3.core.data.pipelines.preprocessing.template import TemplatePreprocessorSettings
from openfold3.core.utils import atomize_utils
from openfold3.projects.of3_all_atom.config import dataset_configs
from openfold3.projects.of3_all_atom.config.inference_query_format import InferenceQuerySet

Features = dict[str, Any]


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


def featurise(case: dict[str, Any], folder: Path) -> tuple[Features, dict[str, torch.Tensor]]:
    """Upstream's unbatched features, and the conformers and draws behind its `ref_pos`."""
    random.seed(case["seed"])
    np.random.seed(case["seed"])
    torch.manual_seed(case["seed"])
    augment = mock.patch.object(
        conformer, "centre_random_augmentation", wraps=conformer.centre_random_augmentation
    )
    with tempfile.TemporaryDirectory() as scratch, augment as calls, normal_draws() as draws:
        chains = [_chain(chain, folder, Path(scratch)) for chain in case["chains"]]
        queries = InferenceQuerySet.model_validate({"queries": {"case": {"chains": chains}}})
        # The predict command's defaults, which differ from InferenceJobConfig's own.
        defaults = dataset_configs.InferenceDatasetConfigKwargs()
        job = dataset_configs.InferenceJobConfig(
            query_set=queries,
            msa=defaults.msa,
            template=defaults.template,
            template_preprocessor_settings=TemplatePreprocessorSettings(
                mode="predict", output_directory=Path(scratch)
            ),
        )
        features = InferenceDataset(job).create_all_features(queries.queries["case"])
    conformers = [call.args[0] for call in calls.call_args_list]
    return features, {
        "atom_position": torch.cat([atoms - atoms.mean(dim=0) for atoms in conformers]),
        "conformer_rotation": torch.stack(draws[0::2]),
        "conformer_shift": torch.stack(draws[1::2]),
    }


def _chain(chain: dict[str, Any], folder: Path, scratch: Path) -> dict[str, Any]:
    # Upstream reads only the file names of searches that it knows, and keys them by folder.
    msa = scratch / chain["id"] / "colabfold_main.a3m"
    msa.parent.mkdir()
    if chain.get("msa"):
        shutil.copyfile(folder / chain["msa"], msa)
    else:
        # With no file at all upstream would see only gaps, and not even the chain's own sequence.
        msa.write_text(f">query\n{chain['sequence']}\n", encoding="utf-8")
    return {
        "molecule_type": "protein",
        "chain_ids": chain["id"],
        "sequence": chain["sequence"],
        "main_msa_file_paths": [msa],
    }


def batched(features: Features, device: torch.device) -> dict[str, torch.Tensor]:
    return {
        name: value[None].to(device) for name, value in features.items() if torch.is_tensor(value)
    }


def anchor_atoms(features: Features) -> torch.Tensor:
    """[tokens]: the atoms that upstream takes for tokens, found by giving it indices as places."""
    mask = features["atom_mask"]
    indices = torch.arange(len(mask))[:, None].expand(-1, 3)
    return atomize_utils.get_token_representative_atoms(features, indices, mask)[0][:, 0]


def as_prepared(features: Features, coordinates: torch.Tensor) -> dict[str, torch.Tensor]:
    """Upstream judges frames on `coordinates` [atoms, 3]; a residue's doesn't depend on them."""
    _, has_frame = atomize_utils.get_token_frame_atoms(features, coordinates, features["atom_mask"])
    deletions = 3 * torch.tan(features["deletion_value"].double() * torch.pi / 2)
    renamed = {
        "entity_index": "entity_id",
        "copy_index": "sym_id",
        "first_atom": "start_atom_index",
        "atom_count": "num_atoms_per_token",
        "atom_token": "atom_to_token_index",
        "atom_residue": "ref_space_uid",
        "atom_charge": "ref_charge",
    }
    kept = ("token_mask", "residue_index", "token_index", "deletion_mean", "profile", "atom_mask")
    return {
        **{name: features[name] for name in kept},
        **{ours: features[theirs] for ours, theirs in renamed.items()},
        "token_type": features["restype"].argmax(-1),
        "chain_index": features["asym_id"] - 1,
        "chain_tokens": features["asym_id"].unique_consecutive(return_counts=True)[1],
        "anchor_atom": anchor_atoms(features),
        "has_frame": has_frame.float(),
        "atom_element": features["ref_element"].argmax(-1) + 1,
        "atom_name": features["ref_atom_name_chars"].argmax(-1),
        "msa": features["msa"].argmax(-1),
        "msa_deletions": deletions.round().int(),
    }
