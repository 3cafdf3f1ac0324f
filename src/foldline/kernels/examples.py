"""A seeded block of each fused kind with its arguments, for tests and for tuning."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from foldline.layers.attention import PairBias, SingleAttention
from foldline.layers.block import mask_bias
from foldline.layers.conditioned import AtomBlock, AtomPool, Modulation, TokenBlock
from foldline.layers.masked_outer_product import MaskedOuterProduct
from foldline.layers.msa import OuterProductMean, WidePairWeightedAverage
from foldline.layers.transition import GridTransition, Transition
from foldline.layers.triangle import TriangleAttention, TriangleMultiplication


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sizes:
    tokens: int
    samples: int = 1
    msa_rows: int = 1024
    pair: int = 128
    pair_dtype: str = "f32"
    pair_heads: int = 4
    msa: int = 64
    outer: int = 32
    single: int = 384
    token: int = 768
    heads: int = 16
    atom: int = 128
    atom_heads: int = 4
    modulations: int = 24


Example = tuple[Any, list[tuple[Tensor, str]]]
"""A block, or a list of them, and each argument with the type that a program stores it in."""


def _makers(s: Sizes, device: str) -> dict[str, Callable[[], Example]]:
    n, atoms = s.tokens, 8 * s.tokens

    def normal(dtype: str, *shape: int) -> tuple[Tensor, str]:
        return torch.randn(shape, device=device), dtype

    def mask(length: int) -> tuple[Tensor, str]:
        """Holes anywhere, the start included, and padding at the end."""
        position = torch.arange(length, device=device)
        return ((position % 7 != 0) & (position < length - 3)).float(), "f32"

    def bias(*shape: int) -> tuple[Tensor, str]:
        return torch.randn(shape, device=device) + mask_bias(mask(shape[-1])[0]), "narrow"

    def modulation(planes: int, rows: int, width: int) -> tuple[Tensor, str]:
        return torch.rand(planes, rows, width, device=device), "narrow"

    def on_pair(block: nn.Module) -> Example:
        return block, [normal(s.pair_dtype, n, n, s.pair), mask(n)]

    def masked_outer_product() -> Example:
        present = (torch.rand(s.msa_rows, n, device=device) < 0.8).float()
        states = [normal(s.pair_dtype, n, n, s.pair), normal("narrow", s.msa_rows, n, s.msa)]
        masks = [(present, "f32"), ((present.T @ present).clamp(min=1), "f32")]
        return MaskedOuterProduct(s.msa, s.outer, s.pair), [*states, *masks]

    def pool() -> Example:
        count = torch.randint(9, (n,), device=device)
        spans = [(count.cumsum(0) - count, "i32"), (count, "i32")]
        return AtomPool(s.atom, s.token, 8), [normal("f32", s.samples, atoms, s.atom), *spans]

    return {
        "outgoing": lambda: on_pair(TriangleMultiplication(s.pair, outgoing=True)),
        "incoming": lambda: on_pair(TriangleMultiplication(s.pair, outgoing=False)),
        "starting": lambda: on_pair(TriangleAttention(s.pair, s.pair_heads, starting=True)),
        "ending": lambda: on_pair(TriangleAttention(s.pair, s.pair_heads, starting=False)),
        "pair_bias": lambda: on_pair(PairBias(nn.LayerNorm(s.pair), s.heads)),
        "pair_transition": lambda: (
            GridTransition(s.pair, 4),
            [normal(s.pair_dtype, n, n, s.pair)],
        ),
        "outer_product": lambda: (
            OuterProductMean(s.msa, s.outer, s.pair),
            [
                normal(s.pair_dtype, n, n, s.pair),
                normal("narrow", s.msa_rows, n, s.msa),
                mask(s.msa_rows),
            ],
        ),
        "masked_outer_product": masked_outer_product,
        "wide_average": lambda: (
            WidePairWeightedAverage(s.msa, s.heads // 2, 32),
            [normal("narrow", s.msa_rows, n, s.msa), bias(s.heads // 2, n, n)],
        ),
        "single_attention": lambda: (
            SingleAttention(s.single, s.heads),
            [normal("f32", n, s.single), bias(s.heads, n, n)],
        ),
        "single_transition": lambda: (Transition(s.single, 4), [normal("f32", n, s.single)]),
        "modulations": lambda: (
            nn.ModuleList(Modulation(s.single, s.token, 2) for _ in range(s.modulations)),
            [normal("f32", n, s.single)],
        ),
        "token_block": lambda: (
            TokenBlock(s.token, s.heads),
            [normal("f32", s.samples, n, s.token), modulation(6, n, s.token), bias(s.heads, n, n)],
        ),
        "atom_block": lambda: (
            AtomBlock(s.atom, s.atom_heads),
            [
                normal("f32", s.samples, atoms, s.atom),
                modulation(8, atoms, s.atom),
                bias(atoms // 32, s.atom_heads, 32, 128),
                (torch.randint(atoms, (atoms // 32, 128), device=device), "i32"),
            ],
        ),
        "atom_pool": pool,
    }


NAMES = list(_makers(Sizes(tokens=16), "cpu"))


def example(name: str, sizes: Sizes, device: str) -> Example:
    torch.manual_seed(0)
    with torch.device(device):
        block, args = _makers(sizes, device)[name]()
    for label, parameter in block.requires_grad_(False).named_parameters():
        if parameter.ndim == 2:
            parameter.normal_(0, parameter.shape[1] ** -0.5)
        else:
            parameter.normal_(float(label.endswith("weight")), 0.3)
    return block, args
