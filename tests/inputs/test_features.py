"""OpenFold3's features, on cases small enough to work out from upstream's rules."""

import subprocess
import sys

import numpy as np
import pytest

from foldline.families.openfold3.features import featurise, tables
from foldline.inputs import Chain, Job
from foldline.inputs.assemble import assemble

ALA, ARG, GLY, UNK, GAP = 0, 1, 7, 20, 31


def job_of(*sequences, msa=None):
    """The alignment is the first chain's."""
    chains = [
        Chain(id=id, sequence=sequence, msa=msa if sequence == sequences[0] else None)
        for id, sequence in zip("ABC", sequences, strict=False)
    ]
    return Job(name="job", chains=chains)


def test_entities_are_numbered_in_sorted_order_and_copies_in_input_order():
    tensors = featurise(job_of("GR", "A", "GR"))
    assert tensors["chain_index"].tolist() == [0, 0, 1, 2, 2]
    assert tensors["entity_index"].tolist() == [2, 2, 1, 2, 2]
    assert tensors["copy_index"].tolist() == [1, 1, 1, 2, 2]
    assert tensors["residue_index"].tolist() == [1, 2, 1, 1, 2]


def test_atoms():
    tensors = featurise(job_of("GKX"))
    names = [bytes((row + 32).tolist()).decode().strip() for row in tensors["atom_name"]]
    assert " ".join(names) == "N CA C O N CA C O CB CG CD CE NZ N CA C O CB CG"
    assert tensors["anchor_atom"].tolist() == [1, 8, 17]
    assert np.flatnonzero(tensors["atom_charge"]).tolist() == [names.index("NZ")]
    assert tensors["atom_element"][:4].tolist() == [7, 6, 6, 8]


def test_conformers_are_centred_l_amino_acids():
    for code, residue in tables()["residues"].items():
        atoms = {atom["name"]: np.array(atom["position"]) for atom in residue["atoms"]}
        assert np.abs(np.mean(list(atoms.values()), axis=0)).max() < 1e-5
        if code != "GLY":
            volume = np.linalg.det([atoms[name] - atoms["CA"] for name in ("N", "C", "CB")])
            assert 2 < volume < 3, code


def test_a_chain_without_an_alignment_gets_its_sequence_twice():
    tensors = featurise(job_of("AX"))
    assert tensors["msa"].tolist() == [[ALA, UNK]] * 2
    assert np.array_equal(tensors["profile"], np.eye(32)[[ALA, UNK]])


def test_rows_are_deduplicated_by_letters_and_padded_with_gaps(write):
    rows = ["AR", "AwwR", "kkk-R", "-R", "BR", "ZR"]
    msa = write("a.a3m", "".join(f">row\n{row}\n" for row in rows))
    tensors = featurise(job_of("AR", "G", msa=msa))
    assert tensors["msa"].T.tolist() == [
        [ALA, ALA, GAP, UNK, UNK],
        [ARG] * 5,
        [GLY, GLY, GAP, GAP, GAP],
    ]
    assert tensors["deletion_mean"].tolist() == [0.75, 0, 0]
    assert tensors["profile"][0, [ALA, GAP, UNK]].tolist() == [0.25, 0.25, 0.5]
    assert tensors["profile"][2, GLY] == 1


@pytest.mark.parametrize(
    ("rules", "column", "share_of_arg"),
    [
        ({"file_rows": 3}, [ALA, ALA, ARG], 1 / 2),
        ({"max_rows": 2}, [ALA, ALA], 1 / 3),
        ({"deduplicate": False, "repeat_query": False}, [ALA, ALA, ARG, GLY], 1 / 4),
    ],
)
def test_both_assemblers_follow_the_tables(write, read_natively, rules, column, share_of_arg):
    changed = tables()
    changed["msa"] |= rules
    changed["numbering"] = {"sort_entities": False, "first_entity": 0, "first_copy": 0}
    msa = write("a.a3m", ">q\nAW\n>same\nAW\n>r\nRW\n>g\nGW\n")
    jobs, _ = read_natively([write("in.fasta", ">job\nAW:A\n")], [msa], changed)
    for tensors in (assemble(job_of("AW", "A", msa=msa), changed).tensors, jobs["job"][1]):
        assert tensors["msa"][:, 0].tolist() == column
        assert tensors["profile"][0, ARG] == np.float32(share_of_arg)
        assert tensors["entity_index"].tolist() == [0, 0, 1]
        assert not tensors["copy_index"].any()


def test_an_alignment_of_another_sequence_is_refused(write):
    with pytest.raises(ValueError, match=r"a\.a3m: its query is not the sequence of chain A"):
        featurise(job_of("AR", msa=write("a.a3m", ">q\nAG\n")))


def test_preparing_needs_no_pytorch():
    code = (
        "import sys, foldline.inputs.prepared, foldline.families.openfold3.features as features;"
        "features.tables(); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
