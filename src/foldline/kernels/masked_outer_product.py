"""The outer product mean with a mask for each cell of the MSA, and a count for each pair."""

import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel, affine, biases, matrix, require_tile_width
from foldline.kernels.grid import launch_over_cells
from foldline.kernels.product import multiply
from foldline.kernels.tiles import at, cell_rows, normed_cells, project
from foldline.layers.masked_outer_product import MaskedOuterProduct
from foldline.program.machine import Value


@Kernel
def masked_outer_operands(
    msa, present, norm, weights, left, right, WIDTH: tl.constexpr, HIDDEN: tl.constexpr,
    ROWS: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    x = normed_cells(msa, norm, weights, WIDTH, ROWS)
    kept = tl.load(present + first + rows)[:, None]
    hidden = tl.arange(0, HIDDEN)
    tl.store(at(left + first * HIDDEN, rows, hidden, HIDDEN), project(x, weights, hidden) * kept)
    y = project(x, weights, HIDDEN + hidden)
    tl.store(at(right + first * HIDDEN, rows, hidden, HIDDEN), y * kept)


@Kernel
def masked_outer_update(
    pair, products, counts, weights, bias, tokens, WIDTH: tl.constexpr, HIDDEN: tl.constexpr,
    ROWS: tl.constexpr,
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
    mean = (total + tl.load(bias + channels)[None, :]) * (1 / tl.load(counts + cell))[:, None]
    cells = at(pair + first * WIDTH, rows, channels, WIDTH)
    tl.store(cells, tl.load(cells) + mean)


def fuse(
    e: Emitter, block: MaskedOuterProduct, pair: Value, msa: Value, present: Value, counts: Value
) -> Value:
    depth, tokens, _ = msa.shape
    hidden = require_tile_width("the outer product's width", block.left.out_features)
    operands = e.empty([2, 1, depth, tokens * hidden], "narrow")
    weights = affine(e, block.norm), matrix(e, block.left, block.right)
    args = present, *weights, operands[0], operands[1]
    launch_over_cells(e, masked_outer_operands, msa, *args, HIDDEN=hidden)
    products = multiply(e, "outer_product", operands, tokens * hidden, depth, depth_first=True)
    out = matrix(e, block.out), biases(e, block.out)
    launch_over_cells(e, masked_outer_update, pair, products, counts, *out, tokens, HIDDEN=hidden)
    return pair
