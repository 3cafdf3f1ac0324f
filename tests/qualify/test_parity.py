"""The whole qualification and benchmark, through the native runtime on demo weights."""

import shutil

import pytest
import yaml

from foldline.bundle import Bundle
from foldline.report import tables
from foldline.workflow import ROOT

STAGES = {"features", "embedder", "templates", "msa", "pairformer", "trunk", "denoiser"}
STAGES |= {"confidence", "scores"}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_gate_passes(workflow, precision):
    path = workflow.make(f"results/openfold3/qual_{precision}.parquet")
    table, metadata = tables.read(path)
    rows = table.to_pylist()
    assert all(row["passed"] and row["value"] <= row["tolerance"] for row in rows)
    stages = STAGES | ({"trajectory"} if precision == "fp32" else set())
    cases = ("ubiquitin", "barnase_barstar_brief", "homodimer", "templated")
    assert {(row["case"], row["stage"]) for row in rows} == {(c, s) for c in cases for s in stages}
    digest = Bundle(path.with_name(f"model_{precision}.bundle")).digest
    assert {(row["weights"], row["backend"], row["bundle"]) for row in rows} == {
        ("demo", "cpu", digest)
    }
    assert ("nothing about a GPU" in str(rows[0]["note"])) == (precision == "bf16")
    assert metadata["stack"]["reference"]["openfold3"] == "0.5.0"


def test_a_failed_gate_fails_every_time_and_leaves_its_table(workflow, new_workflow, tmp_path):
    target = "results/openfold3/qual_fp32.parquet"
    workflow.make(target)
    shutil.copytree(workflow.folder, new_workflow.folder, symlinks=True, dirs_exist_ok=True)
    gates = yaml.safe_load((ROOT / "config/tolerances.yaml").read_text())
    strict = [gate | {"max": 0} if gate["gate"] == "trajectory" else gate for gate in gates]
    (tmp_path / "strict.yaml").write_text(yaml.safe_dump(strict))

    for _ in range(2):
        result = new_workflow.run(target, tolerances=tmp_path / "strict.yaml")
        assert result.returncode == 1, result.stdout
        rows = tables.read(new_workflow.folder / target)[0].to_pylist()
        assert {row["stage"] for row in rows if not row["passed"]} == {"trajectory"}
    assert all(tables.read(new_workflow.make(target))[0]["passed"].to_pylist())


def test_the_benchmark_times_both_on_the_same_work(workflow):
    work = {"msa_rows": 8, "samples": 1, "steps": 3, "recycles": 1}
    # OpenFold3 repeats the query in a row of its own.
    bench = work | {"msa_rows": 7, "tokens": [12, 20], "runs": 2}
    path = workflow.make("results/openfold3/bench_bf16.parquet", bench=bench)
    rows = tables.read(path)[0].to_pylist()
    assert all(work.items() <= row.items() and row["seconds"] > 0 for row in rows)
    assert {(row["implementation"], row["tokens"], row["stage"], row["runs"]) for row in rows} >= {
        (implementation, tokens, stage, runs)
        for implementation, runs in (("foldline", 2), ("eager", 1))
        for tokens in (12, 20)
        for stage in ("embedder", "trunk", "sampler", "confidence", "total")
    }
    digest = Bundle(path.with_name("model_bf16.bundle")).digest
    assert {row["bundle"] for row in rows if row["implementation"] == "foldline"} == {digest}
