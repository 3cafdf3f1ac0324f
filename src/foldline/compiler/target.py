"""What a bundle is built for. Imports neither PyTorch nor, on a CPU, TensorRT."""

import ctypes
import functools
import importlib
from types import ModuleType
from typing import Any

_COMPUTE_CAPABILITY_MAJOR = 75
_COMPUTE_CAPABILITY_MINOR = 76
# In order of preference. The bindings' wheel doesn't load the libraries' wheel by itself.
_TENSORRT_PACKAGES = (
    ("rtx", ("tensorrt_rtx",)),
    ("rtx", ("tensorrt_rtx_libs", "tensorrt_rtx_bindings")),
    ("enterprise", ("tensorrt",)),
)


@functools.cache
def _first_gpu() -> dict[str, Any] | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    if (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _COMPUTE_CAPABILITY_MINOR, device)
    ):
        return None
    return {"gpu": name.value.decode(), "compute_capability": 10 * major.value + minor.value}


def gpu_present() -> bool:
    return _first_gpu() is not None


def import_tensorrt() -> tuple[str, ModuleType]:
    """The installed flavour of TensorRT, and its bindings."""
    for flavour, packages in _TENSORRT_PACKAGES:
        try:
            return flavour, [importlib.import_module(package) for package in packages][-1]
        except ImportError:
            continue
    raise RuntimeError(
        "TensorRT is not installed: run `pip install '.[gpu]'` in Foldline's folder, "
        "or choose the CPU with `--config backend=cpu`"
    )


def describe_target(backend: str) -> dict[str, Any]:
    if backend == "cpu":
        return {"backend": "cpu"}
    gpu = _first_gpu()
    if gpu is None:
        raise RuntimeError(
            "a tensorrt bundle is built on the kind of GPU that will run it, and none is visible: "
            "build on a GPU node, or choose the CPU with `--config backend=cpu`"
        )
    flavour, trt = import_tensorrt()
    return {"backend": backend, **gpu, "tensorrt": {"flavour": flavour, "version": trt.__version__}}
