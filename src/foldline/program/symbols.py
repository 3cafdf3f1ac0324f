"""Symbolic sizes, and views of the buffers that have them."""

import dataclasses
import math
from typing import Any

import sympy

from foldline.program.machine import Extent

ITEM_BYTES = {"f32": 4, "i32": 4, "bf16": 2}


class ceil_div(sympy.Function):  # SymPy prints and finds functions by their class's name.
    is_integer = True


_OPERATORS = {
    sympy.Add: "+",
    sympy.Mul: "*",
    sympy.Min: "min",
    sympy.Max: "max",
    ceil_div: "ceil_div",
}


def symbol(name: str) -> Extent:
    return sympy.Symbol(name, integer=True)


def encode(extent: Extent) -> Any:
    """An expression in the program's notation."""
    extent = sympy.sympify(extent)
    if extent.is_Integer:
        return int(extent)
    if extent.is_Symbol:
        return extent.name
    if extent.is_Pow and extent.exp.is_Integer and extent.exp > 0:
        return ["*", *[encode(extent.base)] * int(extent.exp)]
    return [_OPERATORS[extent.func], *map(encode, extent.args)]


def evaluate(extent: Extent, sizes: dict[str, int]) -> int:
    return int(sympy.sympify(extent).xreplace({symbol(k): v for k, v in sizes.items()}))


@dataclasses.dataclass(frozen=True)
class View:
    buffer: int
    dtype: str
    shape: tuple[Extent, ...]
    offset: Extent = 0

    def __getitem__(self, index: Extent) -> "View":
        """The slice at `index` of the first axis, without a copy."""
        offset = self.offset + index * math.prod(self.shape[1:])
        return dataclasses.replace(self, shape=self.shape[1:], offset=offset)

    def encode(self) -> dict[str, Any]:
        shape = [encode(extent) for extent in self.shape]
        return {"buffer": self.buffer, "offset": encode(self.offset), "shape": shape}
