"""Checkpoints load strictly, as upstream's predict command reads them, and run no code."""

import copy
import shutil
import subprocess

import pytest
import torch

from foldline.families.boltz2 import checkpoint, pickles
from foldline.families.boltz2.config import DEMO, Config
from foldline.workflow import ROOT


@pytest.fixture
def edited(stand_in, tmp_path):
    """Loads the stand-in after `edit(tensors, settings)`."""

    def load(edit):
        tensors, settings = pickles.read(stand_in[0])
        settings = copy.deepcopy(settings)
        edit(tensors, settings)
        pickles.write(tmp_path / "edited.pt", tensors, settings)
        return checkpoint.load(tmp_path / "edited.pt", stand_in[1])

    return load


def test_the_full_size_layout_has_the_release_s_parameter_count():
    shapes = checkpoint._shapes(checkpoint._empty_model(Config()), with_bfactors=True)
    del shapes["confidence_module.boundaries"]
    assert sum(torch.Size(shape).numel() for shape in shapes.values()) == 506_724_992


def test_a_stand_in_fills_every_parameter_and_leaves_none_constant(stand_in):
    model = checkpoint.load(*stand_in)
    assert model.config == DEMO
    assert all(parameter.std() > 0 for parameter in model.parameters())


def test_the_predict_command_s_sizes_replace_the_checkpoint_s(stand_in, edited):
    model = edited(lambda _, settings: settings.update(pairformer_args={"num_blocks": 48}))
    assert model.config == DEMO
    with pytest.raises(ValueError, match=r"msa_module\.layers\.2\..* is missing"):
        checkpoint.load(stand_in[0], None)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t, _: t.pop("s_init.weight"), "s_init.weight is missing"),
        (lambda t, _: t.update(extra=torch.ones(1)), "extra is not part of the model"),
        (lambda t, _: t.update({"z_norm.bias": torch.ones(3)}), r"z_norm.bias has shape \[3\]"),
        (lambda _, s: s.update(predict_bfactor=False), "bfactor.weight is not part"),
        (lambda _, s: s.update(fix_sym_check=False), "fix_sym_check is False"),
        (lambda _, s: s.pop("use_templates_v2"), "use_templates_v2 is False"),
        (lambda _, s: s.update(affinity_prediction=True), "affinity_prediction is True"),
        (lambda _, s: s["template_args"].update(max_dist=30.0), "template_args.max_dist is 30.0"),
        (lambda _, s: s.update(token_s="${width}"), "token_s is .* no positive size"),
    ],
)
def test_a_fault_is_refused_by_name(edited, edit, message):
    with pytest.raises(ValueError, match=message):
        edited(edit)


def test_a_tensor_that_is_listed_twice_must_agree(edited):
    name = "structure_module.score_model.token_transformer.layers.0.output_projection.0.bias"
    with pytest.raises(ValueError, match=f"{name} differs"):
        edited(lambda tensors, _: tensors.update({name: tensors[name] + 1}))


def test_a_truncated_file_is_refused(stand_in, tmp_path):
    (tmp_path / "cut.pt").write_bytes(stand_in[0].read_bytes()[:100_000])
    with pytest.raises(ValueError, match="not a readable checkpoint"):
        checkpoint.load(tmp_path / "cut.pt", stand_in[1])


def test_code_that_a_checkpoint_names_does_not_run(stand_in, tmp_path):
    marker = tmp_path / "marker"

    class Copy:
        def __reduce__(self):
            return shutil.copyfile, (str(stand_in[1]), str(marker))

    tensors, settings = pickles.read(stand_in[0])
    stored = {"state_dict": tensors, "hyper_parameters": settings | {"validators": Copy()}}
    torch.save(stored, tmp_path / "code.pt")
    assert checkpoint.load(tmp_path / "code.pt", stand_in[1]).config == DEMO
    assert not marker.exists()


UPSTREAM_LOADS_AND_SAVES = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
import torch
from omegaconf import DictConfig, OmegaConf
from foldline.families.boltz2.reference import upstream

checkpoint, config, out = map(Path, sys.argv[2:])
settings = upstream.predict_settings(config)
load = upstream.Boltz2.load_from_checkpoint
model = load(checkpoint, strict=True, weights_only=False, **settings)
assert isinstance(model.hparams.embedder_args, DictConfig)
saved = {
    name: OmegaConf.create(OmegaConf.to_container(value)) if OmegaConf.is_config(value) else value
    for name, value in model.hparams.items()
}
saved["validation_args"] = OmegaConf.create({"sets": ["rcsb", {"crop": 384}]})
torch.save({"state_dict": model.state_dict(), "hyper_parameters": saved}, out)
"""


def test_upstream_loads_a_stand_in_and_we_load_what_it_saves(stand_in, boltz_python, tmp_path):
    saved = tmp_path / "saved.pt"
    command = [boltz_python, "-c", UPSTREAM_LOADS_AND_SAVES, ROOT / "src", *stand_in, saved]
    subprocess.run(command, check=True)
    assert pickles.read(saved)[1]["validation_args"] == {"sets": ["rcsb", {"crop": 384}]}
    ours, theirs = checkpoint.load(*stand_in), checkpoint.load(saved, stand_in[1])
    assert theirs.config == DEMO
    torch.testing.assert_close(theirs.state_dict(), ours.state_dict(), rtol=0, atol=0)
