"""Holds an engine to its graph, since TensorRT has been known to fuse attention wrongly."""

from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch import Tensor

from foldline.compiler.engines import logger
from foldline.compiler.graphs import TORCH_DTYPES
from foldline.compiler.target import import_tensorrt

TOLERANCE = 1e-2
"""Relative L2. A bf16 output that rounds the other way is off by 2^-8; TF32 costs less."""

_ONNX_TYPES = {torch.float32: 1, torch.int32: 6, torch.bfloat16: 16}


def _probe(port: dict[str, Any], generator: torch.Generator) -> Tensor:
    """Values that are sound as a mask, a noise level or an index, or that are sized as weights."""
    shape = port["probe"]
    if port["dtype"] == "i32":
        values = torch.randint(port["indices"], shape, generator=generator)
    elif port["weight"]:
        values = torch.randn(shape, generator=generator) / (shape[1] if shape[1:] else 1) ** 0.5
    else:
        values = torch.rand(shape, generator=generator) + 0.25
    return values.to(TORCH_DTYPES[port["dtype"]])


def _run_engine(plan: bytes, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    flavour, trt = import_tensorrt()
    runtime = trt.Runtime(logger())
    engine = runtime.deserialize_cuda_engine(plan)
    # The default strategy would take scratch memory for the largest job.
    managed = trt.ExecutionContextAllocationStrategy.USER_MANAGED
    if flavour == "rtx":
        config = engine.create_runtime_config()
        config.set_execution_context_allocation_strategy(managed)
        config.dynamic_shapes_kernel_specialization_strategy = (
            trt.DynamicShapesKernelSpecializationStrategy.NONE
        )
        context = engine.create_execution_context(config)
    else:
        context = engine.create_execution_context(managed)
    names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
    tensors = {name: inputs[name].cuda() for name in names if name in inputs}
    for name, tensor in tensors.items():
        context.set_input_shape(name, tensor.shape)
    dtypes = {trt.float32: torch.float32, trt.bfloat16: torch.bfloat16, trt.int32: torch.int32}
    outputs = {
        name: torch.empty(
            tuple(context.get_tensor_shape(name)),
            dtype=dtypes[engine.get_tensor_dtype(name)],
            device="cuda",
        )
        for name in names
        if name not in inputs
    }
    for name, tensor in (tensors | outputs).items():
        context.set_tensor_address(name, tensor.data_ptr())
    size = context.update_device_memory_size_for_shapes()
    scratch = torch.empty(max(size, 1), dtype=torch.uint8, device="cuda")
    context.set_device_memory(scratch.data_ptr(), size)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    if not context.execute_async_v3(stream.cuda_stream):
        raise RuntimeError("TensorRT could not run the engine")
    stream.synchronize()
    return {name: tensor.cpu() for name, tensor in outputs.items()}


def run_graph(path: Path, inputs: dict[str, Tensor], like: dict[str, Tensor]) -> dict[str, Tensor]:
    """Run on ONNX Runtime, bound in place because NumPy has no bf16."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    outputs = {name: torch.empty_like(tensor) for name, tensor in like.items()}
    for bind, tensors in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
        for name, x in tensors.items():
            bind(name, "cpu", 0, _ONNX_TYPES[x.dtype], list(x.shape), x.data_ptr())
    session.run_with_iobinding(binding)
    return outputs


def check_engine(path: Path, graph: dict[str, Any], plan: bytes) -> None:
    generator = torch.Generator().manual_seed(0)
    inputs = {name: _probe(port, generator) for name, port in graph["inputs"].items()}
    actual = _run_engine(plan, inputs)
    for name, expected in run_graph(path, inputs, actual).items():
        error = (actual[name].double() - expected.double()).norm()
        if not error <= TOLERANCE * expected.double().norm():
            raise RuntimeError(
                f"{path}: TensorRT's engine disagrees with the graph on {name}, by a relative "
                f"{error / expected.double().norm():.2g}; try another version of TensorRT"
            )
