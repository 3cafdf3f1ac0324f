"""Each fused block against its plain form: interpreted in fp32 on a CPU, or in bf16 on a GPU."""

import dataclasses

import pytest
import torch

from foldline.kernels import examples
from foldline.kernels.direct import DirectEmitter
from foldline.kernels.examples import Sizes
from foldline.kernels.registry import FUSED, FUSED_TOGETHER
from foldline.kernels.tuning import TILES, WIDE
from foldline.layers.block import Block, Update

GPU = torch.cuda.is_available()
# Up to six operands in a row are rounded to bf16, each by up to 2^-9.
BF16_TOLERANCE = 6 * 2**-9
# A head of 24 and widths of 96 and 192 are no powers of two, like the release's.
SMALL = Sizes(
    tokens=16, samples=2, msa_rows=48, pair=32, pair_heads=2, msa=32, outer=16, single=96,
    token=192, heads=4, atom=32, atom_heads=2, modulations=2, pair_dtype="narrow",
)  # fmt: skip


def relative_error(block, stored, device):
    """Of the update alone, where there is one: the residual would hide its faults."""
    emitter = DirectEmitter(device)
    args = [emitter.constant(tensor, dtype) for tensor, dtype in stored]
    wide = [arg.float().clone() if arg.is_floating_point() else arg for arg in args]
    many = not isinstance(block, Block)
    expected = torch.stack([one(*wide) for one in block]) if many else block(*wide)
    actual = emitter.run(block, *args).float()
    hidden = expected < -1e8
    assert torch.equal(actual < -1e8, hidden)
    signal = expected - wide[0] if isinstance(block, Update) else expected
    # Storing the state rounds it, in the plain program too.
    rounding = expected.to(args[0].dtype) - expected if isinstance(block, Update) else expected * 0
    squared = (actual - expected)[~hidden].square().sum() - rounding.square().sum()
    return float(squared.abs().sqrt() / signal[~hidden].norm())


def test_every_fused_block_has_an_example():
    blocks = (examples.example(name, SMALL, "cpu")[0] for name in examples.NAMES)
    kinds = {type(block if isinstance(block, Block) else block[0]) for block in blocks}
    assert kinds == {*FUSED, *FUSED_TOGETHER}


@pytest.mark.skipif(GPU, reason="the kernels run compiled where there is a GPU")
@pytest.mark.filterwarnings("ignore:Conversion of an array with ndim > 0")
@pytest.mark.parametrize("name", examples.NAMES)
def test_interpreted(name, monkeypatch):
    # 48 tokens fill one such tile and leave a ragged second, at little cost in the interpreter.
    for kernel in ("triangle_attention", "token_attention"):
        monkeypatch.setitem(TILES, kernel, {**TILES[kernel], "QUERIES": 32, "KEYS": 32})
    ragged = {**TILES["triangle_product"], "ROWS": 32, "COLUMNS": 32, "STEP": 32}
    monkeypatch.setitem(TILES, "triangle_product", ragged)
    example = examples.example(name, dataclasses.replace(SMALL, tokens=48), "cpu")
    assert relative_error(*example, "cpu") < 1e-5


@pytest.mark.gpu
@pytest.mark.skipif(not GPU, reason="needs an NVIDIA GPU")
@pytest.mark.parametrize(
    "sizes",
    [SMALL, Sizes(tokens=80, samples=3, msa_rows=16), Sizes(tokens=400, msa_rows=208)],
    ids=lambda sizes: str(sizes.tokens),
)
@pytest.mark.parametrize("name", examples.NAMES)
def test_compiled(name, sizes):
    assert relative_error(*examples.example(name, sizes, "cuda"), "cuda") < BF16_TOLERANCE


@pytest.mark.filterwarnings("ignore:Conversion of an array with ndim > 0")
@pytest.mark.parametrize("name", ["incoming", "pair_transition", "masked_outer_product"])
def test_a_wide_pair(name):
    sizes = Sizes(tokens=80 if GPU else 16, msa_rows=16, pair=WIDE, msa=128)
    device = "cuda" if GPU else "cpu"
    error = relative_error(*examples.example(name, sizes, device), device)
    assert error < (BF16_TOLERANCE if GPU else 1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Conversion of an array")
@pytest.mark.parametrize("shift", [-200.0, 200.0])
@pytest.mark.parametrize("name", ["starting", "ending"])
def test_triangle_attention_is_right_when_its_exponentials_leave_fp32(name, shift):
    """Channel 0 is constant after this norm, so its weight in the bias shifts every logit."""
    device = "cuda" if GPU else "cpu"
    block, stored = examples.example(name, SMALL, device)
    block.bias.norm.weight[0], block.bias.norm.bias[0] = 0, 1
    block.bias.project.weight[:, 0] = shift
    # The bias is otherwise zero, so that storing it in bf16 loses nothing that softmax sees.
    block.bias.project.weight[:, 1:] = 0
    assert relative_error(block, stored, device) < (BF16_TOLERANCE if GPU else 1e-4)
