"""From a checkpoint to all of a bundle that does not depend on the GPU."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

from foldline import families
from foldline.compiler.graphs import Graph
from foldline.compiler.lower import Lowering
from foldline.compiler.onnx_files import write_onnx
from foldline.compiler.parallel import run_all
from foldline.program.symbols import evaluate
from foldline.workflow.fingerprints import checkpoint_digest

NARROW = {"fp32": "f32", "bf16": "bf16"}
# Graphs exported together. It is fixed, since the bytes of each depend on its neighbours.
_BATCH = 5
# The sizes that TensorRT tunes for. Any other size is a quarter of its limit.
_TYPICAL = {"samples": 1, "chains": 2, "bonds": 1, "steps": 200, "padded_sampled_rows": 1024}


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, separators=(",", ":"), sort_keys=True), encoding="utf-8")


def _describe(graph: Graph, limits: dict[str, int]) -> dict[str, Any]:
    """What building its engine needs: each input's least, typical and largest shape."""
    typical = {name: _TYPICAL.get(name, max(limit // 4, 1)) for name, limit in limits.items()}
    typical = {name: min(size, limits[name]) for name, size in typical.items()}
    ranges = (dict.fromkeys(limits, 1), typical, limits)
    # Unlike sizes, so that swapped axes show, and large enough for the probe's indices.
    probe = {name: min(17 + 2 * i, limit) for i, (name, limit) in enumerate(limits.items())}
    inputs = {
        name: {
            "dtype": port.dtype,
            "range": [[evaluate(extent, sizes) for extent in port.shape] for sizes in ranges],
            "probe": [evaluate(extent, probe) for extent in port.shape],
            "indices": graph.block.probe_indices,
            "weight": index >= len(graph.inputs) - len(list(graph.block.parameters())),
        }
        for index, (name, port) in enumerate(zip(graph.input_names, graph.inputs, strict=True))
    }
    return {"name": graph.name, "exact": graph.block.exact, "inputs": inputs}


def export_model(
    family: str,
    checkpoint: Path,
    config: Path | None,
    out_dir: Path,
    *,
    precision: str,
    fused: bool,
    max_tokens: int,
    workers: int = 1,
) -> None:
    if fused and precision != "bf16":
        raise ValueError("the fused kernels compute in bf16; use `fused: false` for fp32")
    model = families.part(family, "checkpoint").load(checkpoint, config)
    shutil.rmtree(out_dir / "graphs", ignore_errors=True)
    (out_dir / "graphs").mkdir(parents=True)
    with (out_dir / "weights").open("wb") as file:
        lowering = Lowering(file, narrow=NARROW[precision], fused=fused, max_tokens=max_tokens)
        model(lowering)
    graphs = list(lowering.graphs.values())
    batches = [graphs[first : first + _BATCH] for first in range(0, len(graphs), _BATCH)]
    run_all(write_onnx, [(batch, out_dir / "graphs") for batch in batches], workers)
    write_json(out_dir / "program.json", lowering.program())
    write_json(out_dir / "tables.json", families.part(family, "features").tables())
    summary = {
        "family": family,
        "precision": precision,
        "fused": fused,
        "config": {**dataclasses.asdict(model.config), "max_tokens": max_tokens},
        "checkpoint_sha256": checkpoint_digest(checkpoint),
        "graphs": [_describe(graph, lowering.limits) for graph in graphs],
        "kernels": [
            {"name": name, **dataclasses.asdict(kernel)}
            for kernel, name in lowering.kernels.items()
        ],
    }
    write_json(out_dir / "export.json", summary)
