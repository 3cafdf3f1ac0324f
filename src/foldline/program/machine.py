"""What a model is written against, so that one definition both runs and compiles.

A model's `forward(machine)` declares its axes and inputs, and passes values between blocks. It does
no arithmetic itself. docs/program.md gives the meaning of each operation.
"""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from torch import nn

Value = Any
"""A tensor when running, and a view of a buffer when recording."""

Extent = Any
"""An integer when running, and perhaps a SymPy expression when recording."""

Dtype = Literal["f32", "i32", "narrow"]
"""`narrow` is bf16 in a bf16 program, and f32 otherwise."""

TOKEN_MULTIPLE = 16
"""Token and MSA axes are padded to this, which keeps the kernels' rows aligned."""


@dataclasses.dataclass(frozen=True, eq=False)
class Axis:
    """Two axes of one length are still two axes."""

    true: Extent
    padded: Extent


Shape = Sequence[Axis | int]


def true_shape(shape: Shape) -> tuple[Extent, ...]:
    return tuple(axis if isinstance(axis, int) else axis.true for axis in shape)


def padded_shape(shape: Shape) -> tuple[Extent, ...]:
    return tuple(axis if isinstance(axis, int) else axis.padded for axis in shape)


class Machine(abc.ABC):
    max_tokens: int

    @abc.abstractmethod
    def job_axis(self, name: str, *, of: str, limit: int, default: int | None = None) -> Axis:
        """The first axis of the job's tensor `of`."""

    @abc.abstractmethod
    def option_axis(self, name: str, *, default: int, limit: int, least: int = 1) -> Axis: ...

    @abc.abstractmethod
    def derived_axis(self, name: str, axis: Axis, *, plus: int = 0, most: int) -> Axis:
        """`min(axis + plus, most)`."""

    @abc.abstractmethod
    def linear_axis(
        self, name: str, terms: Mapping[Axis, int], *, plus: int = 0, over: int = 1
    ) -> Axis:
        """The sum of the true extents, each times its factor, over `over` and rounded up."""

    @abc.abstractmethod
    def pad(self, axis: Axis, multiple: int, *, tiled: bool = False) -> Axis:
        """The axis rounded up. Only a `tiled` one can be split into tiles inside a graph."""

    @abc.abstractmethod
    def stage(self, name: str) -> None:
        """Begin the next stage."""

    @abc.abstractmethod
    def input(
        self, name: str, shape: Shape, dtype: Dtype, *, fill: float = 0, optional: bool = False
    ) -> Value: ...

    @abc.abstractmethod
    def normal(self, name: str, shape: Shape, *, stream_axes: int = 0) -> Value: ...

    @abc.abstractmethod
    def uniform(self, name: str, shape: Shape, *, stream_axes: int = 0) -> Value: ...

    @abc.abstractmethod
    def subsets(self, name: str, shape: Shape, *, population: Axis) -> Value:
        """[draws, size]: distinct indices into `population` in each row, padded with -1."""

    @abc.abstractmethod
    def zeros(self, shape: Shape, dtype: Dtype) -> Value: ...

    @abc.abstractmethod
    def run(self, block: nn.Module, *args: Value) -> Any:
        """Run a `Block`."""

    def run_each(self, blocks: Iterable[nn.Module], *args: Value) -> list[Value]:
        """Run like blocks on the same arguments, which lets a compiler batch them."""
        return [self.run(block, *args) for block in blocks]

    @abc.abstractmethod
    def select(self, value: Value, index: Extent) -> Value:
        """A copy of `value[index]`."""

    @abc.abstractmethod
    def loop(
        self, axis: Axis, body: Callable[..., Sequence[Value]], *state: Value
    ) -> Sequence[Value]:
        """Repeat `state = body(index, *state)`. The caller gives the first state up."""

    @abc.abstractmethod
    def stack(self, axis: Axis, body: Callable[[Extent], dict[str, Value]]) -> dict[str, Value]:
        """Each of `body(index)`'s values, stacked along a new first axis."""

    @abc.abstractmethod
    def tap(self, name: str, value: Value, shape: Shape) -> Value:
        """Mark a value that qualification may read and replace."""

    @abc.abstractmethod
    def output(self, name: str, value: Value, shape: Shape) -> None: ...
