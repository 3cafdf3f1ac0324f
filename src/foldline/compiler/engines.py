"""Builds a TensorRT engine from a graph. This is the seam between TensorRT's two flavours."""

import functools
from pathlib import Path
from typing import Any

from foldline.compiler.target import gpu_present, import_tensorrt


@functools.cache
def logger() -> Any:
    _, trt = import_tensorrt()
    return trt.Logger(trt.Logger.ERROR)


def build_engine(path: Path, graph: dict[str, Any], *, tf32: bool) -> bytes:
    """`graph` is its description in `export.json`."""
    flavour, trt = import_tensorrt()
    builder = trt.Builder(logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(path.read_bytes()):
        errors = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
        raise RuntimeError(f"{path}: TensorRT cannot read the graph: {errors}")
    config = builder.create_builder_config()
    profile = builder.create_optimization_profile()
    for index in range(network.num_inputs):
        name = network.get_input(index).name
        profile.set_shape(name, *graph["inputs"][name]["range"])
    config.add_optimization_profile(profile)
    if not tf32:
        config.clear_flag(trt.BuilderFlag.TF32)
    # The graphs are too small to gain from a second stream.
    config.max_aux_streams = 0
    if flavour == "rtx" and gpu_present():
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise RuntimeError(
            f"{path}: TensorRT could not build it; if a tensor is too large, lower `max_tokens`"
        )
    return bytes(engine)
