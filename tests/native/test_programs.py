"""What docs/program.md promises, on the cpu back end."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldline.inputs import Chain, Job
from foldline.inputs.prepared import write_prepared

ADD = "add (float[n] a, float[n] b) => (float[n] sum) { sum = Add(a, b) }"


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("padded", [(2, 3, 4), (3, 3, 4), (2, 5, 4), (2, 3, 6), (4, 4, 5)])
def test_loading_pads_each_axis_and_reading_crops_it(toy, fold, padded):
    values = np.arange(24, dtype=np.int64).reshape(2, 3, 4)
    view = toy.transfer("input", "x", toy.buffer("f32", *padded), values.shape, fill=-7)
    toy.show("whole", view)
    toy.show("cropped", view, values.shape)
    trace = fold(toy.write(), replay={"x": values}).trace()

    expected = np.full(padded, -7)
    expected[:2, :3, :4] = values
    assert_array_equal(trace["whole"][0], expected)
    assert_array_equal(trace["cropped"][0], values)


def test_an_absent_optional_input_is_all_fill(toy, fold):
    toy.sizes.append({"name": "bonds", "source": "job", "default": 2})
    view = toy.transfer("input", "token_bonds", toy.buffer("i32", "bonds"), fill=-1, optional=True)
    toy.show("bonds", view)
    bonds = fold(toy.write()).trace()["bonds"]
    assert bonds.dtype == np.int32
    assert bonds.tolist() == [[-1, -1]]


def test_bf16_rounds_to_nearest_even_and_passes_through_graphs(toy, fold):
    ties = 1 + np.arange(8) / 256
    values = np.concatenate([ties, -ties, np.random.default_rng(0).normal(size=99)])
    values = values.astype(np.float32)
    scale = np.array([3], ml_dtypes.bfloat16)
    x = toy.transfer("input", "x", toy.buffer("bf16", len(values)))
    y = toy.buffer("bf16", len(values))
    text = """scale (bfloat16[1] w, bfloat16[n] x) => (bfloat16[n] y) {
        a = Cast<to = 1>(x)  b = Cast<to = 1>(w)  c = Mul(a, b)  y = Cast<to = 16>(c) }"""
    # The program orders the inputs otherwise, and lists one that the graph has dropped.
    toy.run_graph(text, {"x": x, "unused": x, "w": toy.weight("bf16", scale)}, {"y": y})
    toy.show("rounded", x)
    toy.show("y", y)
    trace = fold(toy.write(), replay={"x": values}).trace()

    rounded = values.astype(ml_dtypes.bfloat16)
    assert_array_equal(trace["rounded"][0], rounded.astype(np.float32))
    assert_array_equal(trace["y"][0], (rounded * scale).astype(np.float32))


@pytest.fixture
def summing(toy):
    """Adds each row of a table to a total, twice over, with a tap after each addition."""
    table = toy.weight("f32", floats([1, 2], [10, 20], [100, 200]))
    total, fresh = toy.buffer("f32", 2), toy.buffer("f32", 2)
    toy.step("zero", view=total)
    start = len(toy.steps)
    row = {**table, "offset": ["*", "t", 2], "shape": [2]}
    toy.run_graph(ADD, {"a": total, "b": row}, {"sum": fresh})
    toy.transfer("tap", "partial", fresh, [1])
    toy.step("copy", **{"from": fresh, "to": total})
    toy.repeat_from(start, "t", "steps")
    toy.repeat_from(start, "p", 2)
    toy.show("total", total)
    return toy.write()


@pytest.mark.parametrize(("steps", "total"), [("1", [2, 4]), ("3", [222, 444])])
def test_loops_carry_state_and_move_views(summing, fold, steps, total):
    assert fold(summing, "--steps", steps).trace()["total"].tolist() == [total]


def test_a_tap_traces_our_value_and_goes_on_with_the_replayed_one(summing, fold):
    trace = fold(summing, replay={"partial/1/0": floats(5000)}).trace()
    assert {name for name in trace if name.startswith("partial")} == {"partial/1/0"}
    assert trace["partial/1/0"].tolist() == [112]
    assert trace["total"].tolist() == [[5110, 220]]  # the tap zeroed its padding
    assert {"coordinates", "ranking_score"} <= trace.keys()


@pytest.mark.parametrize(
    ("replay", "error"),
    [
        ({"partial/2/0": floats(1)}, "no step used the replayed tensor 'partial/2/0'"),
        ({"partial/0/0": floats(1, 2)}, "'partial/0/0' has shape [2], not [1]"),
        ({"noise": floats(1)}, "'noise' has shape [1]"),
        ({"token_type": floats(0.5)}, "input 'token_type': 0.500000 is not a 32-bit integer"),
    ],
)
def test_a_replay_that_does_not_fit_fails_the_job(summing, fold, replay, error):
    run = fold(summing, replay=replay)
    assert run.status == 1
    assert error in run.rows()[0]["error"]


def test_a_replayed_draw_takes_its_place(toy, fold):
    noise = np.random.default_rng(0).normal(size=(1, 4, 3)).astype(np.float32)
    run = fold(toy.write(), jobs=">job\nG\n", replay={"noise": noise})
    assert_array_equal(run.trace()["coordinates"], noise)


def test_a_subset_is_drawn_and_padded(toy, fold):
    draw = {"kind": "subset", "stream_axes": 1, "population": "atoms", "fill": -1}
    toy.show("rows", toy.transfer("draw", "rows", toy.buffer("i32", 2, 32), [2, 30], **draw))
    trace = fold(toy.write()).trace()
    first, second = trace["rows"][0].tolist()
    assert first != second
    assert first[30:] == [-1, -1]
    assert len(set(first[:30]) & set(range(trace["plddt"].size))) == 30


def test_draws_depend_on_seed_and_content_alone(toy, fold, tmp_path):
    bundle = toy.write()
    alone = fold(bundle).trace()["coordinates"][0]
    batch = fold(bundle, "--samples", "3", jobs=">other\nFEDCA\n>renamed\nACDEF\n")
    samples = batch.trace("renamed")["coordinates"]
    job = Job(name="job", chains=[Chain(id="A", sequence="ACDEF")])
    write_prepared(tmp_path / "a.job", job, "openfold3")
    prepared = fold(bundle, jobs=tmp_path / "a.job", env={"FOLDLINE_THREADS": "1"})

    assert_array_equal(samples[0], alone)
    assert_array_equal(prepared.trace()["coordinates"][0], alone)
    reseeded = fold(bundle, "--seed", "43").trace()["coordinates"][0]
    for other in (samples[1], batch.trace("other")["coordinates"][0], reseeded):
        assert not np.any(other == alone)


def test_a_graph_that_fails_is_named(toy, fold):
    two = toy.weight("f32", floats(1, 2))
    toy.run_graph(ADD, {"a": two, "b": two}, {"sum": toy.buffer("f32", 1)})
    run = fold(toy.write())
    assert run.status == 1
    assert run.rows()[0]["error"].startswith("graph 'add': ")


def test_the_trace_survives_outputs_that_are_not_finite(toy, fold):
    toy.show("broken", toy.weight("f32", floats(np.nan)))
    run = fold(toy.write())
    assert "not finite" in run.rows()[0]["error"]
    assert np.isnan(run.trace()["broken"]).all()
