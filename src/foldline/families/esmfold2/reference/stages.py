"""Run upstream's own modules with our program's taps attached, and its draws noted."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from esm.models.esmfold2 import layers

from foldline.families.esmfold2 import noise
from foldline.families.esmfold2.config import DROPOUT, SAMPLED_ROWS
from foldline.families.esmfold2.reference.upstream import Folder, Tensors


class Taps:
    """As in the runtime, a tap notes its value and carries on with the replayed one, if any."""

    def __init__(self, replay: Mapping[str, torch.Tensor] | None = None) -> None:
        self.replay = replay or {}
        self.seen: Tensors = {}

    def note(self, name: str, value: torch.Tensor) -> None:
        self.seen[name] = value.to(torch.float32 if value.is_floating_point() else None, copy=True)

    def __call__(self, name: str, batch: torch.Tensor) -> torch.Tensor:
        self.note(name, batch[0])
        return self.replay[name][None].clone() if name in self.replay else batch


class _NotingTorch:
    """Shown to upstream's layers in place of `inner`, to note what they draw."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self.draws: dict[str, list[torch.Tensor]] = collections.defaultdict(list)

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._inner, name)
        if name not in ("rand", "randperm", "randn", "randn_like"):
            return function

        def noting(*args: Any, **kwargs: Any) -> torch.Tensor:
            self.draws[name].append(function(*args, **kwargs))
            return self.draws[name][-1]

        return noting


class _TrunkDone(Exception):
    pass


