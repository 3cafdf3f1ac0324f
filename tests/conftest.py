"""Bundles and references, made by the workflow itself and shared by every test.

They are kept in build/test-workflow, so a second run makes only what a change has outdated.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from foldline.compiler.target import gpu_present
from foldline.qualify.recording import Recording
from foldline.workflow import ROOT
from foldline.workflow.environment import interpreter
from foldline.workflow.settings import default_runtime

# Triton reads this when a kernel is defined, so it is set before any test imports one.
if not gpu_present():
    os.environ["TRITON_INTERPRET"] = "1"


class Workflow:
    """Snakemake in one folder, on a CPU with demo weights unless told otherwise."""

    def __init__(self, folder: Path):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def run(self, *arguments, root=ROOT, python=("-m", "snakemake"), env=None, **config):
        defaults = {"backend": "cpu", "samples": 2, "steps": 4, "recycles": 0}
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(defaults | config, file, default=str)
            file.flush()
            command = [sys.executable, *python, *arguments, "--cores=all"]
            command += [f"--snakefile={root / 'Snakefile'}", f"--configfile={file.name}"]
            with FileLock(self.folder / "lock"):
                return subprocess.run(
                    command,
                    cwd=self.folder,
                    env=env,
                    text=True,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )

    def make(self, *targets: str, **config) -> Path:
        """The first target's path."""
        result = self.run(*targets, **config)
        assert result.returncode == 0, result.stdout
        return self.folder / targets[0]


@pytest.fixture(scope="session")
def workflow():
    return Workflow(ROOT / "build/test-workflow")


@pytest.fixture
def new_workflow(tmp_path):
    return Workflow(tmp_path / "work")


@pytest.fixture(scope="session")
def foldline_run():
    return default_runtime()


@pytest.fixture(scope="session")
def demo_checkpoint(workflow):
    """OpenFold3's checkpoint and config.json."""
    checkpoint = workflow.make("results/openfold3/weights/demo/checkpoint.pt")
    return checkpoint, checkpoint.with_name("config.json")


@pytest.fixture(scope="session")
def demo_bundle(workflow):
    return workflow.make("results/openfold3/model_fp32.bundle")


@pytest.fixture(scope="session")
def reference_python(workflow):
    """An interpreter with upstream OpenFold3."""
    return Path(interpreter(workflow.make("results/openfold3/reference/environment.json")))


@pytest.fixture(scope="session")
def templated_case(workflow):
    """The folder of a small case with three chains, templates and bonds, and upstream's run."""
    recording = workflow.make("results/openfold3/reference/recordings/templated")
    return workflow.folder / "results/cases/templated", Recording(recording)
