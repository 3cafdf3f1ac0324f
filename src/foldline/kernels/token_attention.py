"""Attention over all tokens with a pair bias: the single track and the diffusion transformer."""

import math

import triton
import triton.language as tl

from foldline.kernels.dense import add_projection, add_swiglu, expanded, layer_normed, modulated
from foldline.kernels.emitter import Emitter, Kernel
from foldline.kernels.scaled_swiglu import add_scaled_swiglu
from foldline.kernels.tiles import LOG2_E, at, sigmoid, softmax_step
from foldline.kernels.tuning import tile
from foldline.layers.attention import GatedAttention, SingleAttention
from foldline.layers.conditioned import ScaledSwiGlu, TokenBlock
from foldline.program.machine import Value


@Kernel
def token_attention(
    qkvg, bias, out, tokens, WIDTH: tl.constexpr, HEAD: tl.constexpr, QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
):  # fmt: skip
    """`qkvg` [S, N, 4 C] and `bias` [H, N, N] -> the gated result [S, N, C]."""
    sample, head = tl.program_id(0), tl.program_id(2)
    qkvg += sample * tokens * 4 * WIDTH + head * HEAD
    bias += head.to(tl.int64) * tokens * tokens
    queries = tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)
    asked = queries[:, None] < tokens
    queries = tl.minimum(queries, tokens - 1)
    channels = tl.arange(0, max(triton.next_power_of_2(HEAD), 16))
    real = channels[None, :] < HEAD
    q = tl.load(at(qkvg, queries, channels, 4 * WIDTH), real, 0.0)
    top = tl.full((QUERIES,), float("-inf"), tl.float32)
    total = tl.zeros((QUERIES,), tl.float32)
    mixed = tl.zeros(q.shape, tl.float32)
    for start in range(0, tokens, KEYS):
        keys = start + tl.arange(0, KEYS)
        inside = keys[None, :] < tokens
        cells = at(qkvg, tl.minimum(keys, tokens - 1), channels, 4 * WIDTH)
        logits = tl.dot(q, tl.trans(tl.load(cells + WIDTH, real, 0.0))) * (LOG2_E * HEAD**-0.5)
        logits += tl.load(at(bias, queries, keys, tokens), inside, 0.0).to(tl.float32) * LOG2_E
        logits = tl.where(inside, logits, float("-inf"))
        values = tl.load(cells + 2 * WIDTH, real, 0.0)
        top, total, mixed = softmax_step(logits, values, top, total, mixed)
    gate = tl.load(at(qkvg + 3 * WIDTH, queries, channels, 4 * WIDTH), real, 0.0).to(tl.float32)
    results = at(out + sample * tokens * WIDTH + head * HEAD, queries, channels, WIDTH)
    tl.store(results, mixed / total[:, None] * sigmoid(gate), asked & real)


def _add_attention(
    e: Emitter, state: Value, x: Value, layers: GatedAttention, bias: Value, gate: Value | None
) -> None:
    *samples, tokens, width = state.shape
    qkvg = expanded(e, x, layers.query, layers.key, layers.value, layers.gate)
    mixed, sides = e.empty(state.shape, "narrow"), tile("token_attention")
    # Samples come first in the grid, so that they find each tile of the bias in the L2 cache.
    grid = [math.prod(samples), e.tiles(tokens, sides["QUERIES"]), layers.heads]
    shape = {"WIDTH": width, "HEAD": width // layers.heads}
    e.launch(token_attention, grid, qkvg, bias, mixed, tokens, **shape, **sides)
    add_projection(e, state, mixed, layers.out, gate)


def fuse_single_attention(e: Emitter, block: SingleAttention, single: Value, bias: Value) -> Value:
    _add_attention(e, single, layer_normed(e, single, block.norm), block.attention, bias, None)
    return single


def fuse_token_block(
    e: Emitter, block: TokenBlock, tokens: Value, modulation: Value, bias: Value
) -> Value:
    x = modulated(e, tokens, modulation, 0)
    _add_attention(e, tokens, x, block.attention, bias, modulation[0])
    x = modulated(e, tokens, modulation, 1)
    if isinstance(block.swiglu, ScaledSwiGlu):
        add_scaled_swiglu(e, tokens, x, block.swiglu, modulation[1])
    else:
        add_swiglu(e, tokens, x, block.swiglu, modulation[1])
    return tokens
