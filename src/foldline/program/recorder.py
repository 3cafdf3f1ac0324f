"""Records a model's steps as a program for the native runtime."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import sympy

from foldline.program.machine import Axis, Dtype, Extent, Machine, Shape, padded_shape, true_shape
from foldline.program.symbols import View, ceil_div, encode, evaluate, symbol

FORMAT = 1


class Recorder(Machine):
    """Everything but `run`, which the compiler supplies."""

    def __init__(self, *, narrow: str, max_tokens: int) -> None:
        self.narrow = narrow
        self.max_tokens = max_tokens
        self.sizes: list[dict[str, Any]] = []
        self.limits: dict[str, int] = {}
        self.buffers: list[dict[str, Any]] = []
        self.stages: list[dict[str, Any]] = []
        self._steps: list[dict[str, Any]] = []
        self._loops = 0

    def program(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "sizes": self.sizes,
            "buffers": self.buffers,
            "stages": self.stages,
        }

    def emit(self, op: str, **fields: Any) -> None:
        self._steps.append({"op": op, **fields})

    def empty(self, shape: Sequence[Extent], dtype: str, **placement: int) -> View:
        dtype = self.narrow if dtype == "narrow" else dtype
        self.buffers.append({"dtype": dtype, "shape": [encode(e) for e in shape], **placement})
        return View(len(self.buffers) - 1, dtype, tuple(shape))

    def _size(self, name: str, limit: int, **fields: Any) -> Axis:
        self.sizes.append({"name": name, **fields})
        self.limits[name] = limit
        return Axis(symbol(name), symbol(name))

    def job_axis(self, name: str, *, of: str, limit: int, default: int | None = None) -> Axis:
        optional = {} if default is None else {"default": default}
        return self._size(name, limit, source="job", min=1, max=limit, **optional)

    def option_axis(self, name: str, *, default: int, limit: int, least: int = 1) -> Axis:
        return self._size(name, limit, source="option", min=least, max=limit, default=default)

    def derived_axis(self, name: str, axis: Axis, *, plus: int = 0, most: int) -> Axis:
        value = encode(sympy.Min(axis.true + plus, most))
        return self._size(name, most, source="derived", value=value)

    def linear_axis(
        self, name: str, terms: Mapping[Axis, int], *, plus: int = 0, over: int = 1
    ) -> Axis:
        total = plus + sum(axis.true * factor for axis, factor in terms.items())
        limit = -(-evaluate(total, self.limits) // over)
        return self._size(name, limit, source="derived", value=encode(ceil_div(total, over)))

    def pad(self, axis: Axis, multiple: int, *, tiled: bool = False) -> Axis:
        tiles, limit = ceil_div(axis.true, multiple), -(-self.limits[axis.true.name] // multiple)
        if tiled:
            size = self._size(f"tiles_of_{axis.true}", limit, source="derived", value=encode(tiles))
            return Axis(axis.true, multiple * size.true)
        value = encode(multiple * tiles)
        size = self._size(f"padded_{axis.true}", multiple * limit, source="derived", value=value)
        return Axis(axis.true, size.true)

    def stage(self, name: str) -> None:
        self._steps = []
        self.stages.append({"name": name, "steps": self._steps})

    def _transfer(self, op: str, name: str, view: View, shape: Shape, **fields: Any) -> View:
        if view.shape != padded_shape(shape):
            raise ValueError(f"{name} has shape {view.shape}, not {padded_shape(shape)}")
        true = [encode(extent) for extent in true_shape(shape)]
        self.emit(op, name=name, view=view.encode(), shape=true, **fields)
        return view

    def input(
        self, name: str, shape: Shape, dtype: Dtype, *, fill: float = 0, optional: bool = False
    ) -> View:
        view = self.empty(padded_shape(shape), dtype)
        return self._transfer("input", name, view, shape, fill=fill, optional=optional)

    def _real_numbers(self, kind: str, name: str, shape: Shape, stream_axes: int) -> View:
        view = self.empty(padded_shape(shape), "f32")
        return self._transfer("draw", name, view, shape, kind=kind, fill=0, stream_axes=stream_axes)

    def normal(self, name: str, shape: Shape, *, stream_axes: int = 0) -> View:
        return self._real_numbers("normal", name, shape, stream_axes)

    def uniform(self, name: str, shape: Shape, *, stream_axes: int = 0) -> View:
        return self._real_numbers("uniform", name, shape, stream_axes)

    def subsets(self, name: str, shape: Shape, *, population: Axis) -> View:
        view = self.empty(padded_shape(shape), "i32")
        draw = {"kind": "subset", "fill": -1, "stream_axes": 1}
        return self._transfer("draw", name, view, shape, population=encode(population.true), **draw)

    def zeros(self, shape: Shape, dtype: Dtype) -> View:
        view = self.empty(padded_shape(shape), dtype)
        self.emit("zero", view=view.encode())
        return view

    def _copy(self, source: View, target: View) -> View:
        if (source.shape, source.dtype) != (target.shape, target.dtype):
            raise ValueError(f"cannot copy {source} to {target}")
        if source != target:
            self.emit("copy", **{"from": source.encode(), "to": target.encode()})
        return target

    def select(self, value: View, index: Extent) -> View:
        return self._copy(value[index], self.empty(value.shape[1:], value.dtype))

    @contextlib.contextmanager
    def _inside_loop(self, axis: Axis) -> Iterator[Extent]:
        self._loops += 1
        index, outside = f"index_{self._loops}", self._steps
        self._steps = []
        outside.append(
            {"op": "loop", "index": index, "count": encode(axis.true), "steps": self._steps}
        )
        yield symbol(index)
        self._steps = outside

    def loop(self, axis: Axis, body: Callable[..., Sequence[View]], *state: View) -> Sequence[View]:
        with self._inside_loop(axis) as index:
            for new, old in zip(body(index, *state), state, strict=True):
                self._copy(new, old)
        return state

    def stack(self, axis: Axis, body: Callable[[Extent], dict[str, View]]) -> dict[str, View]:
        stacks = {}
        with self._inside_loop(axis) as index:
            for name, value in body(index).items():
                stacks[name] = self.empty((axis.padded, *value.shape), value.dtype)
                self._copy(value, stacks[name][index])
        return stacks

    def tap(self, name: str, value: View, shape: Shape) -> View:
        return self._transfer("tap", name, value, shape)

    def output(self, name: str, value: View, shape: Shape) -> None:
        self._transfer("output", name, value, shape)
