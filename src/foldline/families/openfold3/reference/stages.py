"""Run upstream's own modules with our program's taps attached."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from foldline.families.openfold3.reference.featurise import normal_draws

Tensors = dict[str, torch.Tensor]


class Taps:
    """As in the runtime, a tap notes its value and carries on with the replayed one, if any.

    Values are noted without their batch axis, and copied both ways: upstream works in place.
    """

    def __init__(self, replay: Mapping[str, torch.Tensor] | None = None) -> None:
        self.replay = replay or {}
        self.seen: Tensors = {}

    def __call__(self, name: str, value: torch.Tensor) -> torch.Tensor:
        self.seen[name] = value[0].to(torch.float32, copy=True)
        return self.replay[name][None].clone() if name in self.replay else value


class Stages:
    """`predict` runs the whole model once. The other methods repeat parts of that run."""

    def __init__(self, model: Any, batch: Tensors) -> None:
        self.model = model
        self.batch = batch
        self._msa_rows: list[torch.Tensor] = []
        self._denoiser_calls: list[dict[str, Any]] = []
        self._confidence_call: dict[str, Any] = {}

    def predict(self, taps: Taps) -> tuple[torch.Tensor, Tensors]:
        """Coordinates [samples, atoms, 3], and the draws that led to them."""

        def denoised(_module: Any, _args: Any, call: dict[str, Any], result: Any) -> None:
            step = len(self._denoiser_calls)
            self._denoiser_calls.append(call)
            taps(f"denoiser.noisy/{step}", call["xl_noisy"])
            taps(f"denoiser.denoised/{step}", result)

        def before_confidence(_module: Any, _args: Any, call: dict[str, Any]) -> None:
            self._confidence_call = call | {"output": dict(call["output"])}

        with (
            self._tapped_trunk(taps),
            self.model.diffusion_module.register_forward_hook(denoised, with_kwargs=True),
            self.model.aux_heads.register_forward_pre_hook(before_confidence, with_kwargs=True),
            normal_draws() as draws,
        ):
            _, output = self.model(dict(self.batch))
        taps("trunk.single", output["si_trunk"][0])
        taps("trunk.pair", output["zij_trunk"][0])
        return output["atom_positions_predicted"][0], {
            "msa_sample": torch.stack(self._msa_rows).int(),
            "initial_noise": draws[0][0],
            "step_rotation": torch.cat(draws[1::3]),
            "step_shift": torch.cat(draws[2::3]),
            "step_noise": torch.cat(draws[3::3]),
        }

    def trunk(self, taps: Taps, passes: int) -> None:
        with self._tapped_trunk(taps):
            _, single, pair = self.model.run_trunk(self.batch, passes, inplace_safe=True)
        taps("trunk.single", single)
        taps("trunk.pair", pair)

    def denoiser(self, taps: Taps, step: int) -> None:
        taps(f"denoiser.denoised/{step}", self.model.diffusion_module(**self._denoiser_calls[step]))

    def confidence(self, taps: Taps, coordinates: torch.Tensor, dtype: torch.dtype) -> Tensors:
        """Upstream's outputs, had it sampled `coordinates` [samples, atoms, 3]."""
        call = self._confidence_call
        output = call["output"] | {"atom_positions_predicted": coordinates[None]}
        output |= self.model.aux_heads(**call | {"output": output, "pairformer_dtype": dtype})
        taps("confidence.distogram_logits", output["distogram_logits"][0])
        heads = {"pae": "pae", "pde": "pde", "plddt": "plddt"}
        for ours, theirs in (heads | {"resolved": "experimentally_resolved"}).items():
            for sample in range(len(coordinates)):
                taps(f"confidence.{ours}_logits/{sample}", output[f"{theirs}_logits"][:, sample])
        return output

    @contextlib.contextmanager
    def _tapped_trunk(self, taps: Taps) -> Iterator[None]:
        """Taps the embedder and the first pass. Each pass keeps the MSA rows that it first drew."""
        model = self.model
        passes = itertools.count()
        current = 0
        subsample = model.msa_module_embedder._subsample_all_msa

        def first_pass(name: str, value: torch.Tensor) -> torch.Tensor:
            return taps(f"{name}/0", value) if current == 0 else value

        def choose_rows(msa_feat: Any, msa_mask: Any, no_subsampled_all_msa: int) -> Any:
            nonlocal current
            current = next(passes)
            if current == len(self._msa_rows):
                numbers = torch.arange(msa_mask.shape[-2], device=msa_mask.device)[:, None, None]
                chosen, _ = subsample(numbers, msa_mask, no_subsampled_all_msa)
                self._msa_rows.append(chosen.flatten())
            rows = self._msa_rows[current]
            return msa_feat.index_select(-3, rows), msa_mask.index_select(-2, rows)

        def embedded(_module: Any, _args: Any, results: Any) -> Any:
            names = ("embedder.single_input", "embedder.single", "embedder.pair")
            return tuple(map(taps, names, results))

        def before_msa(_module: Any, args: Any) -> Any:
            return args[0], first_pass("templates.pair", args[1])

        def after_msa(_module: Any, _args: Any, pair: Any) -> Any:
            return first_pass("msa.pair", pair)

        def after_pairformer(_module: Any, _args: Any, results: Any) -> Any:
            return tuple(map(first_pass, ("pairformer.single", "pairformer.pair"), results))

        with (
            mock.patch.object(model.msa_module_embedder, "_subsample_all_msa", choose_rows),
            model.input_embedder.register_forward_hook(embedded),
            model.msa_module.register_forward_pre_hook(before_msa),
            model.msa_module.register_forward_hook(after_msa),
            model.pairformer_stack.register_forward_hook(after_pairformer),
        ):
            yield


class _WidenedProducts(TorchDispatchMode):
    """bf16 products as they are defined, summed in fp32 and rounded once, by the fp32 routines.

    On a processor without bf16 instructions, PyTorch's own are ten times slower.
    """

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        aten = torch.ops.aten
        products = (aten.mm.default, aten.addmm.default, aten.bmm.default)
        if func in products and all(arg.dtype == torch.bfloat16 for arg in args):
            return func(*(arg.float() for arg in args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


@contextlib.contextmanager
def forced_bf16(model: Any, device: torch.device) -> Iterator[None]:
    """bf16 autocast that reaches the input atom encoder too, and proof that it took.

    The denoiser and the confidence heads escape upstream's fp32 regions by being called directly.
    """
    encoder = model.input_embedder.atom_attn_enc
    forced = torch.autocast(device.type, torch.bfloat16)(encoder.forward)
    names = {module: name for name, module in model.named_modules()}

    def check(module: Any, _args: Any, result: torch.Tensor) -> None:
        if result.dtype != torch.bfloat16:
            raise RuntimeError(f"{names[module]} ran in {result.dtype} although forced to bf16")

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(encoder, "forward", forced))
        stack.enter_context(torch.autocast(device.type, torch.bfloat16))
        if device.type == "cpu":
            stack.enter_context(_WidenedProducts())
        for module in names:
            if isinstance(module, torch.nn.Linear):
                stack.enter_context(module.register_forward_hook(check))
        yield
