"""Writes graphs as ONNX files with dynamic shapes."""

import itertools
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import onnx.utils
import torch
from torch import Tensor, nn

from foldline.compiler.graphs import Function, Graph

# The newest pair that ONNX Runtime 1.24 and both flavours of TensorRT read.
OPSET = 20
IR_VERSION = 10


class _SideBySide(nn.Module):
    def __init__(self, graphs: list[Graph]) -> None:
        super().__init__()
        self.parts = [
            (Function(graph.block, [port.dtype for port in graph.outputs]), len(graph.inputs))
            for graph in graphs
        ]

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        rest = iter(inputs)
        return [x for part, count in self.parts for x in part(*itertools.islice(rest, count))]


def _own(graph: Graph, names: list[str]) -> list[str]:
    return [f"{graph.name}__{name}" for name in names]


def _dynamic_shapes(graph: Graph) -> list[tuple[Any, ...]]:
    # Sizes of its own, or the exporter could read one from another graph's input.
    dims = dict(zip(graph.symbols, map(torch.export.Dim, _own(graph, graph.symbols)), strict=True))

    def dim(extent: Any) -> Any:
        if isinstance(extent, int):
            return torch.export.Dim.STATIC
        factor, size = extent.as_coeff_Mul()
        return dims[size.name] if factor == 1 else int(factor) * dims[size.name]

    return [tuple(map(dim, port.shape)) for port in graph.inputs]


def _export(graphs: list[Graph]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        exported = torch.onnx.export(
            _SideBySide(graphs).eval(),
            tuple(port.example(g.primes(4), "cpu") for g in graphs for port in g.inputs),
            dynamic_shapes=(tuple(shape for g in graphs for shape in _dynamic_shapes(g)),),
            input_names=[name for g in graphs for name in _own(g, g.input_names)],
            output_names=[name for g in graphs for name in _own(g, g.output_names)],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert exported is not None
    return exported.model_proto


def _tidy(model: onnx.ModelProto, graph: Graph) -> None:
    """Give the ports the program's names and shapes, and drop the exporter's notes."""
    model.ir_version = IR_VERSION
    body = model.graph
    del body.value_info[:]
    # The notes hold source paths and addresses, which differ between builds.
    parts: list[Any] = [model, body, *body.node, *body.input, *body.output, *body.initializer]
    for part in parts:
        del part.metadata_props[:]
    for node in body.node:
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(f"{graph.name}__") for name in names]
    ports = zip([*body.input, *body.output], [*graph.inputs, *graph.outputs], strict=True)
    for value, port in ports:
        value.name = value.name.removeprefix(f"{graph.name}__")
        for axis, extent in zip(value.type.tensor_type.shape.dim, port.shape, strict=True):
            if isinstance(extent, int):
                axis.dim_value = extent
            else:
                axis.dim_param = str(extent).replace("*", "x")


def write_onnx(graphs: list[Graph], folder: Path) -> None:
    """Export the graphs as one and cut them apart: each call of the exporter costs seconds."""
    extractor = onnx.utils.Extractor(_export(graphs))
    for graph in graphs:
        ports = _own(graph, graph.input_names), _own(graph, graph.output_names)
        model = extractor.extract_model(*ports)
        _tidy(model, graph)
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, folder / f"{graph.name}.onnx")
