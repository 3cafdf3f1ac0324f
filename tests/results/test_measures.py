import biotite.structure as struc
import numpy as np
import pytest
from biotite.structure import info
from safetensors.numpy import load_file

from foldline.families.openfold3 import features

HELIX = "AEELLKKAEEWLKRAEELYKRAQEMFHNDSTVICGX"


def disorder_by_biotite(structure, settings):
    exposed = []
    for chain in struc.chain_iter(structure):
        areas = struc.apply_residue_wise(chain, struc.sasa(chain), np.sum)
        largest = [settings["max_areas"].get(code, 113) for code in struc.get_residues(chain)[1]]
        shares = np.pad(np.minimum(areas / largest, 1), 12, mode="reflect")
        means = np.lib.stride_tricks.sliding_window_view(shares, 25).mean(axis=1)
        exposed += list(means > settings["threshold"])
    return np.mean(exposed)


@pytest.fixture
def assert_areas_match(write_job, out):
    def check(structure):
        names = zip(structure.res_name, structure.atom_name, strict=True)
        radii = np.array([info.vdw_radius_protor(*name) + 1.4 for name in names], np.float32)
        write_job(structure, radii=radii)
        difference = load_file(out / "areas.safetensors")["areas"] - struc.sasa(structure)
        # Rounding may move a point that lies on a neighbour's very edge.
        points = np.abs(difference) / (4 * np.pi * radii**2 / 1000)
        assert points.max() < 1.01
        assert (points > 0.5).mean() < 0.02

    return check


@pytest.mark.parametrize("scale", [1, 3, 0.1, 0], ids=["helix", "apart", "crowded", "one point"])
def test_areas_agree_with_biotite(assert_areas_match, peptide, scale):
    structure = peptide(HELIX)
    structure.coord *= scale
    assert_areas_match(structure)


@pytest.mark.parametrize("threshold", [0.581, 0.62, 0.66, 0.85])
def test_disorder_takes_each_chain_alone_and_reflects_short_ones(write_job, peptide, threshold):
    structure = (
        peptide(HELIX * 2)
        + peptide("GSKEW" * 3, "B", (6, 0, 0), phi=-120, psi=130)
        + peptide("AWG", "C", (0, 6, 0))
        + peptide("G", "D", (0, 0, 6))
    )
    tables = features.tables()
    settings = tables["measures"]["disorder"]
    settings["threshold"] = threshold
    [row] = write_job(structure, tables=tables)
    assert 0 < row["disorder"] < 1
    assert row["disorder"] == pytest.approx(disorder_by_biotite(structure, settings))


@pytest.mark.parametrize("spread", [1e3, 1e9, 1e37])
def test_scattered_atoms_are_all_exposed(write_job, peptide, spread):
    structure = peptide(HELIX) + peptide(HELIX, "B")
    structure.coord = np.random.default_rng(0).normal(0, spread, structure.coord.shape)
    [row] = write_job(structure)
    assert (row["disorder"], row["has_clash"], row["valid"]) == (1, 0, False)


@pytest.mark.parametrize(
    ("residues", "pairs", "distance", "expected"),
    [(60, 100, 1.09, 0), (60, 101, 1.09, 1), (60, 240, 1.11, 0), (5, 10, 1, 0), (5, 11, 1, 1)],
)
def test_clash_counts_close_pairs_of_two_chains(
    write_job, peptide, residues, pairs, distance, expected
):
    structure = peptide("G" * 60) + peptide("G" * residues, "B")
    structure.coord[:] = np.arange(len(structure))[:, None] * [3, -3, 0.1]
    structure.coord[240 : 240 + pairs] = structure.coord[:pairs] + np.array([0, 0, distance])
    assert write_job(structure)[0]["has_clash"] == expected


def test_samples_are_ranked_by_the_weighted_sum(write_job, outputs_for, peptide):
    structure = peptide(HELIX) + peptide(HELIX, "B", (40, 0, 0))
    outputs = outputs_for(structure, samples=4)
    outputs["ptm"][:], outputs["iptm"][:] = 0.5, [0.9, 0.2, 0.7, 0.2]
    outputs["coordinates"][0] = 0
    rows = write_job(structure, outputs)
    assert [(row["rank"], row["sample"]) for row in rows] == [(1, 2), (2, 1), (3, 3), (4, 0)]
    for row in rows:
        score = 0.8 * row["iptm"] + 0.1 + 0.5 * row["disorder"] - 100 * row["has_clash"]
        assert row["ranking_score"] == pytest.approx(score)


def test_ranking_may_weigh_the_mean_of_an_array(write_job, peptide):
    [row] = write_job(peptide("GS"), tables=features.tables() | {"ranking": {"plddt": 0.01}})
    assert row["ranking_score"] == pytest.approx(row["plddt"] / 100)


def test_validity(write_job, peptide):
    whole = peptide("AGAAGA") + peptide("AAA", "B", (20, 0, 0))
    broken, clashing = whole.copy(), whole.copy()
    broken.coord[(whole.chain_id == "A") & (whole.res_id > 2)] += 50
    clashing.coord[-1] = whole.coord[4] + 0.1
    expected = [
        (whole, ""),
        (broken, "chain break after A:GLY2"),
        (clashing, "clash between A:ALA1 CB and B:ALA3 CB"),
    ]
    for structure, reasons in expected:
        [row] = write_job(structure)
        assert (row["valid"], row["invalid_reasons"]) == (not reasons, reasons)
