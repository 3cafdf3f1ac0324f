"""Batched matrix products of two activations, at sizes known only when the job arrives."""

import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel
from foldline.kernels.tiles import at
from foldline.kernels.tuning import tile
from foldline.program.machine import Extent, Value

_BAND = tl.constexpr(8)


@Kernel
def square_product(
    left, right, out, size, depth, DEPTH_FIRST: tl.constexpr, ROWS: tl.constexpr,
    COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """out[b, i, j] = sum over k of left[b, i, k] right[b, j, k]; or [b, k, i] and [b, k, j]."""
    batch = tl.program_id(1).to(tl.int64)
    left += batch * size * depth
    right += batch * size * depth
    # Tiles go down bands of rows, so that neighbouring programs share operands in the L2 cache.
    per_band = _BAND * tl.cdiv(size, COLUMNS)
    band, place = tl.program_id(0) // per_band, tl.program_id(0) % per_band
    height = tl.minimum(tl.cdiv(size, ROWS) - band * _BAND, _BAND)
    rows = (band * _BAND + place % height) * ROWS + tl.arange(0, ROWS)
    columns = place // height * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, depth, STEP):
        k = start + tl.arange(0, STEP)
        if DEPTH_FIRST:
            inside = k[:, None] < depth
            a = tl.trans(tl.load(at(left, k, rows, size), inside & (rows[None, :] < size), 0.0))
            b = tl.load(at(right, k, columns, size), inside & (columns[None, :] < size), 0.0)
        else:
            inside = k[None, :] < depth
            a = tl.load(at(left, rows, k, depth), inside & (rows[:, None] < size), 0.0)
            b = tl.load(at(right, columns, k, depth), inside & (columns[:, None] < size), 0.0)
            b = tl.trans(b)
        total = tl.dot(a, b, total)
    cells = at(out + batch * size * size, rows.to(tl.int64), columns, size)
    tl.store(cells, total, (rows[:, None] < size) & (columns[None, :] < size))


def multiply(
    e: Emitter, tuning: str, operands: Value, size: Extent, depth: Extent, *, depth_first: bool
) -> Value:
    """[2, B, size, depth], or [2, B, depth, size] -> [B, size, size]."""
    sides, batch = tile(tuning), operands.shape[1]
    out = e.empty([batch, size, size], "narrow")
    grid = [e.tiles(size, sides["ROWS"]) * e.tiles(size, sides["COLUMNS"]), batch]
    args = operands[0], operands[1], out, size, depth
    e.launch(square_product, grid, *args, DEPTH_FIRST=depth_first, **sides)
    return out
