"""Reads checkpoint folders in either published layout, strictly, and writes stand-ins."""

import collections
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypeVar

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from foldline.compiler.checkpoints import check_tensors, seeded_tensor
from foldline.families.esmfold2 import shards
from foldline.families.esmfold2.config import DEMO, FULL_SIZE, LANGUAGE_FOLDER, Config, write_json
from foldline.families.esmfold2.layout import Layout
from foldline.families.esmfold2.model import Model
from foldline.families.esmfold2.model.language import LanguageBlock

Shapes = dict[str, tuple[int, ...]]
Module = TypeVar("Module", bound=nn.Module)

# What upstream drops too: ESMC's own head, and the state of NVIDIA's Transformer Engine.
_DROPPED = re.compile(r"^esmc\.lm_head\.|\._extra_state$")
_STAND_IN_EDGES = (3.25, 50.75)
_STAND_IN_SHARPNESS = 4
_WRITERS = 16


def _empty(kind: type[Module], *args: object) -> Module:
    with torch.device("meta"):
        return kind(*args).eval().requires_grad_(False)


def _shapes(module: nn.Module, prefix: str = "") -> Shapes:
    return {prefix + name: tuple(value.shape) for name, value in module.state_dict().items()}


def _block_prefix(index: int) -> str:
    return f"language.blocks.{index}."


def _parameters(config: Config) -> list[Shapes]:
    """Our parameters' shapes: those that the model holds, then each of ESMC's blocks'."""
    block = _empty(LanguageBlock, config)
    blocks = [_shapes(block, _block_prefix(index)) for index in range(config.language_blocks)]
    return [_shapes(_empty(Model, config, None)), *blocks]


def _distogram_head(config: Config) -> Shapes:
    """Required, but no output depends on it."""
    bins = config.distogram_bins
    return {"distogram_head.weight": (bins, config.pair_width), "distogram_head.bias": (bins,)}


def _never_read(config: Config) -> Shapes:
    """Upstream's confidence head holds these and never uses them. The later layout has none."""
    single, inputs = config.single_width, config.input_width
    return {
        "confidence_head.s_norm.weight": (single,),
        "confidence_head.s_norm.bias": (single,),
        "confidence_head.s_inputs_to_single.weight": (single, inputs),
        "confidence_head.s_input_to_s.weight": (single, inputs),
    }


def load(checkpoint: Path, config: Path | None = None) -> Model:
    """`checkpoint` is a folder with its own config.json, so `config` is not read."""
    if not checkpoint.is_dir():
        raise ValueError(f"{checkpoint}: ESMFold2's checkpoint is a folder, with config.json in it")
    sizes, stored = Config.read(checkpoint), shards.Shards()
    stored.add(checkpoint)
    if not any(name.startswith("esmc.") for name in stored.outlines):
        stored.add(checkpoint / LANGUAGE_FOLDER, prefix="esmc.")
    found = {name: x for name, x in stored.outlines.items() if not _DROPPED.search(name)}
    layout = Layout(
        ported=any(name.startswith("folding_trunk.layers.") for name in found),
        language_ported=any(name.startswith("esmc.layers.") for name in found),
    )
    expected = _distogram_head(sizes)
    expected |= {name: shape for name, shape in _never_read(sizes).items() if name in found}
    for group in _parameters(sizes):
        for name, (rows, *rest) in group.items():
            source = layout.source(name)
            expected[source.name] = (rows * source.parts, *rest)
    check_tensors(checkpoint, found, expected)

    def filled(module: Module, prefix: str = "") -> Module:
        sources = {name: layout.source(prefix + name) for name in module.state_dict()}
        state = {name: stored.read(x.name, x.part, x.parts) for name, x in sources.items()}
        module.load_state_dict(state, assign=True)
        return module

    def read_block(index: int) -> LanguageBlock:
        return filled(_empty(LanguageBlock, sizes), _block_prefix(index))

    return filled(_empty(Model, sizes, read_block))


def _seeded_parameter(name: str, shape: tuple[int, ...]) -> Tensor:
    if name.endswith(".edges"):
        return torch.linspace(*_STAND_IN_EDGES, *shape)
    value = seeded_tensor(name, shape)
    # Flatter attention would average a fault in its bias down to less than bf16's rounding.
    return value * _STAND_IN_SHARPNESS if re.search(r"\.biases\.\d+\.project", name) else value


def _seeded(parameters: Shapes, layout: Layout) -> dict[str, Tensor]:
    """Stored tensors whose values follow from our names, and so are the same in every layout."""
    parts: dict[str, dict[int, Tensor]] = collections.defaultdict(dict)
    for name, shape in parameters.items():
        source = layout.source(name)
        value = _seeded_parameter(name, shape)
        parts[source.name][source.part] = value.bfloat16() if "esmc." in source.name else value
    return {name: torch.cat([x[i] for i in sorted(x)]) for name, x in parts.items()}


def _write_shard(path: Path, tensors: dict[str, Tensor]) -> dict[str, str]:
    save_file(tensors, path, metadata={"format": "pt"})
    return dict.fromkeys(tensors, path.name)


def _write_index(folder: Path, maps: Iterable[dict[str, str]]) -> None:
    files = {name: file for shard in maps for name, file in shard.items()}
    write_json(folder / shards.INDEX, {"weight_map": files})


def write_seeded(sizes: Config, folder: Path, *, ported: bool = False) -> None:
    """Write seeded random weights, which predict nothing. ESMC's are bf16, a block to a shard."""
    sizes.write(folder, language_inside=ported)
    layout = Layout(ported=ported, language_ported=ported)
    held, *blocks = _parameters(sizes)
    unused = _distogram_head(sizes) | ({} if ported else _never_read(sizes))
    tensors = _seeded(held, layout) | {n: seeded_tensor(n, shape) for n, shape in unused.items()}
    home = folder if ported else folder / LANGUAGE_FOLDER
    if not ported:
        folding = {name: tensors.pop(name) for name in list(tensors) if "esmc." not in name}
        _write_shard(folder / shards.SINGLE, folding)

    def write(index: int) -> dict[str, str]:
        path = home / f"model-{index + 1:05}-of-{len(blocks) + 1:05}.safetensors"
        return _write_shard(path, _seeded(blocks[index - 1], layout) if index else tensors)

    with ThreadPoolExecutor(min(_WRITERS, len(os.sched_getaffinity(0)))) as pool:
        _write_index(home, pool.map(write, range(len(blocks) + 1)))


def write_stand_in(kind: Literal["demo", "synthetic"], checkpoint: Path, config: Path) -> None:
    write_seeded({"demo": DEMO, "synthetic": FULL_SIZE}[kind], checkpoint)
    write_json(config, {"note": "The settings are in the checkpoint's own config.json."})
