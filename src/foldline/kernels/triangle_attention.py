"""The triangle attention in three launches. The mask travels in the bias."""

import triton
import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel, affine, matrix, require_tile_width
from foldline.kernels.grid import head_matrix, launch_over_cells, store_bias
from foldline.kernels.tiles import (
    LOG2_E,
    at,
    cell_rows,
    layer_norm,
    normed_cells,
    project,
    sigmoid,
    softmax_step,
)
from foldline.kernels.tuning import tile
from foldline.layers.triangle import TriangleAttention
from foldline.program.machine import Value

# Leaves a factor of 2^26 or more to fp32's limits, for the values and for a row's lesser weights.
_SAFE_SUM = tl.constexpr(2.0**100)


@Kernel
def attention_operands(
    pair, mask, norm, weights, bias_weights, qkv, bias, tokens, WIDTH: tl.constexpr,
    INNER: tl.constexpr, HEADS: tl.constexpr, TRANSPOSED: tl.constexpr, ROWS: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    if TRANSPOSED:
        # Walk down the pair's columns: its cells are wide, and the bias's are not.
        place = first.to(tl.int32) + rows
        rows = (place % tokens * tokens + place // tokens).to(tl.int64)
    else:
        pair += first * WIDTH
        qkv += first * 3 * INNER
    x = layer_norm(tl.load(at(pair, rows, tl.arange(0, WIDTH), WIDTH)), norm, weights)
    store_bias(x, bias_weights, mask, bias, first, tokens, HEADS)
    for start in range(0, 3 * INNER, STEP):
        channels = start + tl.arange(0, STEP)
        tl.store(at(qkv, rows, channels, 3 * INNER), project(x, weights, channels))


@triton.jit
def _attend(q, cells, bias, top, total, mixed, WIDTH: tl.constexpr, SHIFTED: tl.constexpr):
    logits = tl.dot(q, tl.trans(tl.load(cells + WIDTH)), bias)
    values = tl.load(cells + 2 * WIDTH)
    if SHIFTED:
        return softmax_step(logits, values, top, total, mixed)
    else:
        weights = tl.exp2(logits)
        return top, total + tl.sum(weights, 1), tl.dot(weights.to(values.dtype), values, mixed)


@triton.jit
def _attend_lines(
    qkv, bias, queries, tokens, along, across, WIDTH: tl.constexpr, HEAD: tl.constexpr,
    KEYS: tl.constexpr, STAGES: tl.constexpr, SHIFTED: tl.constexpr,
):  # fmt: skip
    """The results of two neighbouring lines, and the sums of their weights."""
    channels = tl.arange(0, HEAD)
    q = tl.load(at(qkv, queries, channels, along))
    q2 = tl.load(at(qkv + across, queries, channels, along))
    top = tl.full(queries.shape, float("-inf"), tl.float32)
    total, mixed = tl.zeros(queries.shape, tl.float32), tl.zeros(q.shape, tl.float32)
    top2, total2, mixed2 = top, total, mixed
    whole = tokens // KEYS * KEYS
    for start in tl.range(0, whole, KEYS, num_stages=STAGES):
        keys = start + tl.arange(0, KEYS)
        shared = tl.load(at(bias, queries, keys, tokens)).to(tl.float32)
        cells = at(qkv, keys, channels, along)
        top, total, mixed = _attend(q, cells, shared, top, total, mixed, WIDTH, SHIFTED)
        cells += across
        top2, total2, mixed2 = _attend(q2, cells, shared, top2, total2, mixed2, WIDTH, SHIFTED)
    if whole < tokens:
        keys = whole + tl.arange(0, KEYS)
        inside = keys[None, :] < tokens
        shared = tl.load(at(bias, queries, keys, tokens), inside, float("-inf")).to(tl.float32)
        cells = at(qkv, tl.minimum(keys, tokens - 1), channels, along)
        top, total, mixed = _attend(q, cells, shared, top, total, mixed, WIDTH, SHIFTED)
        cells += across
        top2, total2, mixed2 = _attend(q2, cells, shared, top2, total2, mixed2, WIDTH, SHIFTED)
    return mixed * (1 / total)[:, None], mixed2 * (1 / total2)[:, None], total, total2


@Kernel
def triangle_attention(
    qkv, bias, tokens, WIDTH: tl.constexpr, HEAD: tl.constexpr, STARTING: tl.constexpr,
    QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """Attend along two lines of `qkv` [N, N, 3 C], and leave the results in place of q.

    The lines share each tile of the bias, which is most of what the kernel reads. Softmax first
    skips the usual shift by the largest logit, which is half of its arithmetic: bf16 has fp32's
    range, so nothing is lost unless a sum leaves that range. Then the tile is done again, shifted.
    """
    cell: tl.constexpr = 3 * WIDTH
    if STARTING:
        along, across = cell, tokens * cell
    else:
        along, across = tokens.to(tl.int64) * cell, cell
    head = tl.program_id(1)
    qkv += tl.program_id(2).to(tl.int64) * 2 * across + head * HEAD
    bias += head.to(tl.int64) * tokens * tokens
    queries = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES)
    asked = queries[:, None] < tokens
    queries = tl.minimum(queries, tokens - 1)
    first, second, total, total2 = _attend_lines(
        qkv, bias, queries, tokens, along, across, WIDTH, HEAD, KEYS, 3, SHIFTED=False
    )
    safe = (tl.minimum(total, total2) > 1 / _SAFE_SUM) & (tl.maximum(total, total2) < _SAFE_SUM)
    if tl.min(safe.to(tl.int32)) == 0:
        first, second, total, total2 = _attend_lines(
            qkv, bias, queries, tokens, along, across, WIDTH, HEAD, 32, 2, SHIFTED=True
        )
    results = at(qkv, queries, tl.arange(0, HEAD), along)
    tl.store(results, first, asked)
    tl.store(results + across, second, asked)


@Kernel
def attention_update(
    pair, qkv, norm, gate, out, WIDTH: tl.constexpr, INNER: tl.constexpr, ROWS: tl.constexpr
):
    first, rows = cell_rows(ROWS)
    channels, inner = tl.arange(0, WIDTH), tl.arange(0, INNER)
    x = normed_cells(pair, norm, gate, WIDTH, ROWS)
    mixed = tl.load(at(qkv + first * 3 * INNER, rows, inner, 3 * INNER))
    gated = (mixed * sigmoid(project(x, gate, inner))).to(x.dtype)
    cells = at(pair + first * WIDTH, rows, channels, WIDTH)
    tl.store(cells, project(gated, out, channels) + tl.load(cells))


def fuse(e: Emitter, block: TriangleAttention, pair: Value, mask: Value) -> Value:
    tokens, layers, heads = pair.shape[0], block.attention, block.attention.heads
    width = require_tile_width("a triangle attention's width", layers.query.out_features)
    head = require_tile_width("a triangle attention's head", width // heads)
    norm = affine(e, block.bias.norm)
    qkv = e.empty([tokens, tokens, 3 * width], "narrow")
    bias = e.empty([heads, tokens, tokens], "narrow")
    # With both scales in the weights, a logit leaves the product ready for exp2.
    query = layers.query.weight * (LOG2_E.value * head**-0.5)
    weights = (
        matrix(e, query, layers.key, layers.value),
        head_matrix(e, block.bias.project.weight * LOG2_E.value),
    )
    args = mask, norm, *weights, qkv, bias, tokens
    layout = {"INNER": width, "HEADS": heads, "TRANSPOSED": block.transposed_bias}
    launch_over_cells(e, attention_operands, pair, *args, dividing=3 * width, **layout)
    sides = tile("triangle_attention")
    grid = [e.tiles(tokens, sides["QUERIES"]), heads, e.tiles(tokens, 2)]
    shape = {"WIDTH": width, "HEAD": head, "STARTING": block.starting}
    e.launch(triangle_attention, grid, qkv, bias, tokens, **shape, **sides)
    out = matrix(e, layers.gate), matrix(e, layers.out)
    launch_over_cells(e, attention_update, pair, qkv, norm, *out, INNER=width)
    return pair
