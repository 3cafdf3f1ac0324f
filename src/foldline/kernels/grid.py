"""Blocks that treat each cell of a pair or MSA grid alone."""

import torch
import triton
import triton.language as tl
from torch import nn

from foldline.kernels.emitter import Emitter, Kernel, affine, matrix, require_tile_width
from foldline.kernels.tiles import MASKED, at, cell_rows, layer_norm, normed_cells, project, swiglu
from foldline.kernels.tuning import WIDE, name_at, tile
from foldline.layers.attention import PairBias
from foldline.layers.transition import GridTransition
from foldline.program.machine import Value

_WIDE = tl.constexpr(WIDE)


@Kernel
def grid_transition(
    state, norm, up, down, WIDTH: tl.constexpr, HIDDEN: tl.constexpr, ROWS: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    first, rows = cell_rows(ROWS)
    cells = at(state + first * WIDTH, rows, tl.arange(0, WIDTH), WIDTH)
    update = swiglu(layer_norm(tl.load(cells), norm, up), up, down, HIDDEN, STEP)
    if WIDTH < _WIDE:
        tl.store(cells, tl.load(cells) + update)
    else:
        # The compiler would merge a like load with the first, and hold the tile through the loop.
        tl.store(cells, tl.load(cells, eviction_policy="evict_first") + update)


@triton.jit
def store_bias(x, weights, mask, bias, first, tokens, HEADS: tl.constexpr):
    """Project normalised cells [R, C] to `bias` [HEADS, N, N], hiding masked columns."""
    rows = tl.arange(0, x.shape[0])
    heads = tl.arange(0, max(triton.next_power_of_2(HEADS), 16))
    present = tl.load(mask + ((first % tokens).to(tl.int32) + rows) % tokens) > 0.5
    values = tl.where(present[:, None], project(x, weights, heads), MASKED)
    planes = heads.to(tl.int64) * tokens * tokens
    tl.store(bias + first + rows[:, None] + planes[None, :], values, heads[None, :] < HEADS)


@Kernel
def pair_bias(
    pair, mask, norm, weights, bias, tokens, WIDTH: tl.constexpr, HEADS: tl.constexpr,
    ROWS: tl.constexpr,
):  # fmt: skip
    first, _ = cell_rows(ROWS)
    x = normed_cells(pair, norm, weights, WIDTH, ROWS)
    store_bias(x, weights, mask, bias, first, tokens, HEADS)


def head_matrix(e: Emitter, weight: torch.Tensor) -> Value:
    """[H, C], with zero rows up to the tile that `store_bias` reads."""
    rows = max(triton.next_power_of_2(len(weight)), 16)
    return matrix(e, nn.functional.pad(weight, (0, 0, 0, rows - len(weight))))


def launch_over_cells(
    e: Emitter, kernel: Kernel, state: Value, *args: Value, dividing: int = 0, **constants: int
) -> None:
    """Launch one program for each tile of `state`'s cells. `STEP` will divide `dividing`."""
    name = name_at(kernel.source.__name__, state.shape[2])
    sides = tile(name, **({"STEP": dividing} if dividing else {}))
    grid = [e.tiles(state.shape[0] * state.shape[1], sides["ROWS"])]
    width = require_tile_width("a pair or MSA width", state.shape[2])
    e.launch(kernel, grid, state, *args, WIDTH=width, **constants, **sides)


def fuse_grid_transition(e: Emitter, block: GridTransition, state: Value) -> Value:
    layers, hidden = block.swiglu, block.swiglu.out.in_features
    weights = affine(e, block.norm), matrix(e, layers.gate, layers.value), matrix(e, layers.out)
    launch_over_cells(e, grid_transition, state, *weights, dividing=hidden, HIDDEN=hidden)
    return state


def fuse_pair_bias(e: Emitter, block: PairBias, pair: Value, mask: Value) -> Value:
    tokens, heads = pair.shape[0], block.project.out_features
    bias = e.empty([heads, tokens, tokens], "narrow")
    weights = affine(e, block.norm), head_matrix(e, block.project.weight)
    launch_over_cells(e, pair_bias, pair, mask, *weights, bias, tokens, HEADS=heads)
    return bias
