"""The outer product mean: one large product over the MSA's rows, then its projection."""

import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel, affine, biases, matrix, require_tile_width
from foldline.kernels.grid import launch_over_cells
from foldline.kernels.product import multiply
from foldline.kernels.tiles import at, cell_rows, normed_cells, project
from foldline.layers.msa import OuterProductMean
from foldline.program.machine import Value

_EPSILON = tl.constexpr(OuterProductMean.EPSILON)


@Kernel
def outer_operands(
    msa, row_mask, norm, weights, left, right, tokens, WIDTH: tl.constexpr, HIDDEN: tl.constexpr,
    ROWS: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    x = normed_cells(msa, norm, weights, WIDTH, ROWS)
    present = tl.load(row_mask + (first.to(tl.int32) + rows) // tokens)[:, None]
    hidden = tl.arange(0, HIDDEN)
    tl.store(at(left + first * HIDDEN, rows, hidden, HIDDEN), project(x, weights, hidden) * present)
    y = project(x, weights, HIDDEN + hidden)
    tl.store(at(right + first * HIDDEN, rows, hidden, HIDDEN), y * present)


@Kernel
def outer_update(
    pair, products, row_mask, weights, bias, tokens, depth, WIDTH: tl.constexpr,
    HIDDEN: tl.constexpr, MEAN_FIRST: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    """Project `products` [N, HIDDEN, N, HIDDEN], and add their mean to the pair."""
    first, rows = cell_rows(ROWS)
    cell = first.to(tl.int32) + rows
    starts = (cell // tokens).to(tl.int64) * HIDDEN * tokens + cell % tokens
    hidden, channels = tl.arange(0, HIDDEN), tl.arange(0, WIDTH)
    total = tl.zeros((ROWS, WIDTH), tl.float32)
    for left in range(HIDDEN):
        x = tl.load(at(products, starts + left * tokens, hidden, HIDDEN))
        w = tl.load(at(weights + left * HIDDEN, channels, hidden, HIDDEN * HIDDEN))
        total = tl.dot(x, tl.trans(w), total)
    counts = tl.zeros((1024,), tl.float32)
    for start in range(0, depth, 1024):
        row = start + tl.arange(0, 1024)
        counts += tl.load(row_mask + row, row < depth, 0.0)
    offset = tl.load(bias + channels)[None, :]
    if MEAN_FIRST:
        mean = total * (1 / tl.sum(counts)) + offset
    else:
        mean = (total + offset) * (1 / (tl.sum(counts) + _EPSILON))
    cells = at(pair + first * WIDTH, rows, channels, WIDTH)
    tl.store(cells, tl.load(cells) + mean)


def fuse(e: Emitter, block: OuterProductMean, pair: Value, msa: Value, row_mask: Value) -> Value:
    depth, tokens, _ = msa.shape
    hidden = require_tile_width("the outer product's width", block.left.out_features)
    operands = e.empty([2, 1, depth, tokens * hidden], "narrow")
    weights = affine(e, block.norm), matrix(e, block.left, block.right)
    args = row_mask, *weights, operands[0], operands[1], tokens
    launch_over_cells(e, outer_operands, msa, *args, HIDDEN=hidden)
    products = multiply(e, "outer_product", operands, tokens * hidden, depth, depth_first=True)
    out = matrix(e, block.out), biases(e, block.out)
    args = products, row_mask, *out, tokens, depth
    launch_over_cells(e, outer_update, pair, *args, HIDDEN=hidden, MEAN_FIRST=block.mean_first)
    return pair
