"""Lightning checkpoints whose hyper-parameters are OmegaConf objects, without OmegaConf.

Reading runs none of the code that a file names. PyTorch's restricted unpickler is given an inert
holder in place of every class or function that it does not know.
"""

import collections
import pickle
import types
import typing
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from foldline.compiler.checkpoints import read_pickled_tensors

_DICTIONARIES = ("collections.defaultdict", ".AttributeDict")


class _Holder:
    """Takes any arguments, and keeps the state that it is given."""

    state: Any = None

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dictionary:
    """Becomes a plain dictionary, the only kind that the restricted unpickler fills."""

    def __new__(cls, *_: Any) -> Any:
        return {}


def _plain(value: Any) -> Any:
    """OmegaConf keeps a container's children in `_content`, and a leaf's value in `_val`."""
    if isinstance(value, _Holder):
        state = value.state if isinstance(value.state, dict) else {}
        return _plain(state.get("_content", state.get("_val")))
    if isinstance(value, dict):
        return {key: _plain(child) for key, child in value.items()}
    return [_plain(child) for child in value] if isinstance(value, list) else value


def read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors, and the hyper-parameters as plain data. Other objects in those become None."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path}: not a readable checkpoint: it is no whole PyTorch archive")
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    except (pickle.UnpicklingError, RuntimeError, ValueError) as error:
        raise ValueError(f"{path}: not a readable checkpoint: {error}") from error
    holders: list[Any] = [
        (_Dictionary if name.endswith(_DICTIONARIES) else _Holder, name) for name in foreign
    ]
    with torch.serialization.safe_globals(holders):
        stored = read_pickled_tensors(path)
    tensors, settings = stored.get("state_dict"), _plain(stored.get("hyper_parameters"))
    if not isinstance(tensors, Mapping) or not isinstance(settings, dict):
        raise ValueError(f"{path}: a Boltz-2 checkpoint has a state_dict and hyper_parameters")
    return dict(tensors), settings


class _Foreign:
    """Is pickled as an instance of the class that `pickled_as` names."""

    pickled_as: tuple[str, str]


def _foreign(module: str, name: str) -> type:
    return type(name, (_Foreign,), {"pickled_as": (module, name)})


_DICT_CONFIG = _foreign("omegaconf.dictconfig", "DictConfig")
_ANY_NODE = _foreign("omegaconf.nodes", "AnyNode")
_METADATA = _foreign("omegaconf.base", "Metadata")
_CONTAINER_METADATA = _foreign("omegaconf.base", "ContainerMetadata")


def _node(value: Any, key: str | None, parent: Any) -> Any:
    """`value` as OmegaConf 2.3 lays it out."""
    is_group = isinstance(value, dict)
    node = (_DICT_CONFIG if is_group else _ANY_NODE)()
    metadata = (_CONTAINER_METADATA if is_group else _METADATA)()
    vars(metadata).update(
        ref_type=typing.Any,
        object_type=dict if is_group else None,
        optional=True,
        key=key,
        flags={},
        flags_root=False,
        resolver_cache=collections.defaultdict(dict),
    )
    vars(node).update(_metadata=metadata, _parent=parent)
    if is_group:
        vars(metadata).update(key_type=typing.Any, element_type=typing.Any)
        vars(node)["_content"] = {name: _node(child, name, node) for name, child in value.items()}
    else:
        vars(node)["_val"] = value
    return node


class _Pickler(pickle._Pickler):
    def save_global(self, obj: Any, name: str | None = None) -> None:
        if isinstance(obj, type) and issubclass(obj, _Foreign):
            self.write(pickle.GLOBAL + "{}\n{}\n".format(*obj.pickled_as).encode())  # type: ignore[attr-defined]
        else:
            super().save_global(obj, name)  # type: ignore[misc]


def write(path: Path, tensors: Mapping[str, torch.Tensor], settings: Mapping[str, Any]) -> None:
    """Each group of `settings` becomes a DictConfig, as in a model that Hydra built."""
    stored = {
        "pytorch-lightning_version": "2.5.0",
        "state_dict": collections.OrderedDict(tensors),
        "hparams_name": "kwargs",
        "hyper_parameters": {
            name: _node(value, None, None) if isinstance(value, dict) else value
            for name, value in settings.items()
        },
    }
    pickler = types.SimpleNamespace(__name__="pickle", Pickler=_Pickler)
    # Given a path, PyTorch would write the file's name into the archive.
    with path.open("wb") as file:
        torch.save(stored, file, pickle_module=pickler)
