"""Runs the native measures and writers on outputs made here, so no model is needed."""

import json
import subprocess
from pathlib import Path

import biotite.structure as struc
import numpy as np
import pytest
from biotite.structure import info
from safetensors.numpy import save_file

from foldline.chemistry.residues import AMINO_ACIDS
from foldline.families.openfold3 import features
from foldline.inputs import Chain, Job
from foldline.inputs.prepared import write_prepared

PROGRAM = Path(__file__).parents[2] / "build/native/src/results/foldline-write-job"
PROVENANCE = {
    "model": "openfold3",
    "weights": "demo",
    "notice": 'These "demo" weights aren\'t trained, so the coordinates and confidences in this '
    "file mean nothing.",
    "version": "0.1.0",
    "seed": 42,
    "bundle": "0123456789abcdef" * 2,
}
LETTERS = {code: letter for letter, code in AMINO_ACIDS.items()}


@pytest.fixture
def provenance():
    return dict(PROVENANCE)


@pytest.fixture(scope="session")
def peptide():
    """Builds a chain with ideal geometry: a helix unless other torsions are given."""

    def build(sequence, chain_id="A", shift=(0, 0, 0), phi=-57, psi=-47):
        n, ca, c = np.array([[0, 1.46, 0], [0, 0, 0], [1.42, -0.55, 0]])
        residues = []
        for number, letter in enumerate(sequence, 1):
            residue = info.residue(AMINO_ACIDS[letter])
            residue = residue[(residue.element != "H") & (residue.atom_name != "OXT")]
            _, motion = struc.superimpose(np.array([n, ca, c]), residue.coord[:3])
            residue = motion.apply(residue)
            residue.coord[3] = _next_atom(n, ca, c, 1.23, 120.5, psi + 180)
            residue.res_id[:], residue.chain_id[:] = number, chain_id
            residues.append(residue)
            n = _next_atom(n, ca, c, 1.33, 116, psi)
            ca = _next_atom(ca, c, n, 1.46, 122, 180)
            c = _next_atom(c, n, ca, 1.52, 111, phi)
        return struc.translate(struc.concatenate(residues), shift)

    return build


@pytest.fixture(scope="session")
def outputs_for():
    """A program's outputs, with the structure's coordinates and seeded confidences."""

    def make(structure, samples=1):
        rng = np.random.default_rng(0)
        tokens, chains = struc.get_residue_count(structure), struc.get_chain_count(structure)

        def uniform(top, *shape):
            return rng.uniform(0, top, (samples, *shape)).astype(np.float32)

        return {
            "coordinates": np.repeat(structure.coord[None], samples, axis=0),
            "plddt": uniform(100, len(structure)),
            "resolved": uniform(1, len(structure)),
            "pae": uniform(32, tokens, tokens),
            "pde": uniform(32, tokens, tokens),
            "ptm": uniform(1),
            "iptm": uniform(1),
            "gpde": uniform(32),
            "chain_ptm": uniform(1, chains),
            "chain_pair_iptm": uniform(1, chains, chains),
        }

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def write_job(outputs_for, tmp_path, out):
    """Writes the results of a structure's job into `out`, and returns the rows."""
    assert PROGRAM.exists(), "run `make setup` first"

    def write(
        structure, outputs=None, *, format="cif", name="job", msas=None, tables=None, radii=None
    ):
        chains = []
        for chain in struc.chain_iter(structure):
            id = str(chain.chain_id[0])
            sequence = "".join(LETTERS[code] for code in struc.get_residues(chain)[1])
            chains.append(Chain(id=id, sequence=sequence, msa=(msas or {}).get(id)))
        files = [tmp_path / file for file in ("tables", "in.job", "outputs", "provenance")]
        files[0].write_text(json.dumps(tables or features.tables()))
        write_prepared(files[1], Job(name=name, chains=chains), "openfold3")
        save_file(outputs or outputs_for(structure), files[2])
        files[3].write_text(json.dumps(PROVENANCE))
        command = [PROGRAM, *files, format, out]
        if radii is not None:
            save_file({"radii": radii}, tmp_path / "radii")
            command.append(tmp_path / "radii")
        subprocess.run(command, check=True)
        return [json.loads(line) for line in (out / "predictions.jsonl").read_text().splitlines()]

    return write


def _next_atom(a, b, c, length, angle, torsion):
    angle, torsion = np.radians([angle, torsion])
    along = (c - b) / np.linalg.norm(c - b)
    normal = np.cross(b - a, along)
    normal /= np.linalg.norm(normal)
    across = np.cos(torsion) * np.cross(normal, along) + np.sin(torsion) * normal
    return c + length * (np.sin(angle) * across - np.cos(angle) * along)
