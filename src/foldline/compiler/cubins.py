"""Compiles Triton kernels ahead of time. No GPU is needed."""

import importlib
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

_WARP = 32


def compile_kernel(kernel: dict[str, Any], compute_capability: int) -> tuple[dict[str, Any], bytes]:
    """An exported `Specialisation` -> its entry in the program, and its cubin."""
    function = getattr(importlib.import_module(kernel["module"]), kernel["function"]).function
    types, constants = kernel["types"], dict(kernel["constants"])
    options = {key: constants.pop(key) for key in ("num_warps", "num_stages")}
    signature = dict(zip(function.arg_names[: len(types)], types, strict=True))
    signature |= dict.fromkeys(function.arg_names[len(types) :], "constexpr")
    # Every pointer is aligned, and every size is padded, to a multiple of 16.
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
    # Line tables would put this checkout's path in the cubin.
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.disable_line_info = True
        compiled = triton.compile(
            ASTSource(function, signature, constants, aligned),
            target=GPUTarget("cuda", compute_capability, _WARP),
            options=options,
        )
    if compiled.metadata.global_scratch_size or compiled.metadata.profile_scratch_size:
        raise ValueError(f"{kernel['name']} needs scratch memory, which the runtime doesn't give")
    entry = {
        "name": kernel["name"],
        "symbol": compiled.metadata.name,
        "threads": _WARP * compiled.metadata.num_warps,
        "shared_bytes": compiled.metadata.shared,
    }
    return entry, compiled.asm["cubin"]
