"""The PyTorch model against upstream: other checkpoints, planted faults, and padding."""

import dataclasses

import numpy as np
import pytest
import torch

from foldline.families.esmfold2 import checkpoint, features, qualification
from foldline.families.esmfold2.config import DEMO, FULL_SIZE, HIGHEST_SIGMA
from foldline.families.esmfold2.model.sampler import MAX_STEPS, Schedule
from foldline.program import eager
from foldline.program.machine import Axis
from foldline.qualify.cases import read_job
from foldline.qualify.compare import feature_checks, measure
from foldline.qualify.gates import judge, read_gates
from foldline.qualify.recording import Recording
from foldline.workflow import ROOT, reference


def measure_model(model, folder, recording):
    job, options = read_job(folder)
    tensors = features.featurise(job)
    measurements = measure(feature_checks(recording), tensors, {})
    for replay in qualification.replays(recording, "fp32"):
        trace = eager.run(model, tensors, **options, replay=replay.tensors())
        # Only the native runtime ranks.
        checks = [check for check in replay.checks if check.tensor != "ranking_score"]
        measurements += measure(checks, trace, recording.drift)
    return measurements


def failing(measurements, precision):
    gates = read_gates(ROOT / "config/tolerances.yaml", precision)
    rows = judge(map(dataclasses.asdict, measurements), gates)
    return {row["stage"] for row in rows if not row["passed"]}


@pytest.mark.parametrize(
    ("changes", "ported"),
    [
        ({"msa_head_width": 16, "atom_heads": 1, "window": 40, "language_mask_rate": 0.0}, True),
        ({"has_msa": False, "trunk_blocks": 2, "noise_scale": 0.0, "exponent": 8.0}, False),
    ],
    ids=["later_layout", "fast"],
)
def test_other_checkpoints_agree_with_upstream(workflow, four_chains, tmp_path, changes, ported):
    weights, case, out = tmp_path / "weights", four_chains[0], tmp_path / "recording"
    checkpoint.write_seeded(dataclasses.replace(DEMO, **changes), weights, ported=ported)
    environment = workflow.make("results/esmfold2/reference/environment.json")
    reference.record("esmfold2", environment, weights, None, case, "cpu", out)
    measurements = measure_model(checkpoint.load(weights), case, Recording(out))
    assert failing(measurements, "fp32") == set()
    assert ("msa" in {m.stage for m in measurements}) == changes.get("has_msa", True)


def drop_a_block(model):
    del model.trunk.blocks[1]


def transpose_a_bias(model):
    for bias in model.sampler.denoiser.biases:
        bias.project.register_forward_hook(lambda _, __, y: y.transpose(0, 1))


def let_chains_see_each_other(model):
    model.language.tokeniser.register_forward_hook(
        lambda _, __, y: (*y[:2], torch.zeros_like(y[2]), *y[3:])
    )


def unmask_the_columns(model):
    model.trunk.msa.inputs.register_forward_pre_hook(lambda _, x: (x[0], x[1] + 1, *x[2:]))


def unmask_the_padding(model):
    for block in model.confidence.blocks:
        block.outgoing.register_forward_pre_hook(lambda _, x: (x[0], torch.ones_like(x[1])))


@pytest.mark.parametrize(
    ("fault", "stages"),
    [
        (drop_a_block, {"recurrence", "trunk"}),
        (transpose_a_bias, {"denoiser"}),
        (let_chains_see_each_other, {"language"}),
        (unmask_the_columns, {"msa", "trunk"}),
        (unmask_the_padding, {"confidence"}),
    ],
)
def test_a_fault_trips_the_gates_of_its_own_stages(model, four_chains, fault, stages):
    fault(model)
    measurements = [m for m in measure_model(model, *four_chains) if m.stage != "trajectory"]
    assert failing(measurements, "fp32") == stages
    assert set() < failing(measurements, "bf16") <= stages


def test_a_wrong_sampler_trips_only_the_trajectory(model, four_chains):
    model.sampler.schedule.noise_scale = 1.0
    assert failing(measure_model(model, *four_chains), "fp32") == {"trajectory"}


def test_the_case_exercises_masking_and_the_distance_bins(four_chains):
    _, recording = four_chains
    assert np.count_nonzero(recording.taps["features.language_tokens"] == 32) > 3
    assert np.count_nonzero(recording.given["column_mask"] < 0.1) > 3
    anchors = recording.taps["sampler.coordinates"][0, recording.features["anchor_atom"]]
    distances = np.linalg.norm(anchors[:, None] - anchors, axis=-1)
    assert np.count_nonzero(np.histogram(distances, np.linspace(3.25, 50.75, 38))[0]) > 20
    assert recording.outputs["interface_plddt"].min() > 0


def test_padding_does_not_change_a_result(model, four_chains, monkeypatch):
    folder, recording = four_chains
    job, options = read_job(folder)

    def fold():
        return eager.run(model, features.featurise(job), **options, replay=dict(recording.given))

    tight, pad = fold(), eager.EagerMachine.pad
    monkeypatch.setattr(
        eager.EagerMachine,
        "pad",
        lambda m, axis, multiple, **_: Axis(
            axis.true, pad(m, axis, multiple).padded + 2 * multiple
        ),
    )
    for name, value in fold().items():
        np.testing.assert_allclose(value, tight[name], rtol=1e-4, atol=1e-3, err_msg=name)


@pytest.mark.parametrize("exponent", [7.0, 8.0])
def test_the_denoiser_runs_once_for_each_level_that_is_kept(exponent):
    schedule = Schedule(dataclasses.replace(FULL_SIZE, exponent=exponent))
    machine = eager.EagerMachine({}, {}, {}, torch.device("cpu"))
    for steps in range(2, MAX_STEPS + 1):
        roots = np.linspace(160 ** (1 / exponent), 0.0004 ** (1 / exponent), steps)
        kept = np.count_nonzero(16 * roots**exponent <= HIGHEST_SIGMA)
        assert schedule.calls(machine, Axis(steps, steps)).true == kept + 1
