"""The SwiGLU with a third projection. Its `up` matrix is gate, value and scale: [3 HIDDEN, C]."""

import math

import triton
import triton.language as tl

from foldline.kernels.dense import add_projection
from foldline.kernels.emitter import Emitter, Kernel, matrix
from foldline.kernels.tiles import at, project, sigmoid
from foldline.kernels.tuning import tile
from foldline.layers.conditioned import ScaledSwiGlu
from foldline.program.machine import Value


@triton.jit
def scaled_swiglu(x, up, down, HIDDEN: tl.constexpr, STEP: tl.constexpr):
    """For a thin state: [R, C] -> [R, C], without leaving registers."""
    columns = tl.arange(0, x.shape[1])
    total = tl.zeros(x.shape, tl.float32)
    for start in range(0, HIDDEN, STEP):
        hidden = start + tl.arange(0, STEP)
        gate = project(x, up, hidden)
        active = gate * sigmoid(gate) * project(x, up, HIDDEN + hidden)
        active = (active * project(x, up, 2 * HIDDEN + hidden)).to(x.dtype)
        total = tl.dot(active, tl.trans(tl.load(at(down, columns, hidden, HIDDEN))), total)
    return total


@Kernel
def expand_scaled_swiglu(
    x, up, out, count, DEPTH: tl.constexpr, HIDDEN: tl.constexpr, ROWS: tl.constexpr,
    COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """For a wide state: [count, DEPTH] -> the hidden units [count, HIDDEN]."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    inside = rows[:, None] < count
    rows = tl.minimum(rows, count - 1)
    gate = tl.zeros((ROWS, COLUMNS), tl.float32)
    value = tl.zeros((ROWS, COLUMNS), tl.float32)
    scale = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, DEPTH, STEP):
        k = start + tl.arange(0, STEP)
        part, weights = tl.load(at(x, rows, k, DEPTH)), at(up, columns, k, DEPTH)
        gate = tl.dot(part, tl.trans(tl.load(weights)), gate)
        value = tl.dot(part, tl.trans(tl.load(weights + HIDDEN * DEPTH)), value)
        scale = tl.dot(part, tl.trans(tl.load(weights + 2 * HIDDEN * DEPTH)), scale)
    tl.store(at(out, rows, columns, HIDDEN), gate * sigmoid(gate) * value * scale, inside)


def add_scaled_swiglu(
    e: Emitter, state: Value, x: Value, layers: ScaledSwiGlu, gate: Value
) -> None:
    *rows, depth = x.shape
    count, width = math.prod(rows), layers.out.in_features
    hidden, sides = (
        e.empty([*rows, width], "narrow"),
        tile("expand_swiglu", COLUMNS=width, STEP=depth),
    )
    grid = [e.tiles(count, sides["ROWS"]), width // sides["COLUMNS"]]
    up = matrix(e, layers.gate, layers.value, layers.scale)
    e.launch(expand_scaled_swiglu, grid, x, up, hidden, count, DEPTH=depth, HIDDEN=width, **sides)
    add_projection(e, state, hidden, layers.out, gate)
