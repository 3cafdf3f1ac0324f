"""The command line, the C API and the installation."""

import json
import shutil
import subprocess
from pathlib import Path

import onnxruntime
import pytest

import foldline
from foldline.bundle import Bundle

GPU_TARGET = {
    "backend": "tensorrt",
    "gpu": "No such GPU",
    "compute_capability": 1,
    "tensorrt": {"flavour": "imaginary", "version": "0.0.0.0"},
}


def test_rows_and_the_terminal_say_where_results_came_from(toy, fold):
    bundle = Bundle(toy.write())
    run = fold(bundle.path, "--samples", "2", "--seed", "010", "--format", "pdb")
    assert run.status == 0
    assert bundle.manifest["weights"]["notice"] in run.stderr
    expected = {
        "status": "ok",
        "weights": "demo",
        "bundle": bundle.digest,
        "version": foldline.__version__,
        "backend": "cpu",
        "seed": 10,
        "steps": 3,
    }
    assert [{key: row[key] for key in expected} for row in run.rows()] == [expected] * 2
    assert all((run.folder / "out" / row["structure"]).suffix == ".pdb" for row in run.rows())


def test_one_job_s_failure_leaves_the_others(toy, fold):
    # 256 bytes for a job of one or two tokens, and more than any address space beyond that.
    excess = ["max", 0, ["+", "tokens", -2]]
    toy.step("zero", view=toy.buffer("f32", ["+", 64, ["*", excess, 1 << 56]]))
    jobs = ">first\nA\n>huge\nACD\n>long\nACDEFGHIKLMNP\n>bad\nA1\n>last\nAC\n"
    run = fold(toy.write(), jobs=jobs)
    rows = {row["job"]: row for row in run.rows()}
    assert run.status == 1
    assert {job for job, row in rows.items() if row["status"] == "ok"} == {"first", "last"}
    assert "out of memory" in rows["huge"]["error"]
    assert rows["long"]["error"] == "tokens is 13, and this bundle takes at most 12"
    assert "in.fasta" in rows["bad"]["error"]
    assert all(rows[job]["error"] in run.stderr for job in ("huge", "long", "bad"))


def test_repeat_writes_timings_and_a_profile_counts_calls(toy, fold):
    run = fold(toy.write(), "--repeat", "2", env={"FOLDLINE_PROFILE": "out/profile.jsonl"})
    timings = run.rows("timings")
    assert len(run.rows()) == 1
    assert [(row["run"], row["tokens"], row["weights"]) for row in timings] == [
        (0, 5, "demo"),
        (1, 5, "demo"),
    ]
    for row in timings:
        assert row["seconds"].keys() == {"toy", "total", "host"}
        assert 0 < row["seconds"]["toy"] < row["seconds"]["total"]
        assert row["peak_mib"] > 0
    zeros = [row for row in run.rows("profile") if row["op"] == "zero"]
    assert [(row["run"], row["stage"], row["calls"]) for row in zeros] == [
        (0, "toy", 7),
        (1, "toy", 7),
    ]


@pytest.mark.parametrize(
    "flags",
    [
        ["--samples", "0"],
        ["--steps", "1.5"],
        ["--seed", "-1"],
        ["--seed", "9" * 20],
        ["--format", "xyz"],
        ["--unknown"],
    ],
)
def test_bad_usage_exits_with_2(toy, fold, flags):
    run = fold(toy.write(), *flags)
    assert run.status == 2
    assert flags[0] in run.stderr


@pytest.mark.parametrize(
    ("manifest", "sections", "env", "reason"),
    [
        ({"target": {"backend": "abacus"}}, {}, {}, "unknown back end 'abacus'"),
        # Either the module is not built, or it is for a real flavour.
        ({"target": GPU_TARGET}, {}, {}, "TENSORRT_ROOT"),
        ({"weights": {}}, {}, {}, "invalid manifest"),
        ({}, {"program.json": b'{"format": 2}'}, {}, "program format 2"),
        ({}, {"graphs/same.onnx": b"not a model"}, {}, "graph 'same'"),
        ({}, {}, {"FOLDLINE_ONNXRUNTIME_LIBRARY": "./absent.so"}, "needs ONNX Runtime"),
        ({}, {}, {"FOLDLINE_THREADS": "many"}, "FOLDLINE_THREADS"),
    ],
)
def test_what_cannot_be_loaded_is_refused(toy, fold, manifest, sections, env, reason):
    text = "same (int32[n] a) => (int32[n] b) { b = Identity(a) }"
    toy.run_graph(text, {"a": toy.token_type}, {"b": toy.buffer("i32", "tokens")})
    toy.sections |= sections
    run = fold(toy.write(**manifest), env=env)
    assert run.status == 2
    assert reason in run.stderr
    assert not (run.folder / "out").exists()


def test_the_installation_can_be_moved(toy, fold, prefix, tmp_path):
    moved = tmp_path / "moved [here]"
    for name in ("bin/foldline-run", "lib/libfoldline.so"):
        (moved / name).parent.mkdir(parents=True)
        shutil.copy(prefix / name, moved / name)
    (moved / "lib/python3.12/site-packages").mkdir(parents=True)
    (moved / "lib/python3.12/site-packages/onnxruntime").symlink_to(onnxruntime.__path__[0])

    run = fold(toy.write(), root=moved, env={"LD_DEBUG": "files"})
    assert run.status == 0
    loaded = [line for line in run.stderr.splitlines() if "calling init:" in line]
    for library in ("libfoldline", "libonnxruntime.so"):
        assert any(library in line and str(moved) in line for line in loaded)
    names = [Path(line.split("calling init:")[1]).name for line in loaded]
    assert not [name for name in names if "python" in name or "torch" in name]


def test_the_c_api_works_from_c(toy, prefix, tmp_path):
    program, source = tmp_path / "client", Path(__file__).parent / "data/client.c"
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include"]
    link = [f"-L{prefix}/lib", "-lfoldline"]
    subprocess.run(["cc", *flags, source, *link, "-o", program], check=True)
    (tmp_path / "in.fasta").write_text(">good\nACD\n>bad\nA1\n")

    command = [program, toy.write(), "in.fasta", "out"]
    subprocess.run(command, cwd=tmp_path, env={"LD_LIBRARY_PATH": f"{prefix}/lib"}, check=True)
    rows = map(json.loads, (tmp_path / "out/predictions.jsonl").read_text().splitlines())
    assert sorted(row["status"] for row in rows) == ["failed", "ok", "ok"]
