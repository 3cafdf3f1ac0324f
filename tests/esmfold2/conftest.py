import pytest

from foldline.families.esmfold2 import checkpoint
from foldline.qualify.recording import Recording


@pytest.fixture(scope="session")
def demo_folder(workflow):
    return workflow.make("results/esmfold2/weights/demo/checkpoint")


@pytest.fixture
def model(demo_folder):
    return checkpoint.load(demo_folder)


@pytest.fixture(scope="session")
def four_chains(workflow):
    """The case's folder, and upstream's run of it."""
    recording = workflow.make("results/esmfold2/reference/recordings/four_chains")
    return workflow.folder / "results/cases/four_chains", Recording(recording)
