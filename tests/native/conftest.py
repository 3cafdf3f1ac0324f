"""Small programs, written by hand, that drive the installed foldline-run."""

import dataclasses
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
import pytest
from safetensors.numpy import load_file, save_file

from foldline.bundle import write_bundle
from foldline.families.openfold3 import features

MANIFEST = {
    "family": "openfold3",
    "precision": "fp32",
    "weights": {"set": "demo", "sha256": "0" * 64, "notice": "A test's program: it means nothing."},
    "target": {"backend": "cpu"},
}


class Toy:
    """A program whose coordinates are noise and whose confidences are zero. Tests add to it."""

    def __init__(self, path):
        self.path = path
        self.sizes = [
            {"name": "tokens", "source": "job", "max": 12},
            {"name": "atoms", "source": "job"},
            {"name": "chains", "source": "job"},
            {"name": "samples", "source": "option", "default": 1, "max": 4},
            {"name": "steps", "source": "option", "default": 3},
        ]
        self.buffers, self.graphs, self.steps = [], [], []
        self.sections = {"weights": b"", "tables.json": json.dumps(features.tables()).encode()}
        self.token_type = self.transfer("input", "token_type", self.buffer("i32", "tokens"))
        self.transfer("input", "atom_token", self.buffer("i32", "atoms"))
        self.transfer("input", "chain_tokens", self.buffer("i32", "chains"))
        noise = self.buffer("f32", "samples", "atoms", 3)
        self.transfer("draw", "noise", noise, kind="normal", stream_axes=1)
        self.transfer("output", "coordinates", noise)
        for name, shape in {
            "plddt": ["atoms"],
            "pae": ["tokens", "tokens"],
            "pde": ["tokens", "tokens"],
            "ptm": [],
            "iptm": [],
            "chain_ptm": ["chains"],
            "chain_pair_iptm": ["chains", "chains"],
        }.items():
            view = self.buffer("f32", "samples", *shape)
            self.step("zero", view=view)
            self.transfer("output", name, view)

    def buffer(self, dtype, *shape, **fields):
        self.buffers.append({"dtype": dtype, "shape": shape, **fields})
        return {"buffer": len(self.buffers) - 1, "offset": 0, "shape": shape}

    def weight(self, dtype, values):
        offset = len(self.sections["weights"])
        self.sections["weights"] += values.tobytes()
        return self.buffer(dtype, *values.shape, weights_offset=offset)

    def step(self, op, **fields):
        self.steps.append({"op": op, **fields})

    def transfer(self, op, name, view, shape=None, **fields):
        self.step(op, name=name, view=view, shape=shape or view["shape"], **fields)
        return view

    def show(self, name, view, shape=None):
        """Returns a view to the test, under the axis of one sample that outputs must have."""
        batched = {**view, "shape": [1, *view["shape"]]}
        self.transfer("output", name, batched, [1, *(shape or view["shape"])])

    def run_graph(self, text, inputs, outputs):
        """`text` is a graph in ONNX's own notation; `inputs` and `outputs` map names to views."""
        model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 20]>' + text)
        self.sections[f"graphs/{model.graph.name}.onnx"] = model.SerializeToString()
        self.graphs.append({"name": model.graph.name, "inputs": [*inputs], "outputs": [*outputs]})
        views = {"inputs": [*inputs.values()], "outputs": [*outputs.values()]}
        self.step("graph", graph=len(self.graphs) - 1, **views)

    def repeat_from(self, start, index, count):
        """Wraps the steps from number `start` on in a loop."""
        body, self.steps = self.steps[start:], self.steps[:start]
        self.step("loop", index=index, count=count, steps=body)

    def write(self, **manifest):
        program = {
            "format": 1,
            "sizes": self.sizes,
            "buffers": self.buffers,
            "graphs": self.graphs,
            "kernels": [],
            "stages": [{"name": "toy", "steps": self.steps}],
        }
        sections = {"program.json": json.dumps(program).encode(), **self.sections}
        write_bundle(self.path, MANIFEST | manifest, sections)
        return self.path


@dataclasses.dataclass
class Run:
    status: int
    stderr: str
    folder: Path

    def rows(self, name="predictions"):
        lines = (self.folder / f"out/{name}.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def trace(self, job="job"):
        path = self.folder / f"trace/{job}.safetensors"
        assert path.exists(), self.stderr
        return load_file(path)


@pytest.fixture(scope="session")
def prefix():
    """Where `make setup` installed the runtime."""
    return Path(sys.prefix)


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path / "toy.bundle")


@pytest.fixture
def fold(prefix, tmp_path):
    """Runs foldline-run with an empty environment, on FASTA text or on a path."""

    def run(bundle, *flags, jobs=">job\nACDEF\n", replay=None, env=None, root=prefix):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        if isinstance(jobs, str):
            (folder / "in.fasta").write_text(jobs)
            jobs = "in.fasta"
        if replay is not None:
            save_file(replay, folder / "job.safetensors")
            flags = (*flags, "--replay", ".")
        command = [root / "bin/foldline-run", "--bundle", bundle, "--input", jobs, *flags]
        command += ["--out", "out", "--trace", "trace"]
        done = subprocess.run(command, cwd=folder, env=env or {}, capture_output=True, text=True)
        return Run(done.returncode, done.stderr, folder)

    return run
