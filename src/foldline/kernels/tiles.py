"""Triton functions that the kernels share."""

import triton
import triton.language as tl

from foldline.layers import block

LOG2_E = tl.constexpr(1.4426950408889634)
MASKED = tl.constexpr(block.MASKED)
_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


@triton.jit
def at(pointer, rows, columns, stride):
    return pointer + rows[:, None] * stride + columns[None, :]


@triton.jit
def sigmoid(x):
    if _INTERPRETED:
        return tl.sigmoid(x)
    else:
        # One special-function instruction, not two. Its error is below bf16's rounding.
        tanh = tl.inline_asm_elementwise(
            "tanh.approx.f32 $0, $1;", "=f,f", [0.5 * x], tl.float32, is_pure=True, pack=1
        )
        return 0.5 * tanh + 0.5


@triton.jit
def standardise(x):
    """Rows of zero mean and unit variance, in fp32."""
    x = x.to(tl.float32)
    x -= (tl.sum(x, 1) / x.shape[1])[:, None]
    return x * tl.rsqrt(tl.sum(x * x, 1) / x.shape[1] + 1e-5)[:, None]


@triton.jit
def layer_norm(x, affine, weights):
    """Normalise rows, into the type of the `weights` that will multiply them."""
    columns = tl.arange(0, x.shape[1])
    scale, offset = tl.load(affine + columns), tl.load(affine + x.shape[1] + columns)
    return (standardise(x) * scale[None, :] + offset[None, :]).to(weights.dtype.element_ty)


@triton.jit
def project(x, weights, outputs):
    """[R, C] by the rows `outputs` of a [.., C] matrix."""
    return tl.dot(x, tl.trans(tl.load(at(weights, outputs, tl.arange(0, x.shape[1]), x.shape[1]))))


@triton.jit
def swiglu(x, up, down, HIDDEN: tl.constexpr, STEP: tl.constexpr):
    """[R, C] through `up` [2 HIDDEN, C] and `down` [C, HIDDEN], without leaving registers."""
    columns = tl.arange(0, x.shape[1])
    total = tl.zeros(x.shape, tl.float32)
    for start in range(0, HIDDEN, STEP):
        hidden = start + tl.arange(0, STEP)
        gate = project(x, up, hidden)
        active = (gate * sigmoid(gate) * project(x, up, HIDDEN + hidden)).to(x.dtype)
        total = tl.dot(active, tl.trans(tl.load(at(down, columns, hidden, HIDDEN))), total)
    return total


@triton.jit
def softmax_step(logits, values, top, total, mixed):
    """Take one tile of keys into a running softmax. Logits are in base 2."""
    new_top = tl.maximum(top, tl.max(logits, 1))
    weights = tl.exp2(logits - new_top[:, None])
    kept = tl.exp2(top - new_top)
    mixed = tl.dot(weights.to(values.dtype), values, mixed * kept[:, None])
    return new_top, total * kept + tl.sum(weights, 1), mixed


@triton.jit
def normed_cells(state, affine, weights, WIDTH: tl.constexpr, ROWS: tl.constexpr):
    first, rows = cell_rows(ROWS)
    cells = at(state + first * WIDTH, rows, tl.arange(0, WIDTH), WIDTH)
    return layer_norm(tl.load(cells), affine, weights)


@triton.jit
def cell_rows(ROWS: tl.constexpr):
    """This program's first row of a flattened grid, in 64 bits, and the offsets from it."""
    return tl.program_id(0).to(tl.int64) * ROWS, tl.arange(0, ROWS)
