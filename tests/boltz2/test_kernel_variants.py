"""The variants of shared blocks that Boltz-2 uses, fused against plain.

They are interpreted in fp32 on a CPU, and compiled in bf16 on a GPU.
"""

import pytest
import torch

from foldline.kernels.direct import DirectEmitter
from foldline.layers.block import mask_bias
from foldline.layers.conditioned import AtomBlock, TokenBlock
from foldline.layers.msa import OuterProductMean
from foldline.layers.triangle import TriangleAttention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# On a GPU, up to six operands in a row are rounded to bf16, each by up to 2^-9.
TOLERANCE = 6 * 2**-9 if DEVICE == "cuda" else 1e-5
TOKENS, ATOMS = 16, 64


def normal(*shape, dtype="f32"):
    return torch.randn(shape), dtype


def mask(length):
    return (torch.arange(length) % 5 != 2).float(), "f32"


def bias(*shape):
    return torch.randn(shape) + mask_bias(mask(shape[-1])[0]), "narrow"


def triangle(**options):
    block = TriangleAttention(32, 2, head_width=32, **options)
    return block, [normal(TOKENS, TOKENS, 32), mask(TOKENS)]


EXAMPLES = {
    "wide_heads": lambda: triangle(starting=True),
    "transposed_bias": lambda: triangle(starting=False, transposed_bias=True),
    "mean_first": lambda: (
        OuterProductMean(32, 16, 32, mean_first=True),
        [normal(TOKENS, TOKENS, 32), normal(16, TOKENS, 32, dtype="narrow"), mask(16)],
    ),
    "scaled_tokens": lambda: (
        TokenBlock(96, 4, scaled=True),
        [normal(3, TOKENS, 96), (torch.rand(6, TOKENS, 96), "narrow"), bias(4, TOKENS, TOKENS)],
    ),
    "scaled_atoms_with_one_norm": lambda: (
        AtomBlock(32, 2, scaled=True, shared_norm=True),
        [
            normal(2, ATOMS, 32),
            (torch.rand(6, ATOMS, 32), "narrow"),
            bias(2, 2, 32, 128),
            (torch.randint(ATOMS, (2, 128)), "i32"),
        ],
    ),
}


@pytest.mark.filterwarnings("ignore:Conversion of an array with ndim > 0")
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_fused_update_is_the_plain_one(name):
    torch.manual_seed(0)
    block, stored = EXAMPLES[name]()
    for label, parameter in block.requires_grad_(False).named_parameters():
        if parameter.ndim == 2:
            parameter.normal_(0, parameter.shape[1] ** -0.5)
        else:
            parameter.normal_(float(label.endswith("weight")), 0.3)
    emitter = DirectEmitter(DEVICE)
    args = [emitter.constant(tensor, dtype) for tensor, dtype in stored]
    wide = [arg.float().clone() if arg.is_floating_point() else arg for arg in args]
    expected = block.to(DEVICE)(*wide)
    error = emitter.run(block, *args) - expected
    assert error.norm() / (expected - wide[0]).norm() < TOLERANCE
