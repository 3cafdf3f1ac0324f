"""Norms and matrix products of wide states, with what follows each product fused into it.

States are [.., N, C] in fp32. A modulation [N, C] repeats for every sample.
"""

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import nn

from foldline.kernels.emitter import Emitter, Kernel, affine, biases, matrix
from foldline.kernels.tiles import at, sigmoid
from foldline.kernels.tuning import tile
from foldline.layers.conditioned import AdaptiveNorm, Modulation
from foldline.layers.transition import SwiGlu, Transition
from foldline.program.machine import Extent, Value


@Kernel
def normalise(
    state, scale, shift, out, tokens, WIDTH: tl.constexpr, MODE: tl.constexpr, ROWS: tl.constexpr
):
    """MODE 0 scales and shifts by vectors, 1 by modulations; 2 copies the state to `shift`."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.arange(0, triton.next_power_of_2(WIDTH))
    inside = columns[None, :] < WIDTH
    raw = tl.load(at(state, rows, columns, WIDTH), inside, 0.0)
    x = tl.where(inside, raw - (tl.sum(raw, 1) / WIDTH)[:, None], 0.0)
    x *= tl.rsqrt(tl.sum(x * x, 1) / WIDTH + 1e-5)[:, None]
    if MODE == 2:
        tl.store(at(shift, rows, columns, WIDTH), raw, inside)
    else:
        own = rows % tokens * MODE
        x *= tl.load(at(scale, own, columns, WIDTH), inside)
        x += tl.load(at(shift, own, columns, WIDTH), inside)
    tl.store(at(out, rows, columns, WIDTH), x, inside)


@triton.jit
def _tile(count, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Rows past the end repeat the last one, so that only stores need the mask."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    return tl.minimum(rows, count - 1), columns, rows[:, None] < count


@triton.jit
def _product(x, weights, rows, columns, DEPTH: tl.constexpr, STEP: tl.constexpr):
    total = tl.zeros((rows.shape[0], columns.shape[0]), tl.float32)
    for start in range(0, DEPTH, STEP):
        k = start + tl.arange(0, STEP)
        w = tl.load(at(weights, columns, k, DEPTH))
        total = tl.dot(tl.load(at(x, rows, k, DEPTH)), tl.trans(w), total)
    return total


@Kernel
def expand(
    x, weights, bias, out, count, DEPTH: tl.constexpr, WIDTH: tl.constexpr, ROWS: tl.constexpr,
    COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    rows, columns, inside = _tile(count, ROWS, COLUMNS)
    y = _product(x, weights, rows, columns, DEPTH, STEP) + tl.load(bias + columns)[None, :]
    tl.store(at(out, rows, columns, WIDTH), y, inside)


@Kernel
def expand_swiglu(
    x, weights, out, count, DEPTH: tl.constexpr, WIDTH: tl.constexpr, ROWS: tl.constexpr,
    COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """`weights` alternates gate and value rows, so that one product gives both."""
    rows, columns, inside = _tile(count, ROWS, 2 * COLUMNS)
    both = _product(x, weights, rows, columns, DEPTH, STEP)
    gate, value = tl.split(tl.reshape(both, (ROWS, COLUMNS, 2)))
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    tl.store(at(out, rows, columns, WIDTH), gate * sigmoid(gate) * value, inside)


@Kernel
def contract(
    x, weights, gate, state, count, tokens, DEPTH: tl.constexpr, WIDTH: tl.constexpr,
    GATED: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    rows, columns, inside = _tile(count, ROWS, COLUMNS)
    update = _product(x, weights, rows, columns, DEPTH, STEP)
    if GATED:
        update *= tl.load(at(gate, rows % tokens, columns, WIDTH))
    cells = at(state, rows, columns, WIDTH)
    tl.store(cells, tl.load(cells, inside) + update, inside)


@Kernel
def modulations(
    raw, normed, weights, bias, out, count, DEPTH: tl.constexpr, WIDTH: tl.constexpr,
    PLANES: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """Every plane of every block's `Modulation`, in its order."""
    rows, columns, inside = _tile(count, ROWS, COLUMNS)
    plane = tl.program_id(2)
    is_gate = plane % PLANES < 2
    x = raw if is_gate else normed
    y = _product(x, weights + plane * WIDTH * DEPTH, rows, columns, DEPTH, STEP)
    y += tl.load(bias + plane * WIDTH + columns)[None, :]
    y = tl.where(is_gate | (plane % 2 == 0), sigmoid(y), y)
    tl.store(at(out + plane.to(tl.int64) * count * WIDTH, rows, columns, WIDTH), y, inside)