class Stages:
    """`predict` runs the whole model once. The other methods repeat parts of that run."""

    def __init__(self, model: Any, folder: Folder) -> None:
        self.model = model
        self.folder = folder
        self.atoms = int(folder.features["atom_attention_mask"].sum())
        self.tokens = folder.features["res_type"].shape[1]
        self.passes = folder.case["options"]["recycles"] + 1
        generator = torch.Generator().manual_seed(folder.case["seed"])
        shape = (1 + self.passes, noise.ROUNDS, model.config.pairwise_hidden_size)
        self._keys = torch.rand(shape, generator=generator).to(model.device)
        self.denoiser_calls: list[dict[str, Any]] = []
        self._confidence_call: dict[str, Any] = {}

    def predict(self, taps: Taps) -> tuple[torch.Tensor, Tensors]:
        """Coordinates [samples, atoms, 3], and the draws that led to them."""
        denoiser, noting = self.model.structure_head.diffusion_module, _NotingTorch(layers.torch)

        def denoised(_module: Any, _args: Any, call: dict[str, Any], result: Tensors) -> None:
            step = len(self.denoiser_calls)
            self.denoiser_calls.append(call)
            taps.note(f"denoiser.noisy/{step}", call["x_noisy"][:, : self.atoms])
            taps.note(f"denoiser.denoised/{step}", result["x_denoised"][:, : self.atoms])

        with (
            self._tapped_trunk(taps),
            denoiser.register_forward_hook(denoised, with_kwargs=True),
            self.model.confidence_head.register_forward_pre_hook(
                lambda _module, _args, call: self._confidence_call.update(call), with_kwargs=True
            ),
            mock.patch.object(layers, "torch", noting),
        ):
            output = self.folder.run(self.model)
        return output["sample_atom_coords"][:, : self.atoms], self._as_ours(noting.draws, taps)

    def trunk(self, taps: Taps, passes: int) -> None:
        """The case's seed gives the same draws again."""
        with (
            self._tapped_trunk(taps),
            mock.patch.object(self.model.structure_head, "sample", side_effect=_TrunkDone),
            contextlib.suppress(_TrunkDone),
        ):
            self.folder.run(self.model, recycles=passes - 1)

    def denoiser(self, taps: Taps, steps: list[int]) -> None:
        fresh: dict[str, Any] = {"inference_cache": {}}
        for step in steps:
            result = self.model.structure_head.diffusion_module(**self.denoiser_calls[step] | fresh)
            taps.note(f"denoiser.denoised/{step}", result["x_denoised"][:, : self.atoms])

    def confidence(self, taps: Taps, coordinates: torch.Tensor) -> Tensors:
        """Upstream's outputs, had it sampled `coordinates` [samples, atoms, 3]."""
        padded = torch.zeros_like(self._confidence_call["x_pred"])
        padded[:, : self.atoms] = coordinates
        output: Tensors = self.model.confidence_head(**self._confidence_call | {"x_pred": padded})
        lengths = {"pae": None, "pde": None, "plddt": self.atoms, "resolved": self.atoms}
        for head, length in lengths.items():
            for sample, logits in enumerate(output[f"{head}_logits"]):
                taps.note(f"confidence.{head}_logits/{sample}", logits[:length])
        return output

    def _as_ours(self, draws: dict[str, list[torch.Tensor]], taps: Taps) -> Tensors:
        initial, *rotations = draws["randn"]
        # Upstream multiplies by the transpose, which is the conjugate quaternion's matrix.
        conjugate = initial.new_tensor([1, -1, -1, -1])
        given = {
            "state_key": self._keys[0],
            "dropout_key": self._keys[1:],
            "initial_noise": initial[:, : self.atoms],
            "step_rotation": torch.stack(rotations) * conjugate,
            "step_shift": torch.stack(draws["randn_like"][0::2])[:, :, 0],
            "step_noise": torch.stack(draws["randn_like"][1::2])[:, :, : self.atoms],
        }
        uniform = [draw[0] for draw in draws["rand"]]
        if self.model.config.lm_mask_pct > 0:
            given["language_mask"] = uniform.pop(0)[taps.seen["features.language_tokens"] > 2]
        if uniform:
            given["column_mask"] = uniform.pop()
        if orders := draws["randperm"]:
            others = torch.stack(orders)[:, : SAMPLED_ROWS - 1] + 1
            given["msa_sample"] = torch.nn.functional.pad(others, (0, 1))
        return given

    @contextlib.contextmanager
    def _tapped_trunk(self, taps: Taps) -> Iterator[None]:
        """Taps what comes before the trunk, its first pass and its end. The noise is ours."""
        model, dropout_keys = self.model, iter(self._keys[1:])

        def first_state(like: torch.Tensor) -> torch.Tensor:
            return noise.first_state(self._keys[0], self.tokens)[None].to(like.dtype)

        def dropout(pair: torch.Tensor, p: float, training: bool) -> torch.Tensor:
            if (p, training) != (DROPOUT, True):
                raise RuntimeError(f"upstream asked for a dropout of {p}, not {DROPOUT}")
            return pair * noise.kept(next(dropout_keys), self.tokens) / (1 - p)

        def once(name: str) -> Callable[..., torch.Tensor]:
            calls = itertools.count()
            return lambda _module, _args, result: result if next(calls) else taps(name, result)

        def before_language(_module: Any, _args: Any, call: Tensors) -> None:
            taps.note("features.language_tokens", call["input_ids"][0])

        def before_embedder(_module: Any, _args: Any, call: Tensors) -> None:
            statistics = torch.cat([call["profile"], call["deletion_mean"][..., None]], -1)
            taps.note("features.msa_statistics", statistics[0])

        after = {
            "embedder.inputs": model.inputs_embedder,
            "adapter.pair/0": model.lm_encoder,
            "msa.pair/0": model.msa_encoder,
            "recurrence.pair/0": model.folding_trunk,
            "trunk.pair": model.parcae_coda,
        }
        with (
            contextlib.ExitStack() as stack,
            mock.patch.object(model, "_init_pair_state", first_state),
            mock.patch.object(torch.nn.functional, "dropout", dropout),
            model.esmc.register_forward_pre_hook(before_language, with_kwargs=True),
            model.inputs_embedder.register_forward_pre_hook(before_embedder, with_kwargs=True),
            model.language_model.base_z_mlp.register_forward_pre_hook(
                lambda _module, args: taps("language.single", args[0])
            ),
        ):
            for name, module in after.items():
                if module is not None:
                    stack.enter_context(module.register_forward_hook(once(name)))
            yield
