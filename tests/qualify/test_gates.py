"""The gates can fail: faults are planted in the PyTorch model and judged as a bundle is."""

import dataclasses
import math

import numpy as np
import pytest
import torch

from foldline.families.openfold3 import checkpoint, features, qualification
from foldline.program import eager
from foldline.qualify import metrics
from foldline.qualify.cases import read_job
from foldline.qualify.compare import feature_checks, measure
from foldline.qualify.gates import judge, read_gates
from foldline.qualify.replay import Check
from foldline.workflow import ROOT


def verdicts(measurements, precision):
    gates = read_gates(ROOT / "config/tolerances.yaml", precision)
    return judge(map(dataclasses.asdict, measurements), gates)


def failing(measurements, precision):
    return {row["stage"] for row in verdicts(measurements, precision) if not row["passed"]}


def measure_model(model, case):
    folder, recording = case
    job, options = read_job(folder)
    measurements = []
    for replay in qualification.replays(recording, "fp32"):
        trace = eager.run(model, features.featurise(job), **options, replay=replay.tensors())
        # The scores include host measures, which only the native runtime computes.
        checks = [check for check in replay.checks if check.stage != "scores"]
        measurements += measure(checks, trace, recording.drift)
    return measurements


@pytest.fixture
def model(demo_checkpoint):
    return checkpoint.load(*demo_checkpoint)


def drop_a_block(model):
    del model.trunk.blocks[1]


def transpose_a_bias(model):
    """The ending node's bias, in the orientation that Boltz-2 gives it."""
    for block in model.trunk.blocks:
        block.pair.ending.bias.project.register_forward_hook(lambda _, __, y: y.transpose(0, 1))


def unmask_the_padding(model):
    for block in model.confidence.blocks:
        block.pair.outgoing.register_forward_pre_hook(lambda _, x: (x[0], torch.ones_like(x[1])))


def test_the_sound_model_passes(model, templated_case):
    assert failing(measure_model(model, templated_case), "fp32") == set()


@pytest.mark.parametrize(
    ("fault", "stages"),
    [
        (drop_a_block, {"pairformer", "trunk"}),
        (transpose_a_bias, {"pairformer", "trunk"}),
        (unmask_the_padding, {"confidence"}),
    ],
)
def test_a_fault_trips_the_gates_of_its_own_stages(model, templated_case, fault, stages):
    fault(model)
    measurements = [m for m in measure_model(model, templated_case) if m.stage != "trajectory"]
    assert failing(measurements, "fp32") == stages
    assert failing(measurements, "bf16") == stages


def test_a_wrong_sampler_trips_only_the_trajectory(model, templated_case, monkeypatch):
    monkeypatch.setattr("foldline.families.openfold3.model.sampler.NOISE_SCALE", 1.0)
    assert failing(measure_model(model, templated_case), "fp32") == {"trajectory"}


def test_wrong_features_are_found(templated_case):
    folder, recording = templated_case
    ours = features.featurise(read_job(folder)[0])
    ours["anchor_atom"][3] += 1
    ours["profile"][0, 0] += 2e-5
    ours["msa"] = ours["msa"][:1]
    del ours["has_frame"]
    rows = verdicts(measure(feature_checks(recording), ours, {}), "bf16")
    wrong = {row["tensor"] for row in rows if not row["passed"]}
    assert wrong == {"anchor_atom", "profile", "msa", "has_frame"}


def test_the_compact_coordinates_exercise_the_heads_and_measures(templated_case):
    _, recording = templated_case
    anchors = recording.taps["sampler.coordinates"][0, recording.features["anchor_atom"]]
    distances = np.linalg.norm(anchors[:, None] - anchors, axis=-1)
    assert np.count_nonzero(np.histogram(distances, np.linspace(3.25, 50.75, 39))[0]) > 20
    assert recording.outputs["has_clash"].tolist() == [0, 1]
    assert 0 < recording.outputs["disorder"].min() < 1


@pytest.mark.parametrize("gate", ["stage", "score", "float_feature", "trajectory"])
def test_nan_never_passes(gate):
    expected = {"x": np.ones((1, 2, 3), np.float32)}
    actual = {"x": expected["x"].copy()}
    actual["x"][0, 1, 2] = math.nan
    assert failing(measure([Check("any", "x", gate, expected)], actual, {}), "fp32") == {"any"}


def test_relative_l2_agrees_with_numpy_across_pieces():
    actual, expected = np.random.default_rng(0).normal(size=(2, 700, 1000))
    wanted = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    assert metrics.relative_l2(actual, expected) == pytest.approx(wanted)
