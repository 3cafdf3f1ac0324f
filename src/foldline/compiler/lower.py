"""Turns each block that a model runs into fused kernels or a graph."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, BinaryIO

from torch import Tensor, nn

from foldline.compiler import weights
from foldline.compiler.graphs import Graph, Port, signature
from foldline.kernels.emitter import Kernel, Specialisation
from foldline.kernels.registry import FUSED, FUSED_TOGETHER
from foldline.layers.block import Block, Update
from foldline.program.machine import Axis, Extent
from foldline.program.recorder import Recorder
from foldline.program.symbols import View, ceil_div, encode

_TRITON_TYPES = {"f32": "*fp32", "bf16": "*bf16", "i32": "*i32"}
# Triton appends two scratch pointers to every kernel's parameters. Ours use neither.
_SCRATCH_ARGUMENTS = [{"null": True}] * 2


def _unique(stem: str, taken: list[str]) -> str:
    repeats = sum(bool(re.fullmatch(rf"{stem}(_\d+)?", name)) for name in taken)
    return f"{stem}_{repeats + 1}" if repeats else stem


class Lowering(Recorder):
    """Also the `Emitter` that fused blocks launch their kernels through."""

    def __init__(self, file: BinaryIO, *, narrow: str, fused: bool, max_tokens: int) -> None:
        super().__init__(narrow=narrow, max_tokens=max_tokens)
        self.file = file
        self.fused = fused
        self.graphs: dict[tuple[Any, ...], Graph] = {}
        self.kernels: dict[Specialisation, str] = {}
        self._given_up: set[int] = set()

    def program(self) -> dict[str, Any]:
        graphs = [
            {"name": graph.name, "inputs": graph.input_names, "outputs": graph.output_names}
            for graph in self.graphs.values()
        ]
        return {**super().program(), "graphs": graphs, "kernels": []}

    def constant(self, tensor: Tensor, dtype: str) -> View:
        dtype = self.narrow if dtype == "narrow" else dtype
        offset = weights.append(self.file, tensor, dtype)
        return self.empty(tuple(tensor.shape), dtype, weights_offset=offset)

    def tiles(self, extent: Extent, tile: int) -> Extent:
        return -(-extent // tile) if isinstance(extent, int) else ceil_div(extent, tile)

    def launch(self, kernel: Kernel, grid: Sequence[Extent], *args: Any, **constants: Any) -> None:
        types = [_TRITON_TYPES[arg.dtype] if isinstance(arg, View) else "i32" for arg in args]
        key = kernel.specialise(types, constants)
        self.kernels.setdefault(key, _unique(key.function, list(self.kernels.values())))
        values = [{"view": a.encode()} if isinstance(a, View) else {"i32": encode(a)} for a in args]
        self.emit(
            "kernel",
            kernel=list(self.kernels).index(key),
            grid=[encode(extent) for extent in (*grid, 1, 1)[:3]],
            args=values + _SCRATCH_ARGUMENTS,
        )

    def run(self, block: nn.Module, *args: View) -> Any:
        assert isinstance(block, Block)
        if any(arg.buffer in self._given_up for arg in args):
            raise ValueError(f"{type(block).__name__} reads a value that an update has replaced")
        if self.fused and type(block) in FUSED:
            result = FUSED[type(block)](self, block, *args)
        else:
            result = self._run_graph(block, *args)
        # A fused update works in place. Holding graphs to the same rule finds misuse on a CPU.
        if isinstance(block, Update) and result.buffer != args[0].buffer:
            self._given_up.add(args[0].buffer)
        return result

    def run_each(self, blocks: Iterable[nn.Module], *args: View) -> list[View]:
        blocks = list(blocks)
        if self.fused and type(blocks[0]) in FUSED_TOGETHER:
            return FUSED_TOGETHER[type(blocks[0])](self, blocks, *args)
        return super().run_each(blocks, *args)

    def loop(self, axis: Axis, body: Callable[..., Sequence[View]], *state: View) -> Sequence[View]:
        state = tuple(super().loop(axis, body, *state))
        self._given_up -= {view.buffer for view in state}
        return state

    def _run_graph(self, block: Block, *args: View) -> View | tuple[View, ...]:
        inputs = [*args, *(self.constant(p, weights.storage(p)) for p in block.parameters())]
        ports = [Port.of(view) for view in inputs]
        key = signature(block, ports)
        if key not in self.graphs:
            stem = re.sub(r"(?<!^)(?=[A-Z])", "_", type(block).__name__).lower()
            name = _unique(stem, [graph.name for graph in self.graphs.values()])
            self.graphs[key] = Graph(name, block, ports, self.narrow)
        outputs = tuple(self.empty(port.shape, port.dtype) for port in self.graphs[key].outputs)
        self.emit(
            "graph",
            graph=list(self.graphs).index(key),
            inputs=[view.encode() for view in inputs],
            outputs=[view.encode() for view in outputs],
        )
        return outputs if len(outputs) > 1 else outputs[0]