def _rows(state: Value) -> Extent:
    return math.prod(state.shape[:-1])


def _normalised(e: Emitter, state: Value, scale: Value, shift: Value, mode: int) -> Value:
    out, sides = e.empty(state.shape, "narrow"), tile("normalise")
    grid, args = [e.tiles(_rows(state), sides["ROWS"])], (scale, shift, out, state.shape[-2])
    e.launch(normalise, grid, state, *args, WIDTH=state.shape[-1], MODE=mode, **sides)
    return out


def layer_normed(e: Emitter, state: Value, norm: nn.LayerNorm) -> Value:
    vectors = affine(e, norm)
    return _normalised(e, state, vectors[0], vectors[1], mode=0)


def modulated(e: Emitter, state: Value, modulation: Value, norm: int) -> Value:
    return _normalised(e, state, modulation[2 + 2 * norm], modulation[3 + 2 * norm], mode=1)


def _launch_product(
    e: Emitter, kernel: Kernel, x: Value, width: int, *args: Value, batch: int = 1, **constants: int
) -> None:
    depth = x.shape[-1]
    sides = tile(kernel.source.__name__, COLUMNS=width, STEP=depth)
    grid = [e.tiles(_rows(x), sides["ROWS"]), width // sides["COLUMNS"], batch]
    e.launch(kernel, grid, x, *args, DEPTH=depth, WIDTH=width, **constants, **sides)


def expanded(e: Emitter, x: Value, *layers: nn.Linear) -> Value:
    """The layers' outputs side by side."""
    width = sum(layer.out_features for layer in layers)
    out = e.empty([*x.shape[:-1], width], "narrow")
    _launch_product(e, expand, x, width, matrix(e, *layers), biases(e, *layers), out, _rows(x))
    return out


def add_projection(
    e: Emitter, state: Value, x: Value, layer: nn.Linear, gate: Value | None
) -> None:
    args = matrix(e, layer), x if gate is None else gate, state, _rows(x), state.shape[-2]
    _launch_product(e, contract, x, state.shape[-1], *args, GATED=gate is not None)


def add_swiglu(e: Emitter, state: Value, x: Value, layers: SwiGlu, gate: Value | None) -> None:
    width = layers.out.in_features
    hidden = e.empty([*x.shape[:-1], width], "narrow")
    weights = matrix(e, torch.stack([layers.gate.weight, layers.value.weight], 1).flatten(0, 1))
    _launch_product(e, expand_swiglu, x, width, weights, hidden, _rows(x))
    add_projection(e, state, hidden, layers.out, gate)


def fuse_transition(e: Emitter, block: Transition, state: Value) -> Value:
    add_swiglu(e, state, layer_normed(e, state, block.norm), block.swiglu, None)
    return state


def fuse_modulations(e: Emitter, blocks: Sequence[Modulation], signal: Value) -> list[Value]:
    layers, weights = [], []
    for block in blocks:
        layers += [block.attention_gate, block.transition_gate]
        weights += [block.attention_gate.weight, block.transition_gate.weight]
        for adaptive in block.norms:
            assert isinstance(adaptive, AdaptiveNorm)
            layers += [adaptive.scale, adaptive.shift]
            # With each norm's scale in its weights, all of them read one standardised signal.
            weights += [layer.weight * adaptive.norm.weight for layer in layers[-2:]]
    raw = e.empty(signal.shape, "narrow")
    normed = _normalised(e, signal, raw, raw, mode=2)
    count, width, planes = signal.shape[0], layers[0].out_features, len(layers) // len(blocks)
    out = e.empty([len(blocks), planes, count, width], "narrow")
    args = normed, matrix(e, *weights), biases(e, *layers), out, count
    _launch_product(e, modulations, raw, width, *args, batch=len(layers), PLANES=planes)
    return [out[index] for index in range(len(blocks))]
