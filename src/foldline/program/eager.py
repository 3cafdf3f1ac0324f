"""Runs a model in plain PyTorch, with the native runtime's padding, replay and trace."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foldline.program.machine import Axis, Dtype, Machine, Shape, padded_shape, true_shape


def _corner(shape: Shape) -> tuple[slice, ...]:
    return tuple(slice(extent) for extent in true_shape(shape))


class EagerMachine(Machine):
    """Draws that are not replayed come from PyTorch's generator, not the runtime's."""

    max_tokens = 1 << 20

    def __init__(
        self,
        tensors: Mapping[str, np.ndarray],
        options: Mapping[str, int],
        replay: Mapping[str, np.ndarray],
        device: torch.device,
    ) -> None:
        self.given = {**tensors, **replay}
        self.options = options
        self.replay = replay
        self.device = device
        self.indices: list[int] = []
        self.trace: dict[str, np.ndarray] = {}

    def job_axis(self, name: str, *, of: str, limit: int, default: int | None = None) -> Axis:
        extent = default if default and of not in self.given else len(self.given[of])
        return Axis(extent, extent)

    def option_axis(self, name: str, *, default: int, limit: int, least: int = 1) -> Axis:
        extent = self.options.get(name, default)
        return Axis(extent, extent)

    def derived_axis(self, name: str, axis: Axis, *, plus: int = 0, most: int) -> Axis:
        extent = min(axis.true + plus, most)
        return Axis(extent, extent)

    def linear_axis(
        self, name: str, terms: Mapping[Axis, int], *, plus: int = 0, over: int = 1
    ) -> Axis:
        extent = plus + sum(axis.true * factor for axis, factor in terms.items())
        return Axis(-(-extent // over), -(-extent // over))

    def pad(self, axis: Axis, multiple: int, *, tiled: bool = False) -> Axis:
        return Axis(axis.true, -(-axis.true // multiple) * multiple)

    def stage(self, name: str) -> None:
        pass

    def _padded(self, name: str, values: Any, shape: Shape, dtype: Dtype, fill: float) -> Tensor:
        padded = self.zeros(shape, dtype).fill_(fill)
        if values is not None:
            if tuple(values.shape) != true_shape(shape):
                raise ValueError(f"{name} has shape {values.shape}, not {true_shape(shape)}")
            padded[_corner(shape)] = torch.from_numpy(np.array(values))
        return padded

    def input(
        self, name: str, shape: Shape, dtype: Dtype, *, fill: float = 0, optional: bool = False
    ) -> Tensor:
        values = self.given.get(name) if optional else self.given[name]
        return self._padded(name, values, shape, dtype, fill)

    def normal(self, name: str, shape: Shape, *, stream_axes: int = 0) -> Tensor:
        values = self.replay.get(name, torch.randn(true_shape(shape)).numpy())
        return self._padded(name, values, shape, "f32", 0)

    def uniform(self, name: str, shape: Shape, *, stream_axes: int = 0) -> Tensor:
        values = self.replay.get(name, torch.rand(true_shape(shape)).numpy())
        return self._padded(name, values, shape, "f32", 0)

    def subsets(self, name: str, shape: Shape, *, population: Axis) -> Tensor:
        draws, size = true_shape(shape)
        drawn = torch.rand(draws, population.true).argsort()[:, :size].numpy()
        return self._padded(name, self.replay.get(name, drawn), shape, "i32", -1)

    def zeros(self, shape: Shape, dtype: Dtype) -> Tensor:
        kind = torch.int32 if dtype == "i32" else torch.float32
        return torch.zeros(padded_shape(shape), dtype=kind, device=self.device)

    def run(self, block: nn.Module, *args: Tensor) -> Any:
        return block(*args)

    def select(self, value: Tensor, index: int) -> Tensor:
        return value[index].clone()

    def _iterate(self, index: int, body: Callable[..., Any], *state: Tensor) -> Any:
        self.indices.append(index)
        result = body(index, *state)
        self.indices.pop()
        return result

    def loop(
        self, axis: Axis, body: Callable[..., Sequence[Tensor]], *state: Tensor
    ) -> Sequence[Tensor]:
        for index in range(axis.true):
            state = self._iterate(index, body, *state)
        return state

    def stack(self, axis: Axis, body: Callable[[int], dict[str, Tensor]]) -> dict[str, Tensor]:
        results = [self._iterate(index, body) for index in range(axis.true)]
        return {name: torch.stack([result[name] for result in results]) for name in results[0]}

    def tap(self, name: str, value: Tensor, shape: Shape) -> Tensor:
        name = "/".join([name, *map(str, self.indices)])
        if name not in self.replay:
            return value
        self.output(name, value, shape)
        return self._padded(name, self.replay[name], shape, "f32", 0).to(value.dtype)

    def output(self, name: str, value: Tensor, shape: Shape) -> None:
        self.trace[name] = value[_corner(shape)].float().cpu().numpy().copy()


@torch.no_grad()
def run(
    model: nn.Module,
    tensors: Mapping[str, np.ndarray],
    *,
    samples: int,
    steps: int,
    recycles: int,
    replay: Mapping[str, np.ndarray] | None = None,
) -> dict[str, np.ndarray]:
    """Fold a prepared job's tensors. Returns the outputs, and our value of each replayed tap."""
    options = {"samples": samples, "steps": steps, "recycles": recycles}
    machine = EagerMachine(tensors, options, replay or {}, next(model.parameters()).device)
    model(machine)
    return machine.trace
