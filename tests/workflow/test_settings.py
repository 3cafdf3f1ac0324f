import json
import sys

import pytest

from foldline.compiler import target
from foldline.workflow import ROOT, StepError, environment
from foldline.workflow.launch import defaults
from foldline.workflow.plan import Plan
from foldline.workflow.settings import Settings

EXAMPLES = ROOT / "examples/proteins.fasta"


def plan(**config):
    return Plan(defaults() | config, cores=1)


@pytest.mark.parametrize(
    ("config", "weights"),
    [
        ({}, "demo"),
        ({"manifest": EXAMPLES}, "released"),
        ({"checkpoints": {"openfold3": EXAMPLES}}, "released"),
        ({"manifest": EXAMPLES, "weights": "synthetic"}, "synthetic"),
    ],
)
def test_stand_in_weights_need_asking_for(config, weights):
    assert plan(**config).weights == weights


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sample": 3}, "sample: Extra inputs"),
        ({"models": "openfold3,alphafold"}, "unknown model 'alphafold'"),
        ({"manifest": "absent.fasta"}, "absent.fasta does not exist"),
        ({"steps": 0}, "steps: .*greater than 0"),
        ({"cases": "ubiquitin,insulin"}, "unknown case 'insulin'"),
        ({"huggingface": {"openfold3": "main"}}, "huggingface.openfold3"),
        ({"weights": "demo", "checkpoints": {"openfold3": EXAMPLES}}, "would ignore"),
        ({"variants": {"esmfold2": "slow"}}, "has no 'slow'; it has fast"),
        ({"unpinned": "esmfold2"}, "names no folder for esmfold2"),
        ({"unpinned": "openfold3", "checkpoints": {"openfold3": EXAMPLES}}, "is a pickle"),
    ],
)
def test_bad_settings_are_named(config, message):
    with pytest.raises(StepError, match=message):
        plan(**config)


def test_a_gpu_chooses_tensorrt_and_the_fused_kernels(monkeypatch):
    monkeypatch.setattr(target, "gpu_present", lambda: True)
    chosen = plan(weights="synthetic")
    assert (chosen.backend, chosen.precision) == ("tensorrt", "bf16")
    assert "dpp4" in chosen.cases("openfold3")
    assert chosen.fused("bf16") and not chosen.fused("fp32")
    # As Snakemake's command line delivers it.
    assert not plan(fused="false").fused("bf16")
    assert not plan(backend="cpu").fused("bf16")


def test_a_given_bundle_must_hold_the_weights_asked_for(demo_bundle):
    config = {"manifest": EXAMPLES, "bundles": {"openfold3": demo_bundle}}
    assert plan(**config, weights="demo").folding_bundle("openfold3") == demo_bundle
    with pytest.raises(StepError, match="demo weights, not openfold3 with released"):
        plan(**config).folding_bundle("openfold3")


def test_an_existing_reference_must_have_the_pinned_version(reference_python, tmp_path):
    pin = plan().pins["openfold3"].reference

    def provide(pin, python):
        environment.provide(pin, tmp_path, python, sys.executable, tmp_path, tmp_path / "env.json")

    provide(pin, reference_python)
    assert "torch" in json.loads((tmp_path / "env.json").read_text())["versions"]
    with pytest.raises(StepError, match=r"has openfold3 0\.5\.0, but .* openfold3 0\.4\.0"):
        provide(pin.model_copy(update={"version": "0.4.0"}), reference_python)


def test_the_published_schema_is_current():
    """Write `Settings.published_schema()` there after changing a setting."""
    published = json.loads((ROOT / "config/config.schema.json").read_text())
    assert published == Settings.published_schema()


def test_the_workflow_passes_the_linter(new_workflow):
    result = new_workflow.run("--lint", "text")
    assert result.returncode == 0, result.stdout
