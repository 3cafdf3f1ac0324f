import dataclasses
import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from foldline.families.openfold3 import features
from foldline.inputs import read_manifest
from foldline.inputs.prepared import read_prepared, write_prepared

PROGRAM = Path(__file__).parents[2] / "build/native/src/inputs/foldline-dump-jobs"


@pytest.fixture(scope="session")
def read_natively(tmp_path_factory):
    """Returns the native reader's jobs, by name as (metadata, tensors), and its errors."""
    assert PROGRAM.exists(), "run `make setup` first"
    scratch = tmp_path_factory.mktemp("native-reader")
    default_tables = json.dumps(features.tables())

    def read(inputs, msas=(), tables=None):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            out = Path(folder)
            (out / "tables.json").write_text(json.dumps(tables) if tables else default_tables)
            command = [PROGRAM, out / "tables.json", out, *inputs, "--msa", *msas]
            printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            lines = [json.loads(line) for line in printed.splitlines()]
            names = [line["name"] for line in lines if "name" in line]
            assert len(names) == len(set(names))
            jobs = {name: read_prepared(out / f"{name}.job") for name in names}
        return jobs, [line for line in lines if "name" not in line]

    return read


@pytest.fixture(scope="session")
def read_both(read_natively, tmp_path_factory):
    """Returns Python's manifest, having checked that the native reader gives the very same."""
    prepared = tmp_path_factory.mktemp("python-reader") / "prepared.job"

    def read(fasta, msas=()):
        manifest = read_manifest(fasta, msas)
        jobs, errors = read_natively([fasta], msas)
        expected = [dataclasses.asdict(error) for error in manifest.errors]
        assert sorted(errors, key=_error_key) == sorted(expected, key=_error_key)
        assert list(jobs) == [job.name for job in manifest.jobs]
        for job in manifest.jobs:
            write_prepared(prepared, job, "openfold3")
            metadata, tensors = read_prepared(prepared)
            assert jobs[job.name][0] == metadata
            assert _bits(jobs[job.name][1]) == _bits(tensors)
        return manifest

    return read


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


def _error_key(error):
    return error["file"], error["record"], error["message"]


def _bits(tensors):
    return {name: (value.dtype, value.shape, value.tobytes()) for name, value in tensors.items()}
