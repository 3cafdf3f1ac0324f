"""Drives the pinned `boltz` package. Runs in its environment, by scripts/in_reference.py."""

import importlib.util
import os
import sys
from unittest import mock

# These two probe for optional packages, so they come before the placeholders.
import pytorch_lightning  # noqa: F401
import torch._dynamo  # noqa: F401

# Compiling upstream's one Numba loop takes longer than interpreting it.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")

# Upstream imports these for training, for affinity and for reading templates from files.
_UNUSED = {
    "Bio": (),
    "chembl_structure_pipeline": ("exclude_flag", "standardizer"),
    "einx": (),
    "fairscale": ("nn", "nn.checkpoint", "nn.checkpoint.checkpoint_activations"),
    "gemmi": (),
    "sklearn": ("neighbors",),
}
for _package, _modules in _UNUSED.items():
    if importlib.util.find_spec(_package) is None:
        for _name in (_package, *(f"{_package}.{module}" for module in _modules)):
            sys.modules[_name] = mock.MagicMock(__spec__=None)
