"""An atom block in two launches, and the pooling of atoms into tokens."""

import triton
import triton.language as tl

from foldline.kernels.emitter import Emitter, Kernel, biases, matrix, require_tile_width
from foldline.kernels.scaled_swiglu import scaled_swiglu
from foldline.kernels.tiles import LOG2_E, at, project, sigmoid, standardise, swiglu
from foldline.kernels.tuning import tile
from foldline.layers import conditioned
from foldline.layers.conditioned import AtomBlock, AtomPool, ScaledSwiGlu
from foldline.program.machine import Value

_QUERIES = tl.constexpr(conditioned.WINDOW_QUERIES)
_KEYS = tl.constexpr(conditioned.WINDOW_KEYS)


@triton.jit
def _modulate(x, planes, plane_size, NORM: tl.constexpr):
    scale = tl.load(planes + (2 + 2 * NORM) * plane_size)
    return (x * scale + tl.load(planes + (3 + 2 * NORM) * plane_size)).to(scale.dtype)


@Kernel
def atom_operands(
    state, modulation, weights, bias, qgkv, atoms, WIDTH: tl.constexpr, NORMS: tl.constexpr,
    ROWS: tl.constexpr,
):  # fmt: skip
    """Queries and gates from the first norm, or keys and values from the last but one."""
    sample, side = tl.program_id(1), tl.program_id(2)
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    inside = rows[:, None] < atoms
    rows, columns = tl.minimum(rows, atoms - 1), tl.arange(0, WIDTH)
    x = standardise(tl.load(at(state + sample * atoms * WIDTH, rows, columns, WIDTH)))
    planes = at(modulation + 2 * (NORMS - 2) * side * atoms * WIDTH, rows, columns, WIDTH)
    x = _modulate(x, planes, atoms * WIDTH, 0)
    qgkv += sample.to(tl.int64) * atoms * 4 * WIDTH
    for part in tl.static_range(2):
        outputs = (2 * side + part) * WIDTH + columns
        y = project(x, weights, outputs) + tl.load(bias + outputs)[None, :]
        tl.store(at(qgkv, rows, outputs, 4 * WIDTH), y, inside)


@Kernel
def atom_update(
    state, qgkv, modulation, bias, window_keys, out, up, down, atoms, WIDTH: tl.constexpr,
    HEAD: tl.constexpr, HIDDEN: tl.constexpr, NORMS: tl.constexpr, SCALED: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    """One window's attention and transition."""
    window, sample = tl.program_id(0), tl.program_id(1)
    rows, columns = window * _QUERIES + tl.arange(0, _QUERIES), tl.arange(0, WIDTH)
    keys = tl.load(window_keys + window * _KEYS + tl.arange(0, _KEYS))
    qgkv += sample.to(tl.int64) * atoms * 4 * WIDTH
    bias += window * (WIDTH // HEAD) * _QUERIES * _KEYS
    attended = tl.zeros((_QUERIES, WIDTH), tl.float32)
    for head in range(WIDTH // HEAD):
        channels = head * HEAD + tl.arange(0, HEAD)
        own, others = at(qgkv, rows, channels, 4 * WIDTH), at(qgkv, keys, channels, 4 * WIDTH)
        q = tl.load(own)
        logits = tl.dot(q, tl.trans(tl.load(others + 2 * WIDTH))) * HEAD**-0.5
        places = head * _QUERIES + tl.arange(0, _QUERIES)
        logits += tl.load(at(bias, places, tl.arange(0, _KEYS), _KEYS))
        weights = tl.exp2((logits - tl.max(logits, 1)[:, None]) * LOG2_E)
        mixed = tl.dot(weights.to(q.dtype), tl.load(others + 3 * WIDTH))
        mixed *= sigmoid(tl.load(own + WIDTH).to(tl.float32)) / tl.sum(weights, 1)[:, None]
        w = tl.load(at(out, columns, channels, WIDTH))
        attended = tl.dot(mixed.to(q.dtype), tl.trans(w), attended)
    cells = at(state + sample * atoms * WIDTH, rows, columns, WIDTH)
    planes, plane_size = at(modulation, rows, columns, WIDTH), atoms * WIDTH
    x = tl.load(cells) + attended * tl.load(planes)
    normed = _modulate(standardise(x), planes, plane_size, NORMS - 1)
    if SCALED:
        update = scaled_swiglu(normed, up, down, HIDDEN, STEP)
    else:
        update = swiglu(normed, up, down, HIDDEN, STEP)
    tl.store(cells, x + update * tl.load(planes + plane_size))


@Kernel
def atom_pool(
    state, first_atom, atom_count, weights, out, atoms, tokens, WIDTH: tl.constexpr,
    OUT_WIDTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    sample, channels = tl.program_id(2), tl.arange(0, WIDTH)
    first = tl.load(first_atom + rows, rows < tokens, 0)
    count = tl.load(atom_count + rows, rows < tokens, 0)
    w = tl.trans(tl.load(at(weights, columns, channels, WIDTH)))
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for slot in range(tl.max(count)):
        members = at(state + sample * atoms * WIDTH, first + slot, channels, WIDTH)
        x = tl.load(members, slot < count[:, None], 0.0)
        total += tl.maximum(tl.dot(x.to(w.dtype), w), 0.0)
    cells = at(out + sample * tokens * OUT_WIDTH, rows, columns, OUT_WIDTH)
    tl.store(cells, total / tl.maximum(count, 1)[:, None], rows[:, None] < tokens)


def fuse_atom_block(
    e: Emitter, block: AtomBlock, state: Value, modulation: Value, bias: Value, keys: Value
) -> Value:
    samples, atoms, width = state.shape
    attention, transition = block.attention, block.swiglu
    require_tile_width("the atom width", width)
    head = require_tile_width("an atom attention's head", width // attention.heads)
    layers = attention.query, attention.gate, attention.key, attention.value
    qgkv, sides = e.empty([samples, atoms, 4 * width], "narrow"), tile("atom_operands")
    args = state, modulation, matrix(e, *layers), biases(e, *layers), qgkv, atoms
    grid = [e.tiles(atoms, sides["ROWS"]), samples, 2]
    e.launch(atom_operands, grid, *args, WIDTH=width, NORMS=block.NORMS, **sides)

    hidden = transition.out.in_features
    up = [transition.gate, transition.value]
    if isinstance(transition, ScaledSwiGlu):
        up.append(transition.scale)
    weights = matrix(e, attention.out), matrix(e, *up), matrix(e, transition.out)
    shape = {"WIDTH": width, "HEAD": head, "HIDDEN": hidden, **tile("atom_update", STEP=hidden)}
    shape |= {"NORMS": block.NORMS, "SCALED": isinstance(transition, ScaledSwiGlu)}
    grid = [keys.shape[0], samples]
    e.launch(atom_update, grid, state, qgkv, modulation, bias, keys, *weights, atoms, **shape)
    return state


def fuse_atom_pool(e: Emitter, block: AtomPool, state: Value, first: Value, count: Value) -> Value:
    (samples, atoms, width), tokens = state.shape, first.shape[0]
    out_width = block.project.out_features
    out, sides = e.empty([samples, tokens, out_width], "f32"), tile("atom_pool", COLUMNS=out_width)
    grid = [e.tiles(tokens, sides["ROWS"]), out_width // sides["COLUMNS"], samples]
    args = state, first, count, matrix(e, block.project), out, atoms, tokens
    e.launch(atom_pool, grid, *args, WIDTH=width, OUT_WIDTH=out_width, **sides)
    return out
