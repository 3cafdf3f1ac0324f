"""Qualification, the benchmark and folding from FASTA, through the native runtime."""

import json
import subprocess

import gemmi
import pytest

from foldline.report import tables

STAGES = {"features", "language", "embedder", "adapter", "msa", "recurrence", "trunk", "denoiser"}
STAGES |= {"confidence", "scores"}
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_gate_passes(workflow, precision):
    table, metadata = tables.read(workflow.make(f"results/esmfold2/qual_{precision}.parquet"))
    rows = table.to_pylist()
    assert all(row["passed"] and row["value"] <= row["tolerance"] for row in rows)
    stages = STAGES | ({"trajectory"} if precision == "fp32" else set())
    cases = ("ubiquitin", "four_chains", "deep_alignment")
    assert {(row["case"], row["stage"]) for row in rows} == {(c, s) for c in cases for s in stages}
    assert metadata["stack"]["reference"]["esm"] == "3.4.1.post1"


def test_the_benchmark_times_both_on_the_same_work(workflow):
    work = {"steps": 3, "recycles": 1}
    bench = {"tokens": [12], "runs": 1, "by_model": {"esmfold2": work}}
    rows = tables.read(workflow.make("results/esmfold2/bench_bf16.parquet", bench=bench))[0]
    rows = rows.to_pylist()
    assert all((work | {"msa_rows": 1}).items() <= row.items() for row in rows)
    assert {(row["implementation"], row["stage"]) for row in rows if row["seconds"] > 0} >= {
        (implementation, stage)
        for implementation in ("foldline", "eager")
        for stage in ("language", "embedder", "trunk", "sampler", "confidence", "total")
    }


def test_foldline_run_folds_from_fasta_by_itself(workflow, foldline_run, tmp_path):
    bundle = workflow.make("results/esmfold2/model_bf16.bundle")
    (tmp_path / "in.fasta").write_text(f">ubiquitin\n{UBIQUITIN}\n>pair\nGAXW:MKW\n")

    def fold(out, seed):
        flags = {"bundle": bundle, "input": "in.fasta", "out": out, "cache": "cache", "seed": seed}
        flags |= {"samples": 2, "steps": 4, "recycles": 1}
        command = [foldline_run, *(f"--{name}={value}" for name, value in flags.items())]
        subprocess.run(command, cwd=tmp_path, env={}, check=True)
        return [path.read_text() for path in sorted((tmp_path / out).glob("*/*.cif"))]

    first = fold("first", 1)
    assert first == fold("again", 1) != fold("other", 2)
    atoms = [gemmi.read_structure_string(text)[0].count_atom_sites() for text in first]
    assert atoms == [4 + 5 + 4 + 14 + 8 + 9 + 14] * 2 + [601] * 2
    rows = map(json.loads, (tmp_path / "first/predictions.jsonl").read_text().splitlines())
    assert [row["ranking_score"] == row["ptm"] > 0 for row in rows] == [True] * 4
