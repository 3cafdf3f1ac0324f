import json
from pathlib import Path

import biotite.structure as struc
import gemmi
import numpy as np
import pytest
from biotite.structure.io import load_structure
from safetensors import safe_open

# Written when format 1 was released. Later versions may add keys, and must keep these.
FORMAT_1 = Path(__file__).parent / "data/format1.json"


@pytest.fixture
def trimer(peptide):
    return peptide("MKGX") + peptide("WS", "B", (20, 0, 0)) + peptide("MKGX", "C", (0, 20, 0))


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def keys_and_types(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, type(value))}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return set().union(*(keys_and_types(item, (*path, key)) for key, item in items))


@pytest.mark.parametrize("format", ["cif", "pdb"])
def test_structures_open_in_biotite_and_gemmi(write_job, outputs_for, trimer, out, format):
    outputs = outputs_for(trimer, samples=3)
    outputs["coordinates"] += np.arange(3)[:, None, None]
    for row in write_job(trimer, outputs, format=format):
        assert row["structure"] == f"job/job_rank{row['rank']}.{format}"
        read = load_structure(out / row["structure"], extra_fields=["b_factor"])
        for field in ("chain_id", "res_id", "res_name", "atom_name", "element"):
            assert np.array_equal(getattr(read, field), getattr(trimer, field))
        assert np.abs(read.coord - outputs["coordinates"][row["sample"]]).max() < 0.00051
        assert np.abs(read.b_factor - outputs["plddt"][row["sample"]]).max() < 0.0051

        structure = gemmi.read_structure(str(out / row["structure"]))
        structure.setup_entities()
        assert structure[0].count_atom_sites() == len(trimer)
        assert [(len(e.subchains), e.full_sequence) for e in structure.entities] == [
            (2, ["MET", "LYS", "GLY", "UNK"]),
            (1, ["TRP", "SER"]),
        ]


def test_modelcif_holds_plddt_and_provenance(write_job, outputs_for, trimer, out, provenance):
    outputs = outputs_for(trimer)
    [row] = write_job(trimer, outputs, name="loop_")
    block = gemmi.cif.read(str(out / row["structure"])).sole_block()
    category = block.get_mmcif_category
    assert category("_entry")["id"] == ["loop_"]
    assert category("_struct")["pdbx_model_details"] == [provenance["notice"]]
    parameters = category("_ma_software_parameter")
    written = dict(zip(parameters["name"], parameters["value"], strict=True))
    assert written.items() >= {key: str(value) for key, value in provenance.items()}.items()

    plddt = outputs["plddt"][0]
    local = category("_ma_qa_metric_local")
    assert "".join(local["label_asym_id"]) == "AAAABBCCCC"
    by_residue = struc.apply_residue_wise(trimer, plddt, np.mean)
    assert list(map(float, local["metric_value"])) == pytest.approx(by_residue, abs=0.0051)
    [overall] = category("_ma_qa_metric_global")["metric_value"]
    assert float(overall) == pytest.approx(plddt.mean(), abs=0.0051)


def test_pdb_remarks_hold_the_provenance(write_job, trimer, out, provenance):
    [row] = write_job(trimer, format="pdb")
    lines = (out / row["structure"]).read_text().splitlines()
    assert {len(line) for line in lines} == {80}
    remarks = " ".join(line[11:].strip() for line in lines if line.startswith("REMARK"))
    assert provenance.pop("notice") in remarks
    for key, value in provenance.items():
        assert f"{key}: {value}" in remarks


@pytest.mark.parametrize(
    ("chain_id", "x", "words"),
    [("AA", 0, "chain id AA"), ("A", -999.9998, "coordinates"), ("A", 1e4, "coordinates")],
)
def test_pdb_refuses_what_only_mmcif_can_hold(write_job, peptide, out, chain_id, x, words):
    structure = peptide("GS", chain_id)
    structure.coord[0, 0] = x
    [row] = write_job(structure, format="pdb")
    assert row["status"] == "failed"
    assert words in row["error"]
    assert listing(out) == ["predictions.jsonl"]
    assert write_job(structure)[0]["status"] == "ok"


