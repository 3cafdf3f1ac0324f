"""A block as a function of tensors with symbolic shapes, whose weights are inputs."""

import copy
import dataclasses
from typing import Any

import sympy
import torch
from torch import Tensor, nn

from foldline.layers.block import Block, Update
from foldline.program.machine import Extent
from foldline.program.symbols import View, evaluate, symbol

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


class Function(nn.Module):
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

    def primes(self, above: int) -> dict[str, int]:
        return {name: sympy.nextprime(above, i + 1) for i, name in enumerate(self.symbols)}

    def _infer_outputs(self, narrow: str, above: int) -> list[Port]:
        """Run without data, with a large prime for each size, and factor the results' shapes."""
        primes = self.primes(above)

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

        results = Function(self.block, None)(*(p.example(primes, "meta") for p in self.inputs))
        return [Port(stored(i, x), tuple(map(factor, x.shape))) for i, x in enumerate(results)]
