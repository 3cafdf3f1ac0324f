"""Runs the compiler's independent jobs on several cores."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_all(
    function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], workers: int
) -> list[Result]:
    if workers <= 1 or len(calls) <= 1:
        return [function(*call) for call in calls]
    # A fork of this process could not use CUDA, and a spawn would import everything again.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["foldline.compiler.export", "onnxscript", "torch._dynamo"])
    with ProcessPoolExecutor(min(workers, len(calls)), context) as pool:
        return list(pool.map(function, *zip(*calls, strict=True)))
