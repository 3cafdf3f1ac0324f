"""Run upstream's own modules with our program's taps attached."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from boltz.model.modules import diffusionv2

from foldline.families.boltz2.reference import upstream
from foldline.families.boltz2.reference.featurise import Tensors, inverses, normal_draws


class Taps:
    """As in the runtime, a tap notes its value and carries on with the replayed one, if any."""

    def __init__(self, replay: Mapping[str, torch.Tensor] | None = None) -> None:
        self.replay = replay or {}
        self.seen: Tensors = {}

    def note(self, name: str, value: torch.Tensor) -> None:
        self.seen[name] = value.to(torch.float32, copy=True)

    def __call__(self, name: str, batch: torch.Tensor) -> torch.Tensor:
        self.note(name, batch[0])
        return self.replay[name][None].clone() if name in self.replay else batch


class Stages:
    """`predict` runs the whole model once. The other methods repeat parts of that run."""

    def __init__(self, model: Any, batch: Tensors, options: dict[str, int]) -> None:
        self.model = model
        self.batch = batch
        self.options = options
        self.atoms = int(batch["atom_pad_mask"].sum())
        self._denoiser_calls: list[tuple[torch.Tensor, float, dict[str, Any]]] = []
        self._confidence_call: dict[str, Any] = {}

    def predict(self, taps: Taps) -> tuple[torch.Tensor, Tensors]:
        """Coordinates [samples, atoms, 3], and the draws that led to them."""
        diffusion = self.model.structure_module
        denoise, align = diffusion.preconditioned_network_forward, diffusionv2.weighted_rigid_align

        def denoised(noisy: torch.Tensor, sigma: float, network_condition_kwargs: Any) -> Any:
            step = len(self._denoiser_calls)
            self._denoiser_calls.append((noisy, sigma, network_condition_kwargs))
            result = denoise(noisy, sigma, network_condition_kwargs)
            taps.note(f"denoiser.noisy/{step}", noisy)
            taps.note(f"denoiser.denoised/{step}", result[:, : self.atoms])
            return result

        def aligned(noisy: torch.Tensor, guided: torch.Tensor, *masks: torch.Tensor) -> Any:
            step = len(self._denoiser_calls) - 1
            taps.note(f"guidance.coordinates/{step}", guided[:, : self.atoms])
            return align(noisy, guided, *masks)

        def before_confidence(_module: Any, _args: Any, call: dict[str, Any]) -> None:
            self._confidence_call = call

        confidence = self.model.confidence_module
        with (
            self._tapped_trunk(taps),
            mock.patch.object(diffusion, "preconditioned_network_forward", denoised),
            mock.patch.object(diffusionv2, "weighted_rigid_align", aligned),
            confidence.register_forward_pre_hook(before_confidence, with_kwargs=True),
            normal_draws() as draws,
        ):
            output = upstream.predict(self.model, self.batch, self.options)
        taps("trunk.single", output["s"])
        taps("trunk.pair", output["z"])
        return output["coords"][:, : self.atoms], {
            "initial_noise": draws[0],
            "step_rotation": inverses(torch.stack(draws[1::3])),
            "step_shift": torch.stack(draws[2::3])[:, :, 0],
            "step_noise": torch.stack(draws[3::3]),
        }

    def trunk(self, taps: Taps, recycles: int) -> None:
        alone = mock.patch.multiple(
            self.model, skip_run_structure=True, confidence_prediction=False
        )
        with self._tapped_trunk(taps), alone:
            output = self.model(self.batch, recycling_steps=recycles)
        taps("trunk.single", output["s"])
        taps("trunk.pair", output["z"])

    def denoiser(self, taps: Taps, steps: list[int]) -> None:
        """Its conditioning on the trunk is part of this stage."""
        trunk = self._confidence_call
        positions = self.model.rel_pos(self.batch)
        signals = self.model.diffusion_conditioning(trunk["s"], trunk["z"], positions, self.batch)
        names = ("q", "c", "to_keys", "atom_enc_bias", "atom_dec_bias", "token_trans_bias")
        conditioning = {"diffusion_conditioning": dict(zip(names, signals, strict=True))}
        denoise = self.model.structure_module.preconditioned_network_forward
        for step in steps:
            noisy, sigma, call = self._denoiser_calls[step]
            result = denoise(noisy, sigma, call | conditioning)
            taps.note(f"denoiser.denoised/{step}", result[:, : self.atoms])

    def confidence(self, taps: Taps, coordinates: torch.Tensor) -> dict[str, Any]:
        """Upstream's prediction, had it sampled `coordinates` [samples, padded atoms, 3]."""
        call = self._confidence_call
        distogram = self.model.distogram_module(call["z"])[:, :, :, 0]
        taps("confidence.distogram_logits", distogram)
        output = self.model.confidence_module(**call | {"x_pred": coordinates})
        for head in ("pae", "pde", "plddt", "resolved"):
            for sample, logits in enumerate(output[f"{head}_logits"]):
                taps.note(f"confidence.{head}_logits/{sample}", logits)
        # The prediction step adds the ranking.
        output |= {"s": call["s"], "z": call["z"], "sample_atom_coords": coordinates}
        with mock.patch.object(self.model, "forward", return_value=output):
            return upstream.predict(self.model, self.batch, self.options)

    @contextlib.contextmanager
    def _tapped_trunk(self, taps: Taps) -> Iterator[None]:
        """Taps the embedder and the first pass."""
        model = self.model
        passes_done = 0

        def first_pass(name: str, value: torch.Tensor) -> torch.Tensor:
            return value if passes_done else taps(f"{name}/0", value)

        def in_place(name: str) -> Any:
            def replace(_module: Any, args: Any) -> None:
                # The caller adds the module's result to this same tensor.
                args[0].copy_(first_pass(name, args[0]))

            return replace

        def embedded(_module: Any, _args: Any, inputs: torch.Tensor) -> torch.Tensor:
            return taps("embedder.single_input", inputs)

        def before_pairformer(_module: Any, args: Any) -> Any:
            return first_pass("embedder.single", args[0]), first_pass("msa.pair", args[1])

        def after_pairformer(_module: Any, _args: Any, results: Any) -> Any:
            nonlocal passes_done
            results = tuple(map(first_pass, ("pairformer.single", "pairformer.pair"), results))
            passes_done += 1
            return results

        with (
            model.input_embedder.register_forward_hook(embedded),
            model.template_module.register_forward_pre_hook(in_place("embedder.pair")),
            model.msa_module.register_forward_pre_hook(in_place("templates.pair")),
            model.pairformer_module.register_forward_pre_hook(before_pairformer),
            model.pairformer_module.register_forward_hook(after_pairformer),
        ):
            yield


