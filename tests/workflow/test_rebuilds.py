"""Things are made again when, and only when, what they depend on changes. All are dry runs."""

import os
import re
import shutil

import pytest

from foldline.workflow import ROOT

TARGETS = ("results/predictions.parquet", "results/openfold3/qual_fp32.parquet")
FOLDING = {"fold", "collect"}
JUDGING = {"compare", "qualify"}
BUILDING = {"build"} | FOLDING | JUDGING


@pytest.fixture(scope="module")
def outdated(workflow):
    workflow.make(*TARGETS)

    def outdated(**changes):
        result = workflow.run(*TARGETS, "--dry-run", **changes)
        assert result.returncode == 0, result.stdout
        return set(re.findall(r"^(?:local)?rule (\w+):", result.stdout, re.MULTILINE))

    return outdated


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"cache": "elsewhere", "fused": False, "bench": {"runs": 2}}, set()),
        ({"seed": 7}, FOLDING),
        ({"max_tokens": 512}, {"export"} | BUILDING),
        ({"cases": "templated"}, {"qualify"}),
        (
            {"qualification": {"cases": {"homodimer": {"seed": 1}}}},
            {"case", "reference"} | JUDGING,
        ),
        (
            {"weights": "synthetic", "cases": "homodimer"},
            {"stand_in", "export", "reference"} | BUILDING,
        ),
    ],
    ids=["irrelevant", "seed", "max_tokens", "cases", "one_case", "weights"],
)
def test_settings(outdated, change, rules):
    assert outdated(**change) == rules


def test_the_runtime_counts_by_its_content(outdated, foldline_run, tmp_path):
    prefix = foldline_run.parents[1]
    for path in (foldline_run, *prefix.glob("lib/libfoldline*.so")):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.parent.name)
    copy = tmp_path / "bin/foldline-run"
    assert outdated(runtime=copy) == set()
    with (tmp_path / "lib/libfoldline.so").open("ab") as file:
        file.write(b"\0")
    assert outdated(runtime=copy) == FOLDING | JUDGING


def test_another_target_rebuilds_but_keeps_the_export(outdated):
    launch = (
        "from foldline.compiler import target; from snakemake.cli import main;"
        "target.describe_target = lambda backend: {'backend': backend, 'compute_capability': 100};"
        "main()"
    )
    assert outdated(python=("-c", launch)) == BUILDING


@pytest.mark.parametrize(
    ("edited", "rules"),
    [
        ("src/foldline/cli.py", set()),
        ("config/tolerances.yaml", {"qualify"}),
        ("src/foldline/compiler/lower.py", {"export"} | BUILDING),
        ("src/foldline/families/openfold3/reference/stages.py", {"reference"} | JUDGING),
        ("envs/openfold3.txt", {"reference_environment", "reference"} | JUDGING),
    ],
)
def test_sources_count_by_their_content(outdated, tmp_path, edited, rules):
    """In a copy of the checkout, where every file is new."""
    for name in ("src", "rules", "config", "envs", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / name, copy_function=shutil.copyfile)
    for name in ("Snakefile", "LICENSE"):
        shutil.copyfile(ROOT / name, tmp_path / name)
    with (tmp_path / edited).open("a") as file:
        file.write("# edited\n")
    same_input = {"manifest": ROOT / "examples/proteins.fasta", "weights": "demo"}
    env = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    assert outdated(root=tmp_path, env=env, **same_input) == rules
