"""Qualification, the benchmark and a fold from FASTA, through the native runtime."""

import subprocess

import gemmi
import pytest

from foldline.report import tables
from foldline.workflow.files import read_json_lines

STAGES = {"features", "embedder", "msa", "pairformer", "trunk", "denoiser", "confidence", "scores"}
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_gate_passes(workflow, precision):
    table, metadata = tables.read(workflow.make(f"results/boltz2/qual_{precision}.parquet"))
    rows = table.to_pylist()
    assert all(row["passed"] and row["value"] <= row["tolerance"] for row in rows)
    stages = STAGES | ({"trajectory"} if precision == "fp32" else set())
    expected = {
        "peptide": stages,
        "boltz2_complex": stages,
        "boltz2_conditioned": stages | {"templates", "guidance"},
    }
    assert {(row["case"], row["stage"]) for row in rows} == {
        (case, stage) for case, stages in expected.items() for stage in stages
    }
    assert metadata["stack"]["reference"]["boltz"] == "2.2.1"


def test_the_runtime_folds_from_fasta_alone(workflow, foldline_run, tmp_path):
    bundle = workflow.make("results/boltz2/model_bf16.bundle")
    (tmp_path / "in.fasta").write_text(f">ubiquitin\n{UBIQUITIN}\n>pair\nMKWV:GSX\n>one\nG\n")
    out = tmp_path / "out"
    command = [foldline_run, "--bundle", bundle, "--input", tmp_path / "in.fasta", "--out", out]
    subprocess.run([*command, "--samples=2", "--steps=4", "--recycles=0"], check=True, env={})
    rows = read_json_lines(out / "predictions.jsonl")
    assert {(row["job"], row["rank"], row["status"]) for row in rows} == {
        (job, rank, "ok") for job in ("ubiquitin", "pair", "one") for rank in (1, 2)
    }
    best = {row["job"]: row for row in rows if row["rank"] == 1}
    chain = gemmi.read_structure(str(out / best["ubiquitin"]["structure"]))[0][0]
    assert gemmi.one_letter_code([residue.name for residue in chain]) == UBIQUITIN
    # One token's pLDDT is also the mean over its atoms, and one chain ranks by pTM.
    one = best["one"]
    assert one["ranking_score"] == pytest.approx(0.008 * one["plddt"] + 0.2 * one["ptm"], abs=1e-5)


def test_the_benchmark_times_both_on_the_same_work(workflow):
    work = {"msa_rows": 8, "steps": 3, "recycles": 1}
    bench = {"tokens": [20], "runs": 1, "by_model": {"boltz2": work}}
    path = workflow.make("results/boltz2/bench_bf16.parquet", bench=bench)
    rows = tables.read(path)[0].to_pylist()
    assert all(work.items() <= row.items() and row["seconds"] > 0 for row in rows)
    assert {(row["implementation"], row["stage"]) for row in rows} >= {
        (implementation, stage)
        for implementation in ("foldline", "eager")
        for stage in ("embedder", "trunk", "sampler", "confidence", "total")
    }
