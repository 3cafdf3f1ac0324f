"""From an export to a bundle for one back end."""

import importlib.metadata
import json
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foldline.bundle import write_bundle
from foldline.compiler.parallel import run_all
from foldline.compiler.target import describe_target

_MEANINGLESS = "these coordinates and scores mean nothing."
NOTICES = {
    "released": "",
    "synthetic": f"Made with synthetic (seeded random) weights: {_MEANINGLESS}",
    "demo": f"Made with demo (tiny, seeded random) weights: {_MEANINGLESS}",
}
_STACK = ("foldline", "biotite", "numpy", "onnx", "onnxruntime", "onnxscript", "torch", "triton")


def _checked_engine(path: Path, graph: dict[str, Any], tf32: bool) -> bytes:
    from foldline.compiler.engine_check import check_engine
    from foldline.compiler.engines import build_engine

    plan = build_engine(path, graph, tf32=tf32)
    check_engine(path, graph, plan)
    return plan


def _gpu_sections(
    export_dir: Path, export: dict[str, Any], compute_capability: int, workers: int
) -> dict[str, bytes]:
    from foldline.compiler.cubins import compile_kernel

    graphs, narrow = export["graphs"], export["precision"] == "bf16"
    calls = [
        (export_dir / f"graphs/{g['name']}.onnx", g, narrow and not g["exact"]) for g in graphs
    ]
    plans = run_all(_checked_engine, calls, workers)
    cubins = run_all(compile_kernel, [(k, compute_capability) for k in export["kernels"]], workers)
    program = json.loads((export_dir / "program.json").read_bytes())
    program["kernels"] = [entry for entry, _ in cubins]
    return {
        "program.json": json.dumps(program, separators=(",", ":")).encode(),
        **{f"engines/{g['name']}.plan": plan for g, plan in zip(graphs, plans, strict=True)},
        **{f"kernels/{entry['name']}.cubin": cubin for entry, cubin in cubins},
    }


def build_bundle(
    export_dir: Path,
    path: Path,
    *,
    backend: str,
    weights_set: str,
    pins: dict[str, Any],
    licences: Mapping[str, Path],
    workers: int = 1,
) -> str:
    """Returns the bundle's digest."""
    export = json.loads((export_dir / "export.json").read_bytes())
    target = describe_target(backend)
    sections: dict[str, bytes | Path] = {
        name: export_dir / name for name in ("program.json", "tables.json", "weights")
    }
    sections |= {f"licences/{name}": licence for name, licence in licences.items()}
    if backend == "tensorrt":
        sections |= _gpu_sections(export_dir, export, target["compute_capability"], workers)
    elif export["fused"]:
        raise ValueError(f"{export_dir} was exported with fused kernels, which need a GPU")
    else:
        names = (f"graphs/{graph['name']}.onnx" for graph in export["graphs"])
        sections |= {name: export_dir / name for name in names}
    weights = {
        "set": weights_set,
        "sha256": export["checkpoint_sha256"],
        "notice": NOTICES[weights_set],
    }
    manifest = {
        **{key: export[key] for key in ("family", "precision", "fused", "config")},
        "weights": weights,
        "target": target,
        "pins": pins,
        "stack": {
            "python": platform.python_version(),
            **{package: importlib.metadata.version(package) for package in _STACK},
        },
    }
    return write_bundle(path, manifest, sections)
