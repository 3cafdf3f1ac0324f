"""A block as an ONNX graph with dynamic shapes, whose weights are inputs."""

import copy
import dataclasses
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import sympy
import torch
from torch import Tensor, nn

from foldline.layers.block import Block, Update
from foldline.program.machine import Extent
from foldline.program.symbols import View, evaluate, symbol

# The newest pair that ONNX Runtime 1.24 and both flavours of TensorRT read.
OPSET = 20
IR_VERSION = 10
TORCH_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "i32": torch.int32}


@dataclasses.dataclass(frozen=True)
class Port:
    dtype: str
    shape: tuple[Extent, ...]

    @classmethod
    def of(cls, view: View) -> "Port":
        return cls(view.dtype, view.shape)

    def example(self, sizes: dict[str, int], device: str) -> Tensor:
        shape = [evaluate(extent, sizes) for extent in self.shape]
        return torch.empty(shape, dtype=TORCH_DTYPES[self.dtype], device=device)


def signature(block: Block, inputs: list[Port]) -> tuple[Any, ...]:
    """Equal for the blocks that one graph can serve."""
    settings = tuple(
        (type(module), key, value)
        for module in block.modules()
        for key, value in vars(module).items()
        if isinstance(value, bool | int | float | str)
    )
    return type(block), settings, tuple(inputs)


class _Function(nn.Module):
    """The block as a pure function of its arguments and weights, computing in fp32."""

    def __init__(self, block: Block, stored: list[str] | None) -> None:
        super().__init__()
        self.call = lambda weights, args: torch.func.functional_call(block, weights, args)
        self.weights = [name for name, _ in block.named_parameters()]
        self.stored = stored

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        wide = tuple(x.float() if x.dtype == torch.bfloat16 else x for x in inputs)
        split = len(wide) - len(self.weights)
        result = self.call(dict(zip(self.weights, wide[split:], strict=True)), wide[:split])
        results = result if isinstance(result, tuple) else (result,)
        if self.stored is None:
            return results
        return tuple(x.to(TORCH_DTYPES[d]) for x, d in zip(results, self.stored, strict=True))


class Graph:
    def __init__(self, name: str, block: Block, inputs: list[Port], narrow: str) -> None:
        """`inputs` are the block's arguments, then its parameters."""
        self.name = name
        shells = {id(p): nn.Parameter(p.to("meta"), False) for p in block.parameters()}
        self.block = copy.deepcopy(block, shells)
        self.inputs = inputs
        extents = (sympy.sympify(extent) for port in inputs for extent in port.shape)
        self.symbols = sorted({s.name for extent in extents for s in extent.free_symbols})
        self.input_names = [f"in{i}" for i in range(len(inputs))]
        self.outputs = self._infer_outputs(narrow, 2_000)
        if self.outputs != self._infer_outputs(narrow, 3_000):
            raise ValueError(f"{name}: an output's shape is not a product of the inputs' sizes")
        self.output_names = [f"out{i}" for i in range(len(self.outputs))]

    def _primes(self, above: int) -> dict[str, int]:
        return {name: sympy.nextprime(above, i + 1) for i, name in enumerate(self.symbols)}

    def _infer_outputs(self, narrow: str, above: int) -> list[Port]:
        """Run without data, with a large prime for each size, and factor the results' shapes."""
        primes = self._primes(above)

        def factor(extent: int) -> Extent:
            for name, prime in primes.items():
                if extent % prime == 0:
                    return symbol(name) * factor(extent // prime)
            return extent

        def stored(index: int, result: Tensor) -> str:
            if isinstance(self.block, Update):
                return self.inputs[0].dtype
            if not result.is_floating_point():
                return "i32"
            return narrow if index in self.block.narrow else "f32"

        results = _Function(self.block, None)(*(p.example(primes, "meta") for p in self.inputs))
        return [Port(stored(i, x), tuple(map(factor, x.shape))) for i, x in enumerate(results)]

    def write_onnx(self, path: Path) -> None:
        dims = {name: torch.export.Dim(name) for name in self.symbols}

        def dim(extent: Extent) -> Any:
            if isinstance(extent, int):
                return torch.export.Dim.STATIC
            factor, size = extent.as_coeff_Mul()
            return dims[size.name] if factor == 1 else int(factor) * dims[size.name]

        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            exported = torch.onnx.export(
                _Function(self.block, [port.dtype for port in self.outputs]).eval(),
                tuple(port.example(self._primes(4), "cpu") for port in self.inputs),
                dynamic_shapes=(tuple(tuple(map(dim, port.shape)) for port in self.inputs),),
                input_names=self.input_names,
                output_names=self.output_names,
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        assert exported is not None
        model = exported.model_proto
        model.ir_version = IR_VERSION
        graph = model.graph
        # The exporter's notes hold source paths and addresses, which differ between builds.
        parts: list[Any] = [
            model,
            graph,
            *graph.node,
            *graph.input,
            *graph.output,
            *graph.initializer,
        ]
        for part in parts:
            del part.metadata_props[:]
        del graph.value_info[:]
        ports = zip([*graph.input, *graph.output], [*self.inputs, *self.outputs], strict=True)
        for value, port in ports:
            for axis, extent in zip(value.type.tensor_type.shape.dim, port.shape, strict=True):
                if not isinstance(extent, int):
                    axis.dim_param = str(extent).replace("*", "x")
                elif axis.HasField("dim_param"):
                    axis.dim_value = extent
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, path)
