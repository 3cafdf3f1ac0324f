"""Build upstream's model at our configuration and load a checkpoint into it."""

import argparse
import copy
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import yaml
from ml_collections import ConfigDict
from openfold3.core.model.primitives import linear
from openfold3.projects.of3_all_atom.config import model_config
from openfold3.projects.of3_all_atom.model import OpenFold3

from foldline.families.openfold3.config import Config

# Upstream asks for CUDA and fp32 autocast regions on every device; a CPU ignores them, loudly.
warnings.filterwarnings("ignore", message="(?s).*(autocast|CUDA is not available)")


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--config", type=Path, help="sizes; the release's if absent")
    parser.add_argument("--case", type=Path, required=True, action="append")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--device", type=torch.device, default=torch.device("cpu"))
    return parser


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def settings(config: Path | None, options: dict[str, int]) -> ConfigDict:
    """What upstream's predict command uses, resized to `config`."""
    tree = copy.deepcopy(model_config.model_config)
    tree.lock()
    presets = Path(model_config.__file__).with_name("model_setting_presets.yml")
    tree.update(ConfigDict(yaml.safe_load(presets.read_text(encoding="utf-8"))["predict"]))
    # The tuner only runs trial blocks to look for the largest chunk that fits.
    tree.settings.memory.eval.tune_chunk_size = False
    set_options(tree, options)
    if config is not None:
        tree.architecture.update(ConfigDict(_sizes(Config.read(config))))
    return tree


def set_options(tree: ConfigDict, options: dict[str, int]) -> None:
    shared = tree.architecture.shared
    shared.num_recycles = options["recycles"]
    shared.diffusion.no_full_rollout_steps = options["steps"]
    shared.diffusion.no_full_rollout_samples = options["samples"]


def _sizes(c: Config) -> dict[str, Any]:
    """Upstream links most widths by reference, so each of those is set in one place only."""
    atoms = {
        "c_atom": c.atom_width,
        "c_atom_pair": c.atom_pair_width,
        "c_hidden": c.atom_width // c.atom_heads,
        "no_heads": c.atom_heads,
        "no_blocks": c.atom_blocks,
    }
    pair = {
        "c_hidden_mul": c.pair_width,
        "c_hidden_pair_att": c.pair_width // c.pair_heads,
        "no_heads_pair": c.pair_heads,
    }
    pairformer = pair | {
        "c_hidden_pair_bias": c.single_width // c.single_heads,
        "no_heads_pair_bias": c.single_heads,
    }
    return {
        "shared": {"c_s": c.single_width, "c_z": c.pair_width, "c_s_input": c.input_width},
        "input_embedder": {"atom_attn_enc": atoms | {"c_token": c.embedder_width}},
        "template": {
            "c_t": c.template_width,
            "template_pair_stack": {
                "c_hidden_tri_att": c.template_width // c.template_heads,
                "c_hidden_tri_mul": c.template_width,
                "no_heads": c.template_heads,
                "no_blocks": c.template_blocks,
            },
        },
        "msa": {
            "msa_module_embedder": {
                "c_m": c.msa_width,
                "min_subsampled_all_msa": c.msa_sample_rows,
                "max_subsampled_all_msa": c.msa_sample_rows,
            },
            "msa_module": pair
            | {
                "c_hidden_msa_att": c.msa_width // c.msa_heads,
                "c_hidden_opm": c.outer_width,
                "no_heads_msa": c.msa_heads,
                "no_blocks": c.msa_blocks,
            },
        },
        "pairformer": pairformer | {"no_blocks": c.pairformer_blocks},
        "diffusion_module": {
            "diffusion_conditioning": {"c_fourier_emb": c.fourier_width},
            "atom_attn_enc": atoms,
            "diffusion_transformer": {
                "c_a": c.token_width,
                "c_hidden": c.token_width // c.token_heads,
                "no_heads": c.token_heads,
                "no_blocks": c.token_blocks,
            },
            "atom_attn_dec": atoms,
        },
        "heads": {
            "pairformer_embedding": {"pairformer": pairformer | {"no_blocks": c.confidence_blocks}}
        },
    }


def load(tree: ConfigDict, checkpoint: Path, device: torch.device) -> OpenFold3:
    # The truncated-normal initialisers take minutes, and the checkpoint replaces every value.
    skipped = mock.patch.multiple(
        linear, lecun_normal_init_=mock.DEFAULT, he_normal_init_=mock.DEFAULT
    )
    with skipped, torch.device("meta"):
        model = OpenFold3(tree)
    state = torch.load(checkpoint, map_location="cpu", weights_only=True, mmap=True)
    if "ema" in state:
        state = state["ema"]["params"]
    model.load_state_dict(state, strict=True, assign=True)
    return model.to(device, torch.float32).eval()
