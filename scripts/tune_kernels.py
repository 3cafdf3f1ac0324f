"""Times each kernel's candidate tiles on this GPU, for `foldline/kernels/tuning.py`.

Usage: python scripts/tune_kernels.py [KERNEL...]
"""

import dataclasses
import itertools
import multiprocessing
import os
import sys
from collections.abc import Callable
from typing import Any

import torch
import triton

from foldline.kernels import examples, tuning
from foldline.kernels.direct import DirectEmitter
from foldline.kernels.examples import Sizes

SHAPES = [(256, 1), (768, 1), (768, 5)]


def grid(
    rows_and_warps: list[tuple[int, int]], side: str = "ROWS", **sides: list[int]
) -> list[Any]:
    return [
        {side: rows, "num_warps": warps, **dict(zip(sides, values, strict=True))}
        for rows, warps in rows_and_warps
        for values in itertools.product(*sides.values())
    ]


CELLS = [(64, 4), (128, 4), (128, 8)]
STREAMED = grid([*CELLS, (256, 8)], STEP=[32, 64], num_stages=[2, 3])
SHORT = grid([(64, 8), *CELLS], STEP=[32, 64, 128], num_stages=[1, 2])
PLAIN = grid([(32, 4), (64, 8), *CELLS], num_stages=[1])
LARGE = grid([(128, 4), (128, 8)], COLUMNS=[128], STEP=[32, 64], num_stages=[3, 4]) + grid(
    [(128, 8)], COLUMNS=[256], STEP=[64], num_stages=[3, 4]
)
DENSE = grid([(64, 4), (128, 8)], COLUMNS=[32, 64, 128], STEP=[64, 128], num_stages=[3, 4])
ATTENTION = grid(CELLS, "QUERIES", KEYS=[32, 64, 128], num_stages=[2, 3])
# Each tile's name -> the examples that launch it, and its candidates.
CANDIDATES = {
    "grid_transition": (["pair_transition"], STREAMED),
    "pair_bias": (["pair_bias"], PLAIN),
    "triangle_operands": (["outgoing"], STREAMED),
    "triangle_product": (["outgoing", "incoming"], LARGE),
    "triangle_update": (["outgoing"], SHORT),
    "attention_operands": (["starting"], STREAMED),
    "triangle_attention": (
        ["starting", "ending"],
        grid(CELLS, "QUERIES", KEYS=[32, 64, 128], num_stages=[3]),
    ),
    "attention_update": (["starting"], PLAIN),
    "outer_product": (["outer_product"], LARGE),
    "outer_update": (["outer_product"], grid(CELLS, num_stages=[3, 5])),
    "normalise": (["token_block"], grid([(1, 1), (1, 2), (2, 4), (4, 4)], num_stages=[1])),
    "expand": (["token_block"], DENSE),
    "expand_swiglu": (["token_block"], DENSE),
    "contract": (["token_block"], DENSE),
    "modulations": (["modulations"], LARGE),
    "token_attention": (["token_block"], ATTENTION),
    "atom_operands": (["atom_block"], PLAIN),
    "atom_update": (
        ["atom_block"],
        grid([(32, 4), (64, 4), (64, 8)], "STEP", num_stages=[1, 2, 3]),
    ),
    "atom_pool": (["atom_pool"], grid([(16, 4), (64, 4)], COLUMNS=[64, 128], num_stages=[1, 3])),
    "masked_outer_update": (["masked_outer_product"], grid([(64, 8), *CELLS], num_stages=[3, 4])),
    "wide_grid_transition": (["pair_transition"], grid(CELLS, STEP=[32, 64], num_stages=[1, 2, 3])),
    "wide_triangle_operands": (["outgoing"], grid(CELLS, STEP=[32, 64], num_stages=[2, 3])),
    "wide_triangle_update": (["outgoing"], SHORT),
}


def launches(name: str, tile: dict[str, int], case: str, sizes: Sizes) -> list[Callable[[], Any]]:
    """The example's launches that use this tile; none if the GPU can't hold it."""
    chosen, tuning.TILES[name] = tuning.TILES[name], tile
    emitter = DirectEmitter("cuda")
    if name.startswith(("wide_", "masked_")):
        sizes = dataclasses.replace(sizes, pair=tuning.WIDE, msa=128)
    block, args = examples.example(case, sizes, "cuda")
    try:
        emitter.run(block, *(emitter.constant(*arg) for arg in args))
    except triton.OutOfResources:
        return []
    finally:
        tuning.TILES[name] = chosen
    kernel = "square_product" if name.endswith("_product") else name.removeprefix("wide_")
    return [call for launched, call in emitter.launches if launched == kernel]


def compile_only(name: str, tile: dict[str, int], case: str) -> None:
    launches(name, tile, case, Sizes(tokens=32, msa_rows=16, modulations=1))


def microseconds(calls: list[Callable[[], Any]], repeats: int = 10) -> float:
    if not calls:
        return float("inf")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        for call in calls * repeats:
            call()
        graph.capture_end()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return 1000 * start.elapsed_time(end) / repeats


def main() -> None:
    chosen = {name: CANDIDATES[name] for name in sys.argv[1:] or CANDIDATES}
    work = [(n, t, case) for n, (cases, tiles) in chosen.items() for t in tiles for case in cases]
    with multiprocessing.get_context("spawn").Pool(os.cpu_count()) as pool:
        pool.starmap(compile_only, work, chunksize=4)
    for name, (cases, tiles) in chosen.items():
        shapes = SHAPES if cases[0].startswith(("token", "atom")) else SHAPES[:2]
        runs = [(case, Sizes(tokens=n, samples=s)) for case in cases for n, s in shapes]
        times = [[microseconds(launches(name, tile, *run)) for run in runs] for tile in tiles]
        print(f"{name}: microseconds for {cases} at tokens and samples {shapes}")
        ranked = sorted(zip(times, tiles, strict=True), key=lambda row: torch.tensor(row[0]).prod())
        for row, tile in ranked[:4]:
            print("  ", *(f"{time:.1f}" for time in row), tile, flush=True)


if __name__ == "__main__":
    main()
