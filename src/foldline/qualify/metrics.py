"""Errors between a result and its reference. NumPy only: the references use them too."""

import math

import numpy as np

# Pair tensors reach hundreds of megabytes, so they go to float64 a piece at a time.
_PIECE = 1 << 18


def relative_l2(actual: np.ndarray, expected: np.ndarray) -> float:
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    error = scale = 0.0
    for start in range(0, expected.size, _PIECE):
        wanted = expected[start : start + _PIECE].astype(np.float64)
        error += float(np.square(actual[start : start + _PIECE] - wanted).sum())
        scale += float(np.square(wanted).sum())
    if scale == 0:
        return 0.0 if error == 0 else math.inf
    return math.sqrt(error / scale)


def max_abs(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(actual.astype(np.float64) - expected).max(initial=0.0))


def mismatches(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.count_nonzero(actual != expected))


def rmsd(actual: np.ndarray, expected: np.ndarray) -> float:
    """The worst sample's, in Å, of [samples, atoms, 3]. Both saw the same rotations: no fitting."""
    squared = np.square(actual.astype(np.float64) - expected).sum(axis=-1)
    return float(np.sqrt(squared.mean(axis=-1)).max())


METRICS = {metric.__name__: metric for metric in (relative_l2, max_abs, mismatches, rmsd)}
