"""Run all of upstream in true fp32, or all of it under bf16 autocast, with proof that it took."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from esm.models.esmfold2 import layers


class _TorchWithoutBf16:
    """Shown to upstream's layers, which round atom attention to bf16 even in an fp32 run."""

    bfloat16 = torch.float32

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


def _streamed(module: torch.nn.Module, device: torch.device, dtype: torch.dtype) -> Any:
    """Give `module` its weights on `device` only while it runs, so that cases can share a GPU."""
    forward = module.forward

    def with_weights(*args: Any, **kwargs: Any) -> Any:
        stored = [(parameter, parameter.data) for parameter in module.parameters()]
        with torch.inference_mode(False):
            for parameter, data in stored:
                parameter.data = data.to(device).to(dtype)
        result = forward(*args, **kwargs)
        for parameter, data in stored:
            parameter.data = data
        return result

    return mock.patch.object(module, "forward", with_weights)


@contextlib.contextmanager
def computing_in(dtype: torch.dtype, model: Any) -> Iterator[None]:
    """In bf16, the denoiser and the confidence head follow the trunk, which upstream's do not."""
    device, esmc = model.device, model.esmc
    names = {module: name for name, module in model.named_modules()}

    def check(module: Any, _args: Any, result: torch.Tensor) -> None:
        if result.dtype != dtype:
            raise RuntimeError(f"{names[module]} ran in {result.dtype}, not {dtype}")

    with contextlib.ExitStack() as stack:
        if dtype == torch.bfloat16:
            # Its cache would keep a copy of every block of ESMC.
            stack.enter_context(torch.autocast(device.type, dtype, cache_enabled=False))
        else:
            stack.enter_context(mock.patch.object(layers, "torch", _TorchWithoutBf16()))
            stack.enter_context(mock.patch.object(layers, "FLASH_ATTN_AVAILABLE", False))
            for owner in (torch, torch.amp):
                stack.enter_context(
                    mock.patch.object(owner, "autocast", lambda *_, **__: contextlib.nullcontext())
                )
        for part in (esmc.embed, *esmc.transformer.blocks, esmc.transformer.norm):
            stack.enter_context(_streamed(part, device, dtype))
        for block in esmc.transformer.blocks:
            block.attn.rotary.to(device)
        for module in names:
            if isinstance(module, torch.nn.Linear):
                stack.enter_context(module.register_forward_hook(check))
        yield
