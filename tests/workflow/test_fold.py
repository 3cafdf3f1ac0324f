"""The commands, as a user runs them."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import gemmi
import pytest
from safetensors.numpy import load_file

from foldline import cli
from foldline.report import tables

FOLDLINE = Path(sys.executable).with_name("foldline")
QUICK = ["--weights=demo", "--samples=2", "--steps=3", "--recycles=0"]
ODD_FOLDER = "my {runs} $HOME; 'é'"


def rows_of(folder):
    return tables.read(folder / "predictions.parquet")[0].to_pylist()


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder far from the checkout, with a cache of its own."""
    folder = tmp_path_factory.mktemp("desk") / ODD_FOLDER
    folder.mkdir()
    (folder / "cpu.yaml").write_text("backend: cpu\n")
    return folder


def fold(desk, manifest, out, *flags):
    (desk / f"{out}.fasta").write_text(manifest)
    command = [FOLDLINE, "fold", f"{out}.fasta", "--model=openfold3", "--configfile=cpu.yaml"]
    return subprocess.run(
        [*command, f"--out={out}", *QUICK, *flags],
        cwd=desk,
        env=os.environ | {"FOLDLINE_CACHE": str(desk / "cache")},
        capture_output=True,
        text=True,
    )


MIXED = ">one\nMKTAYIAKQR\n>broken\nMKT*AY\n>pair\nGSHMKV:WLDEAG\n>huge\n" + "A" * 2049 + "\n"


@pytest.fixture(scope="module")
def mixed(desk):
    return fold(desk, MIXED, "mixed")


def test_failed_jobs_leave_a_full_table_and_status_1(desk, mixed):
    assert mixed.returncode == 1, mixed.stderr
    rows = rows_of(desk / "mixed")
    assert [(row["job"], row["status"], row["rank"]) for row in rows] == [
        ("broken", "failed", None),
        ("huge", "failed", None),
        ("one", "ok", 1),
        ("one", "ok", 2),
        ("pair", "ok", 1),
        ("pair", "ok", 2),
    ]
    assert "position 4" in rows[0]["error"]
    assert "2048" in rows[1]["error"]
    assert {(row["model"], row["weights"], row["seed"]) for row in rows} == {
        ("openfold3", "demo", 42)
    }
    assert len(gemmi.read_structure(str(desk / "mixed" / rows[4]["structure"]))[0]) == 2
    assert "mean nothing" in mixed.stdout
    with (desk / "mixed/predictions.tsv").open(encoding="utf-8") as file:
        assert [r["job"] for r in csv.DictReader(file, delimiter="\t")] == [r["job"] for r in rows]


def test_asking_again_fails_again(desk, mixed):
    assert fold(desk, MIXED, "mixed").returncode == 1


def test_a_bundle_built_twice_has_the_same_bytes(desk, mixed, demo_bundle):
    (rebuilt,) = (desk / "cache").rglob("*.bundle")
    assert rebuilt.read_bytes() == demo_bundle.read_bytes()


def test_a_result_does_not_depend_on_its_name_or_neighbours(desk, mixed):
    result = fold(desk, ">a_pair\nGSHMKV:WLDEAG\n>new\nMKTAYIAKQW\n>z_one\nMKTAYIAKQR\n", "renamed")
    assert result.returncode == 0, result.stderr
    assert "rule export" not in result.stderr

    def coordinates(out, job):
        return [
            load_file(desk / out / row["arrays"])["coordinates"].tobytes()
            for row in rows_of(desk / out)
            if row["job"] == job
        ]

    assert coordinates("renamed", "z_one") == coordinates("mixed", "one")
    assert coordinates("renamed", "a_pair") == coordinates("mixed", "pair")
    assert len(set(coordinates("mixed", "one"))) == 2


def test_an_edited_alignment_is_folded_again(new_workflow, demo_bundle, tmp_path):
    (tmp_path / "in.fasta").write_text(">one\nMKTAYIAKQR\n")
    (tmp_path / ODD_FOLDER).mkdir()
    config = {"manifest": tmp_path / "in.fasta", "msas": tmp_path / ODD_FOLDER, "weights": "demo"}
    for depth, hits in [(2, ">a\nMRTAYLAKQ-\n"), (3, ">a\nMRTAYLAKQ-\n>b\nMKSAYIakAKER\n")]:
        (tmp_path / ODD_FOLDER / "hits.a3m").write_text(f">query\nMKTAYIAKQR\n{hits}")
        new_workflow.make("all", **config, bundles={"openfold3": demo_bundle})
        assert rows_of(new_workflow.folder / "results")[0]["msa_depth"] == depth


def test_a_manifest_with_no_good_job_builds_nothing(tmp_path):
    (tmp_path / "cpu.yaml").write_text("backend: cpu\n")
    assert fold(tmp_path, ">broken\nMKT*AY\n", "none").returncode == 1
    assert [row["status"] for row in rows_of(tmp_path / "none")] == ["failed"]
    assert not (tmp_path / "cache").exists()


def test_wrong_usage_is_status_2(tmp_path, capsys):
    assert cli.main(["fold", str(tmp_path / "absent"), "--model=openfold3", "--out=x"]) == 2
    assert "absent does not exist" in capsys.readouterr().err


def test_check_lists_jobs_and_errors(tmp_path, capsys):
    (tmp_path / "in.fasta").write_text(">dimer\nMKV:MKV\n>broken\nMK*V\n")
    assert cli.main(["check", str(tmp_path / "in.fasta"), "--model=openfold3", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert [chain["id"] for chain in report["jobs"][0]["chains"]] == ["A", "B"]
    assert [error["record"] for error in report["errors"]] == ["broken"]


def test_planning_preparing_and_folding_load_no_pytorch():
    modules = "foldline.workflow.launch, foldline.workflow.jobs, foldline.qualify.gates"
    script = f"import sys, {modules}, foldline.families.openfold3.features; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
