"""Boltz-2's rules for alignments, in Python and in the native reader."""

import json
import subprocess

import numpy as np
import pytest

from foldline.families.boltz2 import features
from foldline.families.boltz2.config import GAP, MAX_MSA_ROWS
from foldline.inputs import read_manifest
from foldline.inputs.prepared import read_prepared
from foldline.workflow import ROOT

READER = ROOT / "build/native/src/inputs/foldline-dump-jobs"


@pytest.fixture
def featurise(tmp_path):
    """A job's tensors, once the native reader has given the very same."""

    def read(chains, rows):
        fasta, msa, tables = (tmp_path / name for name in ("in.fasta", "a.a3m", "tables.json"))
        fasta.write_text(f">job\n{chains}\n")
        msa.write_text("".join(f">row\n{row}\n" for row in rows))
        tables.write_text(json.dumps(features.tables()))
        command = [READER, tables, tmp_path, fasta, "--msa", msa]
        subprocess.run(command, check=True, capture_output=True)
        (job,) = read_manifest(fasta, [msa]).jobs
        tensors = features.featurise(job)
        np.testing.assert_equal(dict(read_prepared(tmp_path / "job.job")[1]), tensors)
        return tensors

    return read


def test_rows_repeat_when_their_residues_do_whatever_their_columns(featurise):
    msa = featurise("MKWV", ["MKWV", "MK-V", "M-KV", "MKaWV", "MK-wV", "MKAwV"])["msa"]
    # The third repeats the second, the fifth the query, and the sixth the fourth.
    assert msa.tolist() == [[14, 13, 19, 21], [14, 13, GAP, 21], [14, 13, 19, 21]]


def test_the_profile_counts_the_gaps_that_pad_a_shallow_chain(featurise):
    profile = featurise("MKWV:GX", ["MKWV", "AKWV", "CKWV", "DKWV"])["profile"]
    assert profile[4, [GAP, 9]].tolist() == [0.75, 0.25]
    np.testing.assert_allclose(profile.sum(1), 1)


def test_repeats_do_not_count_towards_the_row_limit(featurise):
    letters = str.maketrans("0123456789", "ACDEFGHIKL")
    rows = [f"{number:05}".translate(letters) for number in range(MAX_MSA_ROWS + 50)]
    tensors = featurise("MMMMM", ["MMMMM"] * 100 + rows[: MAX_MSA_ROWS - 1] + ["WWWWW"] + rows)
    assert len(tensors["msa"]) == MAX_MSA_ROWS
    assert not tensors["profile"][:, 19].any()
