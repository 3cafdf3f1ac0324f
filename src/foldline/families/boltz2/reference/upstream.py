"""Build upstream's model as its predict command does, and load a checkpoint into it."""

import argparse
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from boltz.model.layers import initialize
from boltz.model.models.boltz2 import Boltz2

from foldline.families.boltz2 import pickles
from foldline.families.boltz2.config import Overrides

# Upstream asks for CUDA autocast regions on every device; a CPU ignores them, loudly.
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


def predict_settings(config: Path | None) -> dict[str, Any]:
    """What `boltz predict --no_kernels` replaces in a checkpoint, resized to `config`."""
    sizes = Overrides.read(config)
    triangles = {
        "pairwise_num_heads": sizes.pair_heads,
        "pairwise_head_width": sizes.pair_head_width,
    }
    return {
        "ema": False,
        "use_kernels": False,
        "pairformer_args": {
            "num_blocks": sizes.pairformer_blocks,
            "num_heads": sizes.single_heads,
            "dropout": 0.0,
            "v2": True,
            **triangles,
        },
        "msa_args": {
            "msa_s": sizes.msa_width,
            "msa_blocks": sizes.msa_blocks,
            "msa_dropout": 0.0,
            "z_dropout": 0.0,
            "use_paired_feature": True,
            "subsample_msa": False,
            **triangles,
        },
        "diffusion_process_args": {
            "gamma_0": 0.8,
            "gamma_min": 1.0,
            "noise_scale": 1.003,
            "rho": 7,
            "step_scale": 1.5,
            "sigma_min": 0.0001,
            "sigma_max": 160.0,
            "sigma_data": 16.0,
            "alignment_reverse_diff": True,
        },
        "steering_args": {
            "fk_steering": False,
            "physical_guidance_update": False,
            "contact_guidance_update": True,
            "num_gd_steps": 20,
        },
    }


def load(checkpoint: Path, config: Path | None, device: torch.device) -> Boltz2:
    torch.set_float32_matmul_precision("highest")
    # Upstream's own loader would run whatever code the file names.
    tensors, settings = pickles.read(checkpoint)
    settings |= predict_settings(config) | {"validate_structure": False}
    # The truncated-normal initialiser takes minutes, and the checkpoint replaces every value.
    with mock.patch.object(initialize, "trunc_normal_init_"), torch.device("meta"):
        model = Boltz2(**settings)
    model.load_state_dict(tensors, strict=True, assign=True)
    model.structure_module.zero = torch.zeros(())
    return model.to(device, torch.float32).eval()


def predict(model: Boltz2, batch: dict[str, Any], options: dict[str, int]) -> dict[str, Any]:
    """Upstream's prediction step, with all samples denoised together."""
    model.predict_args = {
        "recycling_steps": options["recycles"],
        "sampling_steps": options["steps"],
        "diffusion_samples": options["samples"],
        "max_parallel_samples": options["samples"],
    }
    result = model.predict_step(batch, 0)
    if result["exception"]:
        raise RuntimeError("upstream ran out of memory")
    return dict(result)
