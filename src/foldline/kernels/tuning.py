"""Tile shapes, chosen on an H100 with `scripts/tune_kernels.py`.

`ROWS` of a kernel over a pair or MSA grid must divide 256, which divides every such grid.
"""

TILES: dict[str, dict[str, int]] = {
    "grid_transition": {"ROWS": 64, "STEP": 64, "num_warps": 4, "num_stages": 2},
    "pair_bias": {"ROWS": 64, "num_warps": 8, "num_stages": 1},
    "triangle_operands": {"ROWS": 128, "STEP": 64, "num_warps": 8, "num_stages": 2},
    "triangle_product": {"ROWS": 128, "COLUMNS": 128, "STEP": 64, "num_warps": 8, "num_stages": 3},
    "triangle_update": {"ROWS": 64, "STEP": 64, "num_warps": 4, "num_stages": 1},
    "attention_operands": {"ROWS": 64, "STEP": 64, "num_warps": 4, "num_stages": 2},
    "triangle_attention": {"QUERIES": 64, "KEYS": 32, "num_warps": 4, "num_stages": 3},
    "attention_update": {"ROWS": 64, "num_warps": 4, "num_stages": 1},
    "outer_operands": {"ROWS": 128, "num_warps": 4, "num_stages": 1},
    "outer_product": {"ROWS": 128, "COLUMNS": 256, "STEP": 64, "num_warps": 8, "num_stages": 3},
    "outer_update": {"ROWS": 64, "num_warps": 4, "num_stages": 5},
    # The four of the MSA average were chosen by hand.
    "average_weights": {"ROWS": 16, "STEP": 128, "num_warps": 4, "num_stages": 1},
    "average_values": {"ROWS": 64, "STEP": 64, "num_warps": 4, "num_stages": 2},
    "average_product": {"ROWS": 128, "COLUMNS": 128, "STEP": 64, "num_warps": 8, "num_stages": 3},
    "average_update": {"ROWS": 64, "STEP": 64, "num_warps": 4, "num_stages": 2},
    "normalise": {"ROWS": 2, "num_warps": 4, "num_stages": 1},
    "expand": {"ROWS": 64, "COLUMNS": 128, "STEP": 64, "num_warps": 4, "num_stages": 3},
    "expand_swiglu": {"ROWS": 64, "COLUMNS": 64, "STEP": 64, "num_warps": 4, "num_stages": 3},
    "contract": {"ROWS": 64, "COLUMNS": 64, "STEP": 64, "num_warps": 4, "num_stages": 4},
    "modulations": {"ROWS": 128, "COLUMNS": 128, "STEP": 64, "num_warps": 8, "num_stages": 3},
    "token_attention": {"QUERIES": 64, "KEYS": 64, "num_warps": 4, "num_stages": 3},
    "atom_operands": {"ROWS": 64, "num_warps": 8, "num_stages": 1},
    "atom_update": {"STEP": 64, "num_warps": 4, "num_stages": 3},
    "atom_pool": {"ROWS": 64, "COLUMNS": 128, "num_warps": 4, "num_stages": 3},
    # For pairs of `WIDE` channels. These spill no registers in their loops, but are not yet timed.
    "masked_outer_operands": {"ROWS": 128, "num_warps": 4, "num_stages": 1},
    "masked_outer_update": {"ROWS": 64, "num_warps": 8, "num_stages": 4},
    "wide_grid_transition": {"ROWS": 128, "STEP": 32, "num_warps": 8, "num_stages": 3},
    "wide_triangle_operands": {"ROWS": 128, "STEP": 64, "num_warps": 8, "num_stages": 2},
    "wide_triangle_update": {"ROWS": 64, "STEP": 64, "num_warps": 4, "num_stages": 1},
}
WIDE = 256


def name_at(kernel: str, width: int) -> str:
    """The name of a grid kernel's tile at this width."""
    return f"wide_{kernel}" if width >= WIDE and f"wide_{kernel}" in TILES else kernel


def tile(name: str, **dividing: int) -> dict[str, int]:
    """A kernel's tile, with the named sides halved until they divide the given extents."""
    sides = dict(TILES[name])
    for side, extent in dividing.items():
        while extent % sides[side]:
            sides[side] //= 2
        if sides[side] < 16:
            raise ValueError(f"{name} needs a multiple of 16, not {extent}; use `fused: false`")
    return sides
