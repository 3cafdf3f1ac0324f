"""Compiles Triton kernels ahead of time. No GPU is needed."""

import importlib
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

_WARP = 32
# The most shared memory that a block may have, by compute capability. Other GPUs allow 99 KiB.
_SHARED_KIB = {80: 163, 87: 163, 90: 227, 100: 227, 103: 227}


def compile_kernel(kernel: dict[str, Any], compute_capability: int) -> tuple[dict[str, Any], bytes]:
    """An exported `Specialisation` -> its entry in the program, and its cubin."""
    function = getattr(importlib.import_module(kernel["module"]), kernel["function"]).function
    types, constants = kernel["types"], dict(kernel["constants"])
    warps, stages = constants.pop("num_warps"), constants.pop("num_stages")
    signature = dict(zip(function.arg_names[: len(types)], types, strict=True))
    signature |= dict.fromkeys(function.arg_names[len(types) :], "constexpr")
    # Every pointer is aligned, and every size is padded, to a multiple of 16.
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
    # Line tables would put this checkout's path in the cubin.
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.disable_line_info = True
        # Tiles are tuned on Hopper. A GPU with less shared memory gets a shallower pipeline.
        for depth in range(stages, 0, -1):
            compiled = triton.compile(
                ASTSource(function, signature, constants, aligned),
                target=GPUTarget("cuda", compute_capability, _WARP),
                options={"num_warps": warps, "num_stages": depth},
            )
            if compiled.metadata.shared <= 1024 * _SHARED_KIB.get(compute_capability, 99):
                break
        else:
            raise ValueError(f"{kernel['name']} does not fit this GPU; use `fused: false`")
    if compiled.metadata.global_scratch_size or compiled.metadata.profile_scratch_size:
        raise ValueError(f"{kernel['name']} needs scratch memory, which the runtime doesn't give")
    entry = {
        "name": kernel["name"],
        "symbol": compiled.metadata.name,
        "threads": _WARP * compiled.metadata.num_warps,
        "shared_bytes": compiled.metadata.shared,
    }
    return entry, compiled.asm["cubin"]
