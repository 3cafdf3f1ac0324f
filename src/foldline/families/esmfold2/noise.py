"""Random numbers for every element of a pair state, made on the device from a small key.

Each channel has its own key to a Feistel network, which enciphers the cell's row and column as two
words of 12 bits. Every intermediate is a whole number below 2^24 and every divisor a power of two,
so fp32 arithmetic is exact, and all back ends agree without needing bitwise operators.
"""

import statistics

import torch
from torch import Tensor

from foldline.families.esmfold2.config import DROPOUT
from foldline.layers.block import take

ROUNDS = 6
WORD = 4096
_TRUNCATION = 3.0


def _wrap(x: Tensor) -> Tensor:
    return x - (x * (1 / WORD)).floor() * WORD


def words(key: Tensor, tokens: int) -> Tensor:
    """Uniform draws [ROUNDS, C] -> whole numbers below `WORD`, [tokens, tokens, C]."""
    position = torch.arange(tokens, device=key.device).float()
    left, right = position[:, None, None], position[None, :, None]
    for round_key in _wrap((key * WORD).floor()).unbind():
        square = right * right
        left, right = right, _wrap(left + round_key + (square - (square * (1 / WORD)).floor()))
    return right


def kept(key: Tensor, tokens: int) -> Tensor:
    """The dropout's mask, [tokens, tokens, C]."""
    return words(key, tokens) >= round(DROPOUT * WORD)


def _quantiles() -> list[float]:
    normal = statistics.NormalDist()
    tail = normal.cdf(-_TRUNCATION)
    return [normal.inv_cdf(tail + (1 - 2 * tail) * (i + 0.5) / WORD) for i in range(WORD)]


_QUANTILES = _quantiles()


def first_state(key: Tensor, tokens: int) -> Tensor:
    """Normal numbers of variance 2 / 5C, cut at three deviations: [tokens, tokens, C]."""
    deviation = (2 / (5 * key.shape[1])) ** 0.5
    levels = key.new_tensor([deviation * quantile for quantile in _QUANTILES])
    return take(levels, words(key, tokens).int())