@contextlib.contextmanager
def bf16_autocast(device: torch.device) -> Iterator[None]:
    """Upstream's mixed precision. Its fp32 regions name CUDA, so they are pointed at `device`."""
    autocast = torch.autocast

    def on_device(device_type: str, **settings: Any) -> Any:
        return autocast(device.type, **settings)

    with (
        autocast(device.type, torch.bfloat16),
        mock.patch.object(torch, "autocast", on_device),
        mock.patch.object(torch.amp, "autocast", on_device),
    ):
        yield


@contextlib.contextmanager
def forced_bf16(device: torch.device) -> Iterator[None]:
    """bf16 autocast, with the linear layers inside upstream's fp32 regions rounded to bf16 too.

    The rest of those regions stays in fp32: in bf16 their gathers would corrupt indices. So does
    the gather of coordinates for the confidence heads, whose rounding would hide other errors.
    """
    autocast, linear = torch.autocast, torch.nn.functional.linear
    # A CPU's own bf16 products are slow, and fp32 sums that are rounded once are the same.
    operands = torch.float32 if device.type == "cpu" else torch.bfloat16

    def rounded(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Any:
        stored = torch.bfloat16 if torch.is_autocast_enabled(device.type) else x.dtype
        parts = [part.bfloat16().to(operands) for part in (x, weight, bias) if part is not None]
        with autocast(device.type, enabled=False):
            return linear(*parts).bfloat16().to(stored)

    with (
        bf16_autocast(device),
        mock.patch.object(torch.nn.functional, "linear", rounded),
        mock.patch.object(torch, "bmm", autocast(device.type, enabled=False)(torch.bmm)),
    ):
        yield
