"""Reads checkpoints in the released layout, strictly, and writes stand-ins in that layout."""

from pathlib import Path
from typing import Literal

import torch

from foldline.compiler.checkpoints import check_tensors, seeded_tensor
from foldline.families.boltz2 import pickles
from foldline.families.boltz2.config import DEMO, Config, Overrides, hyper_parameters, resolve
from foldline.families.boltz2.layout import aliases, released_parts
from foldline.families.boltz2.model import Model
from foldline.families.boltz2.model.confidence import DISTANCE_BINS

Shapes = dict[str, tuple[int, ...]]

# What upstream's constructor and loader need, beyond the network's own settings.
_TRAINING_SETTINGS = {
    "predict_bfactor": True,
    "alpha_pae": 1.0,
    "validate_structure": False,
    "structure_prediction_training": False,
    "training_args": {
        "max_lr": 0.001,
        "weight_decay": 0.003,
        "diffusion_multiplicity": 1,
        "recycling_steps": 3,
    },
    "validation_args": {},
    "diffusion_loss_args": {},
}


def _empty_model(config: Config) -> Model:
    with torch.device("meta"):
        return Model(config).eval().requires_grad_(False)


def _shapes(model: Model, *, with_bfactors: bool) -> Shapes:
    ours = dict(model.named_parameters())
    shapes = {
        theirs: (sum(len(ours[name]) for name in parts), *ours[parts[0]].shape[1:])
        for theirs, parts in released_parts(ours).items()
    }
    if with_bfactors:
        # A training head, whose result the predict command discards.
        shapes["bfactor_module.bfactor.weight"] = (DISTANCE_BINS, model.config.single_width)
        shapes["bfactor_module.bfactor.bias"] = (DISTANCE_BINS,)
    return shapes


def load(checkpoint: Path, config: Path | None) -> Model:
    """`config` replaces the sizes that upstream's predict command imposes on every checkpoint."""
    tensors, settings = pickles.read(checkpoint)
    model = _empty_model(resolve(checkpoint, settings, Overrides.read(config)))
    shapes = _shapes(model, with_bfactors=bool(settings.get("predict_bfactor")))
    twins = aliases(shapes)
    check_tensors(checkpoint, tensors, shapes | {a: shapes[name] for a, name in twins.items()})
    for alias, name in twins.items():
        if not torch.equal(tensors[alias], tensors[name]):
            raise ValueError(f"{checkpoint}: {alias} differs from {name}, which it should repeat")
    state: dict[str, torch.Tensor] = {}
    for theirs, parts in released_parts(dict(model.named_parameters())).items():
        state |= dict(zip(parts, tensors[theirs].float().chunk(len(parts)), strict=True))
    # The embedder's biases share one norm, which is named only once.
    model.load_state_dict(state, assign=True, strict=False)
    return model


def write_stand_in(kind: Literal["demo", "synthetic"], checkpoint: Path, config: Path) -> None:
    """Write seeded random weights, which predict nothing."""
    sizes = {"demo": DEMO, "synthetic": Config()}[kind]
    shapes = _shapes(_empty_model(sizes), with_bfactors=True)
    tensors = {name: seeded_tensor(name, shape) for name, shape in shapes.items()}
    tensors["confidence_module.boundaries"] = torch.linspace(2, 22, DISTANCE_BINS - 1)
    tensors |= {alias: tensors[name] for alias, name in aliases(shapes).items()}
    pickles.write(checkpoint, tensors, hyper_parameters(sizes) | _TRAINING_SETTINGS)
    sizes.write(config)
