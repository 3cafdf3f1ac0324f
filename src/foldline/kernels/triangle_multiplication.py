"""The triangle multiplication in three launches. Its operands are stored channel by channel."""

import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel, affine, matrix
from foldline.kernels.grid import launch_over_cells
from foldline.kernels.product import multiply
from foldline.kernels.tiles import at, cell_rows, layer_norm, normed_cells, project, sigmoid
from foldline.layers.triangle import TriangleMultiplication
from foldline.program.machine import Value


@Kernel
def triangle_operands(
    pair, mask, norm, values, gates, operands, tokens, WIDTH: tl.constexpr, ROWS: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    x = normed_cells(pair, norm, values, WIDTH, ROWS)
    cells = first.to(tl.int32) + rows
    present = tl.load(mask + cells // tokens) * tl.load(mask + cells % tokens)
    # The projections have no bias, so a masked cell's operands come out as zero.
    x = tl.where(present[:, None] > 0.5, x, 0.0).to(x.dtype)
    for start in range(0, 2 * WIDTH, STEP):
        channels = start + tl.arange(0, STEP)
        gated = project(x, values, channels) * sigmoid(project(x, gates, channels))
        planes = channels.to(tl.int64) * tokens * tokens
        tl.store(operands + first + rows[:, None] + planes[None, :], gated)


@Kernel
def triangle_update(
    pair, product, norm, out_norm, out, gate, tokens, WIDTH: tl.constexpr, ROWS: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    planes = tl.arange(0, WIDTH).to(tl.int64) * tokens * tokens
    y = layer_norm(tl.load(product + first + rows[:, None] + planes[None, :]), out_norm, out)
    x = normed_cells(pair, norm, gate, WIDTH, ROWS)
    for start in range(0, WIDTH, STEP):
        channels = start + tl.arange(0, STEP)
        cells = at(pair + first * WIDTH, rows, channels, WIDTH)
        update = project(y, out, channels) * sigmoid(project(x, gate, channels))
        tl.store(cells, tl.load(cells) + update)


def fuse(e: Emitter, block: TriangleMultiplication, pair: Value, mask: Value) -> Value:
    tokens, _, width = pair.shape
    norm = affine(e, block.norm)
    operands = e.empty([2, width, tokens, tokens], "narrow")
    weights = matrix(e, block.left, block.right), matrix(e, block.left_gate, block.right_gate)
    args = mask, norm, *weights, operands, tokens
    launch_over_cells(e, triangle_operands, pair, *args, dividing=2 * width)
    product = multiply(
        e, "triangle_product", operands, tokens, tokens, depth_first=not block.outgoing
    )
    out = affine(e, block.out_norm), matrix(e, block.out), matrix(e, block.out_gate)
    launch_over_cells(e, triangle_update, pair, product, norm, *out, tokens, dividing=width)
    return pair
