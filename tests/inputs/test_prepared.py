import json
import random
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from foldline.inputs import Chain, Job
from foldline.inputs.prepared import read_prepared, write_prepared

# Written when format 1 was released. Never regenerate it: later versions must still read it.
FORMAT_1 = Path(__file__).parent / "data/format1.job"


def changed_copy(path, metadata_changes=(), **tensor_changes):
    """A change is a new tensor, None to drop one, or (index, value)."""
    metadata, tensors = read_prepared(FORMAT_1)
    for name, change in tensor_changes.items():
        if change is None:
            del tensors[name]
        elif isinstance(change, tuple):
            tensors[name].flat[change[0]] = change[1]
        else:
            tensors[name] = change
    save_file(tensors, path, {"foldline": json.dumps(metadata | dict(metadata_changes))})
    return path


def test_both_readers_read_format_1(read_natively):
    jobs, errors = read_natively([FORMAT_1])
    assert not errors
    for metadata, tensors in (jobs["tiny"], read_prepared(FORMAT_1)):
        chains = [(c["id"], c["residues"], c["msa_depth"]) for c in metadata["chains"]]
        assert chains == [("A", ["GLY", "ALA"], 2), ("B", ["SER"], 1)]
        assert tensors["msa"].tolist() == [[7, 0, 15], [7, 0, 15], [31, 19, 31]]
        assert tensors["atom_position"].shape == (15, 3)


def test_a_new_job_equals_the_stored_one(write, tmp_path):
    msa = write("a.a3m", ">query\nGA\n>hit\n-kV\n")
    job = Job(
        name="tiny", chains=[Chain(id="A", sequence="GA", msa=msa), Chain(id="B", sequence="S")]
    )
    write_prepared(tmp_path / "tiny.job", job, "openfold3")
    np.testing.assert_equal(read_prepared(tmp_path / "tiny.job"), read_prepared(FORMAT_1))


def test_python_refuses_other_files(write, tmp_path):
    with pytest.raises(ValueError, match="has format 2"):
        read_prepared(changed_copy(tmp_path / "new.job", {"format": 2}))
    with pytest.raises(ValueError, match="not a prepared job"):
        read_prepared(write("text.job", ">a\nGS\n"))


def test_optional_tensors_pass(read_natively, tmp_path):
    path = changed_copy(tmp_path / "a.job", token_bonds=np.array([[0, 2]]))
    jobs, _ = read_natively([path])
    assert jobs["tiny"][1]["token_bonds"].tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("metadata", "tensors", "words"),
    [
        ({"format": 2}, {}, "has format 2"),
        ({"family": "boltz2"}, {}, 'prepared for "boltz2"'),
        ({"name": "../up"}, {}, "not safe"),
        ({"name": "predictions.jsonl"}, {}, "not safe"),
        ({"chains": []}, {}, "chain_tokens has shape [2]"),
        ({}, {"msa": None}, "msa is missing"),
        ({}, {"msa": np.zeros((0, 3), np.int32)}, "msa is missing or empty"),
        ({}, {"msa": np.zeros((3, 4), np.int32)}, "msa has shape [3, 4]"),
        ({}, {"msa": np.zeros((3, 3), np.float32)}, "msa must hold integers"),
        ({}, {"msa": (0, 32)}, "msa holds 32, outside 0 to 31"),
        ({}, {"anchor_atom": (2, 15)}, "anchor_atom holds 15, outside 0 to 14"),
        ({}, {"atom_residue": (0, -1)}, "atom_residue holds -1"),
        ({}, {"token_bonds": np.array([[0, 3]])}, "token_bonds holds 3"),
        ({}, {"atom_position": (7, np.nan)}, "atom_position is not finite"),
        ({}, {"first_atom": (2, 14)}, "first_atom and atom_count disagree"),
        ({}, {"atom_count": (2, 23)}, "atom_count and atom_token disagree"),
        ({}, {"chain_index": (1, 1)}, "chain_tokens and chain_index disagree"),
        ({}, {"residue_index": (1, 5)}, "do not follow the chains"),
        ({}, {"pocket": np.ones(3, np.float32)}, 'no tensor "pocket"'),
    ],
)
def test_a_damaged_job_is_refused_and_the_folder_goes_on(
    read_natively, tmp_path, metadata, tensors, words
):
    bad = changed_copy(tmp_path / "a.job", metadata, **tensors)
    changed_copy(tmp_path / "b.job", {"name": "good"})
    jobs, [error] = read_natively([tmp_path])
    assert list(jobs) == ["good"]
    assert error["file"] == str(bad)
    assert words in error["message"]


def test_two_jobs_with_one_name_are_refused(read_natively, tmp_path):
    jobs, [error] = read_natively([FORMAT_1, changed_copy(tmp_path / "a.job", msa=(0, 1))])
    assert not jobs
    assert "different jobs are named tiny" in error["message"]


def test_cut_or_altered_bytes_never_crash_the_reader(read_natively, write):
    rng = random.Random(3)
    original = FORMAT_1.read_bytes()
    for index in range(300):
        data = bytearray(original.replace(b"tiny", b"j%03d" % index))
        if index < 50:
            del data[rng.randrange(len(data)) :]
        else:
            data[rng.randrange(len(data))] = rng.choice(b'\0\xff"[-0123456789')
        path = write(f"jobs/{index}.job", bytes(data))
    jobs, errors = read_natively([path.parent])
    assert not jobs.keys() & {f"j{index:03d}" for index in range(50)}
    assert len(errors) > 200
    for _, tensors in jobs.values():
        assert 0 <= tensors["anchor_atom"].min() <= tensors["anchor_atom"].max() < 15
