"""Checkpoint folders are read strictly, in either layout and either vocabulary of settings."""

import dataclasses
import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from foldline.families.esmfold2 import checkpoint
from foldline.families.esmfold2.config import DEMO, FULL_SIZE, Config


@pytest.fixture
def folder(tmp_path):
    checkpoint.write_seeded(DEMO, tmp_path / "native")
    return tmp_path / "native"


def edit_settings(path, change):
    tree = json.loads(path.read_text())
    change(tree)
    path.write_text(json.dumps(tree))


def edit_tensors(path, change):
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(tensors)
    save_file(tensors, path)


def all_tensors(model):
    blocks = map(model.language.read_block, range(model.config.language_blocks))
    return [tensor for module in (model, *blocks) for tensor in module.parameters()]


def test_both_layouts_give_one_model_with_no_layer_at_zero(folder, tmp_path):
    checkpoint.write_seeded(DEMO, tmp_path / "ported", ported=True)
    native, ported = checkpoint.load(folder), checkpoint.load(tmp_path / "ported")
    assert native.config == ported.config == DEMO
    for ours, theirs in zip(all_tensors(native), all_tensors(ported), strict=True):
        assert torch.equal(ours, theirs) and ours.std() > 0


@pytest.mark.parametrize(
    ("config", "folding"),
    [
        (FULL_SIZE, 234_822_429),
        (dataclasses.replace(FULL_SIZE, trunk_blocks=24, has_msa=False), 188_818_461),
    ],
)
def test_full_size_has_upstreams_count_of_parameters(config, folding):
    groups = [*checkpoint._parameters(config), checkpoint._distogram_head(config)]
    groups.append(checkpoint._never_read(config))
    count = sum(torch.Size(shape).numel() for group in groups for shape in group.values())
    # Upstream keeps these as buffers.
    buffers = 2 * config.fourier_width + config.distance_bins - 1
    assert count - buffers == folding + 6_345_280_000


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("model.safetensors", lambda t: t.pop("parcae_log_a"), "parcae_log_a is missing"),
        ("model.safetensors", lambda t: t.update(extra=torch.ones(1)), "extra is not part"),
        (
            "model.safetensors",
            lambda t: t.update(parcae_b_cont=torch.ones(32, 31)),
            r"parcae_b_cont has shape \[32, 31\], not \[32, 32\]",
        ),
        (
            "model.safetensors",
            lambda t: t.update(parcae_log_a=torch.ones(32, dtype=torch.int32)),
            "parcae_log_a is not a floating-point",
        ),
        (
            "ESMC-6B/model-00004-of-00004.safetensors",
            lambda t: t.pop("esmc.transformer.blocks.2.ffn.fc1_weight"),
            "blocks.2.ffn.fc1_weight is missing",
        ),
    ],
)
def test_a_wrong_tensor_is_refused_by_name(folder, file, change, message):
    edit_tensors(folder / file, change)
    with pytest.raises(ValueError, match=message):
        checkpoint.load(folder)


def test_what_upstream_drops_is_dropped(folder):
    extras = {
        "lm_head.0.weight": torch.ones(2, 2),
        "esmc.transformer.blocks.0.ffn._extra_state": torch.zeros(0, dtype=torch.uint8),
    }
    edit_tensors(folder / "ESMC-6B/model-00001-of-00004.safetensors", lambda t: t.update(extras))
    edit_tensors(folder / "model.safetensors", lambda t: t.pop("confidence_head.s_norm.bias"))
    assert checkpoint.load(folder).config == DEMO


@pytest.mark.parametrize(
    "file", ["config.json", "ESMC-6B/config.json", "ESMC-6B/model-00002-of-00004.safetensors"]
)
def test_a_missing_or_cut_file_is_named(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:50])
    with pytest.raises(ValueError, match=f"{file}: not a readable"):
        checkpoint.load(folder)
    (folder / file).unlink()
    with pytest.raises(ValueError, match=f"{file}: not a readable"):
        checkpoint.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.update(type="experimental"), 'type is "experimental"'),
        (lambda t: t.update(num_recycles=3), "num_recycles is 3"),
        (lambda t: t["lm_encoder"].update(enabled=False), "lm_encoder.enabled is false"),
        (lambda t: t.update(msa_encoder_overwrite=False), "msa_encoder_overwrite is false"),
        (lambda t: t.update(pairwise_hidden_size="32"), "must be a positive integer"),
        (lambda t: t.update(lm_num_layers=4), "num_hidden_layers is 3; ESMFold2 needs 4"),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused(folder, change, message):
    edit_settings(folder / "config.json", change)
    with pytest.raises(ValueError, match=message):
        checkpoint.load(folder)


def test_older_names_are_read_and_current_ones_win(folder):
    older = {
        "d_pair": 64,
        "d_single": 96,
        "hidden_size": 48,
        "folding_trunk": {"n_layers": 7},
        "msa_encoder": {"msa_head_width": 16},
        "inputs": {"atom_encoder": {"d_token": 200, "swa_window_size": 64}},
        "esmc_config": {"d_model": 2560, "n_heads": 40, "n_layers": 80, "vocab_size": 64},
    }
    (folder / "config.json").write_text(json.dumps(older))
    assert Config.read(folder) == Config(
        pair_width=64,
        single_width=48,
        trunk_blocks=7,
        has_msa=True,
        msa_head_width=16,
        twice_pooled_width=200,
        window=64,
    )
