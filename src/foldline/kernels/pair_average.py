"""The wide pair-weighted average of an MSA, in four launches."""

import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel, affine, matrix, require_tile_width
from foldline.kernels.grid import launch_over_cells
from foldline.kernels.tiles import LOG2_E, at, cell_rows, normed_cells, project, sigmoid
from foldline.kernels.tuning import tile
from foldline.layers.msa import WidePairWeightedAverage
from foldline.program.machine import Value


@Kernel
def average_weights(bias, out, tokens, ROWS: tl.constexpr, STEP: tl.constexpr):
    """The softmax of each row of `bias` [H N, N]."""
    first, rows = cell_rows(ROWS)
    bias += first * tokens
    out += first * tokens
    top = tl.full((ROWS,), float("-inf"), tl.float32)
    total = tl.zeros((ROWS,), tl.float32)
    for start in range(0, tokens, STEP):
        keys = start + tl.arange(0, STEP)
        logits = tl.load(at(bias, rows, keys, tokens), keys[None, :] < tokens, float("-inf"))
        logits = logits.to(tl.float32) * LOG2_E
        new_top = tl.maximum(top, tl.max(logits, 1))
        total = total * tl.exp2(top - new_top) + tl.sum(tl.exp2(logits - new_top[:, None]), 1)
        top = new_top
    for start in range(0, tokens, STEP):
        keys = start + tl.arange(0, STEP)
        inside = keys[None, :] < tokens
        logits = tl.load(at(bias, rows, keys, tokens), inside, 0.0).to(tl.float32) * LOG2_E
        weights = tl.exp2(logits - top[:, None]) / total[:, None]
        tl.store(at(out, rows, keys, tokens), weights, inside)


@Kernel
def average_values(
    msa, norm, weights, values, WIDTH: tl.constexpr, INNER: tl.constexpr, ROWS: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    x = normed_cells(msa, norm, weights, WIDTH, ROWS)
    for start in range(0, INNER, STEP):
        channels = start + tl.arange(0, STEP)
        tl.store(at(values + first * INNER, rows, channels, INNER), project(x, weights, channels))


@Kernel
def average_product(
    weights, values, out, tokens, INNER: tl.constexpr, HEAD: tl.constexpr, ROWS: tl.constexpr,
    COLUMNS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """[H, N, N] by [M, N, INNER]. A tile's columns are one head's, in several rows of the MSA."""
    queries = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    asked = queries[:, None] < tokens
    queries = tl.minimum(queries, tokens - 1)
    head, columns = tl.program_id(1), tl.arange(0, COLUMNS)
    weights += head.to(tl.int64) * tokens * tokens
    corner = tl.program_id(2).to(tl.int64) * (COLUMNS // HEAD) * tokens * INNER + head * HEAD
    columns = columns // HEAD * tokens * INNER + columns % HEAD
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, tokens, STEP):
        keys = start + tl.arange(0, STEP)
        shares = tl.load(at(weights, queries, keys, tokens), keys[None, :] < tokens, 0.0)
        cells = at(values + corner, tl.minimum(keys, tokens - 1), columns, INNER)
        total = tl.dot(shares, tl.load(cells), total)
    tl.store(at(out + corner, queries, columns, INNER), total, asked)


@Kernel
def average_update(
    msa, mixed, norm, gate, out, WIDTH: tl.constexpr, INNER: tl.constexpr, ROWS: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    columns = tl.arange(0, WIDTH)
    x = normed_cells(msa, norm, gate, WIDTH, ROWS)
    total = tl.zeros((ROWS, WIDTH), tl.float32)
    for start in range(0, INNER, STEP):
        channels = start + tl.arange(0, STEP)
        part = tl.load(at(mixed + first * INNER, rows, channels, INNER))
        gated = (part * sigmoid(project(x, gate, channels))).to(x.dtype)
        total = tl.dot(gated, tl.trans(tl.load(at(out, columns, channels, INNER))), total)
    cells = at(msa + first * WIDTH, rows, columns, WIDTH)
    tl.store(cells, tl.load(cells) + total)


def fuse(e: Emitter, block: WidePairWeightedAverage, msa: Value, bias: Value) -> Value:
    (depth, tokens, _), inner = msa.shape, block.value.out_features
    head = require_tile_width("an MSA average's head", inner // block.heads)
    weights, sides = e.empty(bias.shape, "narrow"), tile("average_weights")
    grid = [e.tiles(block.heads * tokens, sides["ROWS"])]
    e.launch(average_weights, grid, bias, weights, tokens, **sides)

    norm = affine(e, block.norm)
    values, mixed = (e.empty([depth, tokens, inner], "narrow") for _ in range(2))
    args = norm, matrix(e, block.value), values
    launch_over_cells(e, average_values, msa, *args, dividing=inner, INNER=inner)

    # The MSA's depth is a multiple of 16, so its rows fill every tile.
    sides = tile("average_product", COLUMNS=16 * head)
    grid = [e.tiles(tokens, sides["ROWS"]), block.heads, e.tiles(depth, sides["COLUMNS"] // head)]
    e.launch(average_product, grid, weights, values, mixed, tokens, INNER=inner, HEAD=head, **sides)

    out = matrix(e, block.gate), matrix(e, block.out)
    launch_over_cells(e, average_update, msa, mixed, norm, *out, dividing=inner, INNER=inner)
    return msa