def test_confidences_and_arrays_follow_the_rank(write_job, outputs_for, trimer, out, provenance):
    outputs = outputs_for(trimer, samples=3)
    for row in write_job(trimer, outputs):
        sample = {name: value[row["sample"]] for name, value in outputs.items()}
        confidences = json.loads((out / row["confidences"]).read_text())
        for name in ("ptm", "iptm", "gpde", "plddt"):
            assert confidences[name] == row[name] == pytest.approx(sample[name].mean())
        assert confidences["chain_ptm"]["B"] == pytest.approx(sample["chain_ptm"][1])
        pair = confidences["chain_pair_iptm"]["B"]["C"]
        assert pair == pytest.approx(sample["chain_pair_iptm"][1, 2])
        chain_plddt = sample["plddt"][trimer.chain_id == "C"].mean()
        assert confidences["chain_plddt"]["C"] == pytest.approx(chain_plddt)
        assert row.items() >= confidences["provenance"].items() >= provenance.items()

        with safe_open(out / row["arrays"], "numpy") as arrays:
            header = json.loads(arrays.metadata()["foldline"])
            assert header["provenance"] == confidences["provenance"]
            for name in ("coordinates", "plddt", "pae", "pde", "resolved"):
                assert np.array_equal(arrays.get_tensor(name), sample[name])


def test_results_keep_the_keys_of_format_1(write_job, peptide, out):
    [row] = write_job(peptide("GA") + peptide("S", "B", (20, 0, 0)))
    with safe_open(out / row["arrays"], "numpy") as file:
        arrays = {name: list(file.get_tensor(name).shape) for name in file.keys()}  # noqa: SIM118
    confidences = json.loads((out / row["confidences"]).read_text())
    written = {"row": row, "confidences": confidences, "arrays": arrays}
    assert keys_and_types(written) >= keys_and_types(json.loads(FORMAT_1.read_text()))


def test_pae_stays_an_array_when_each_chain_is_one_token(write_job, peptide, out):
    [row] = write_job(peptide("G") + peptide("A", "B", (20, 0, 0)))
    with safe_open(out / row["arrays"], "numpy") as arrays:
        assert arrays.get_tensor("pae").shape == (2, 2)


def test_rows_say_which_chains_had_no_alignment(write_job, peptide, tmp_path):
    msa = tmp_path / "a.a3m"
    msa.write_text(">query\nGS\n>one\nGA\n>two\nAS\n")
    [row] = write_job(peptide("GS"), msas={"A": msa})
    assert (row["msa_depth"], row["msa_note"]) == (3, "")
    [row] = write_job(peptide("GS") + peptide("W", "B"), msas={"A": msa})
    assert (row["msa_depth"], row["msa_note"]) == (3, "single sequence: no alignment for chain B")


def test_a_rerun_leaves_nothing_of_earlier_runs(write_job, outputs_for, trimer, out):
    write_job(trimer, outputs_for(trimer, samples=3), format="pdb")
    (out / ".job.partial").mkdir()
    (out / ".job.partial/job_rank9.cif").write_text("left by a killed run")
    write_job(trimer)
    files = [f"job/job_rank1.{suffix}" for suffix in ("cif", "json", "safetensors")]
    assert listing(out) == ["job", *files, "predictions.jsonl"]


@pytest.mark.parametrize("name", ["coordinates", "pae", "gpde"])
def test_an_output_that_is_not_finite_fails_the_job(write_job, outputs_for, trimer, out, name):
    [good] = write_job(trimer)
    outputs = outputs_for(trimer, samples=2)
    outputs[name].flat[-1] = np.nan
    [row] = write_job(trimer, outputs)
    assert (row["job"], row["status"], row["structure"]) == ("job", "failed", None)
    assert f"{name} is not finite" in row["error"]
    assert row["weights"] == good["weights"]
    assert listing(out) == ["predictions.jsonl"]


def test_a_misshapen_output_fails_the_job(write_job, outputs_for, trimer):
    [row] = write_job(trimer, outputs_for(trimer) | {"plddt": np.zeros((1, 3), np.float32)})
    assert "no plddt" in row["error"]


def test_a_folder_of_the_user_is_never_replaced(write_job, trimer, out):
    (out / "data").mkdir(parents=True)
    (out / "data/notes.txt").write_text("mine")
    [row] = write_job(trimer, name="data")
    assert "holds no results of this job" in row["error"]
    assert listing(out) == ["data", "data/notes.txt", "predictions.jsonl"]
