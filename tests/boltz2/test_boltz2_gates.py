"""The gates can fail: faults are planted in the PyTorch model and judged as a bundle is."""

import dataclasses

import numpy as np
import pytest
import torch

from foldline.families.boltz2 import checkpoint, features, qualification
from foldline.families.boltz2.model.scores import _has_frame
from foldline.program import eager
from foldline.qualify.cases import read_job
from foldline.qualify.compare import measure
from foldline.qualify.gates import judge, read_gates
from foldline.workflow import ROOT


@pytest.fixture
def model(stand_in):
    return checkpoint.load(*stand_in)


def measure_model(model, case, names=("first_pass", "stages"), without=()):
    folder, recording = case
    job, options = read_job(folder)
    measurements = []
    for replay in qualification.replays(recording, "fp32"):
        if replay.name in names:
            given = {k: v for k, v in replay.tensors().items() if not k.startswith(without)}
            trace = eager.run(model, features.featurise(job), **options, replay=given)
            # Only the native runtime ranks.
            checks = [check for check in replay.checks if check.tensor != "ranking_score"]
            measurements += measure(checks, trace, recording.drift)
    return measurements


def failing(measurements, precision="fp32"):
    gates = read_gates(ROOT / "config/tolerances.yaml", precision)
    rows = judge(map(dataclasses.asdict, measurements), gates)
    return {row["stage"] for row in rows if not row["passed"]}


def drop_a_block(model):
    del model.trunk.blocks[1]


def transpose_a_bias(model):
    for block in model.trunk.msa.blocks:
        block.pair.ending.transposed_bias = False


def unmask_the_padding(model):
    for block in model.confidence.blocks:
        block.pair.outgoing.register_forward_pre_hook(lambda _, x: (x[0], torch.ones_like(x[1])))


def test_the_sound_model_passes(model, conditioned_case):
    names = ("first_pass", "stages", "trajectory")
    assert failing(measure_model(model, conditioned_case, names)) == set()


@pytest.mark.parametrize(
    ("fault", "stages"),
    [
        (drop_a_block, {"pairformer", "trunk"}),
        (transpose_a_bias, {"msa", "trunk"}),
        (unmask_the_padding, {"confidence"}),
    ],
)
def test_a_fault_trips_the_gates_of_its_own_stages(model, conditioned_case, fault, stages):
    fault(model)
    measurements = measure_model(model, conditioned_case)
    assert failing(measurements, "fp32") == stages
    assert failing(measurements, "bf16") == stages


def test_a_sampler_that_does_not_align_trips_the_trajectory(model, conditioned_case, monkeypatch):
    monkeypatch.setattr("foldline.families.boltz2.model.sampler.align", lambda x, *_: x)
    assert failing(measure_model(model, conditioned_case, ["trajectory"])) == {"trajectory"}


@pytest.mark.parametrize(
    ("name", "replay", "stage"),
    [
        ("method", "first_pass", "embedder"),
        ("cyclic_period", "first_pass", "embedder"),
        ("bond_type", "first_pass", "embedder"),
        ("contact_kind", "first_pass", "embedder"),
        ("contact_distance", "first_pass", "embedder"),
        ("template_", "first_pass", "templates"),
        ("template_axes", "first_pass", "templates"),
        ("template_group", "first_pass", "templates"),
        ("forced_contact", "stages", "guidance"),
        ("forced_template", "stages", "guidance"),
    ],
)
def test_the_case_needs_each_optional_input(model, conditioned_case, name, replay, stage):
    assert failing(measure_model(model, conditioned_case, [replay], without=name)) == {stage}


def test_the_compact_coordinates_exercise_the_bins_and_the_frames(conditioned_case):
    _, recording = conditioned_case
    x, job = recording.taps["sampler.coordinates"], recording.features
    anchors = x[0, job["anchor_atom"]]
    distances = np.linalg.norm(anchors[:, None] - anchors, axis=-1)
    assert np.count_nonzero(np.histogram(distances, np.linspace(2, 22, 63))[0]) > 55
    tokens = torch.tensor(job["token_type"]), torch.tensor(job["first_atom"])
    framed = [_has_frame(torch.tensor(sample), *tokens).mean() for sample in x]
    assert 0 < framed[1] < 0.5 < framed[0] < 1
