"""The model families. Each is one folder whose modules have the same names and roles."""

import importlib
import pkgutil
from types import ModuleType


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def part(family: str, module: str) -> ModuleType:
    """Import one module of a family, so that preparing jobs never loads PyTorch."""
    if family not in names():
        raise ValueError(f"unknown model {family!r}; choose from {', '.join(names())}")
    return importlib.import_module(f"{__name__}.{family}.{module}")
