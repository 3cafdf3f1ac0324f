"""Which blocks have a fused form. Each function takes an emitter, the block and its arguments."""

from collections.abc import Callable
from typing import Any

from foldline.kernels import (
    atoms,
    dense,
    grid,
    masked_outer_product,
    outer_product,
    pair_average,
    token_attention,
    triangle_attention,
    triangle_multiplication,
)
from foldline.layers.attention import PairBias, SingleAttention
from foldline.layers.conditioned import AtomBlock, AtomPool, Modulation, TokenBlock
from foldline.layers.masked_outer_product import MaskedOuterProduct
from foldline.layers.msa import OuterProductMean, WidePairWeightedAverage
from foldline.layers.transition import GridTransition, Transition
from foldline.layers.triangle import TriangleAttention, TriangleMultiplication

FUSED: dict[type, Callable[..., Any]] = {
    AtomBlock: atoms.fuse_atom_block,
    AtomPool: atoms.fuse_atom_pool,
    GridTransition: grid.fuse_grid_transition,
    MaskedOuterProduct: masked_outer_product.fuse,
    OuterProductMean: outer_product.fuse,
    PairBias: grid.fuse_pair_bias,
    SingleAttention: token_attention.fuse_single_attention,
    TokenBlock: token_attention.fuse_token_block,
    Transition: dense.fuse_transition,
    TriangleAttention: triangle_attention.fuse,
    TriangleMultiplication: triangle_multiplication.fuse,
    WidePairWeightedAverage: pair_average.fuse,
}

FUSED_TOGETHER: dict[type, Callable[..., list[Any]]] = {Modulation: dense.fuse_modulations}
"""These take a sequence of like blocks."""
