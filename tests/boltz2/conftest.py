from pathlib import Path

import pytest

from foldline.families.boltz2 import checkpoint
from foldline.qualify.recording import Recording
from foldline.workflow.environment import interpreter


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """A demo checkpoint and its config.json."""
    folder = tmp_path_factory.mktemp("boltz2")
    files = folder / "checkpoint.pt", folder / "config.json"
    checkpoint.write_stand_in("demo", *files)
    return files


@pytest.fixture(scope="session")
def boltz_python(workflow):
    """An interpreter with upstream Boltz and OmegaConf."""
    return Path(interpreter(workflow.make("results/boltz2/reference/environment.json")))


@pytest.fixture(scope="session")
def conditioned_case(workflow):
    """The folder of a small case with every optional input, and upstream's run of it."""
    recording = workflow.make("results/boltz2/reference/recordings/boltz2_conditioned")
    return workflow.folder / "results/cases/boltz2_conditioned", Recording(recording)
