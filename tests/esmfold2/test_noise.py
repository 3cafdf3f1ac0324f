"""The pair-sized random numbers: their statistics, and that fp32 computes them exactly."""

import numpy as np
import pytest
import torch

from foldline.families.esmfold2 import noise

TOKENS, CHANNELS = 192, 64


def key(seed, channels=CHANNELS):
    return torch.rand(noise.ROUNDS, channels, generator=torch.Generator().manual_seed(seed))


@pytest.fixture(scope="module")
def words():
    return noise.words(key(0), TOKENS).double().numpy()


def deviations(*factors):
    """How many standard errors the mean product of centred words is from zero."""
    product = np.prod([(x - (noise.WORD - 1) / 2) / (noise.WORD / 12**0.5) for x in factors], 0)
    return abs(product.mean()) * product.size**0.5


def test_fp32_agrees_with_integers_at_the_largest_values():
    keys = key(1, 2)
    keys[:, 0] = 1 - 2**-24
    tokens = 2048
    left, right = np.ogrid[:tokens, :tokens]
    left, right = left[..., None], right[..., None]
    for round_key in (keys.double().numpy() * 4096).astype(np.int64):
        left, right = right, (left + round_key + right**2 - (right**2 >> 12)) & 4095
    assert np.array_equal(noise.words(keys, tokens).numpy(), right)


def test_words_are_uniform(words):
    counts = np.bincount(words.astype(int).ravel(), minlength=noise.WORD)
    chi_squared = ((counts - counts.mean()) ** 2).sum() / counts.mean()
    assert abs(chi_squared - (noise.WORD - 1)) < 5 * (2 * noise.WORD) ** 0.5


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("lag", [1, 2, 16])
def test_neighbours_are_uncorrelated(words, axis, lag):
    assert deviations(words, np.roll(words, lag, axis)) < 5


def test_transposes_rectangles_and_other_keys_are_uncorrelated(words):
    upper = np.triu_indices(TOKENS, 1)
    assert deviations(words[upper], words.transpose(1, 0, 2)[upper]) < 5
    assert deviations(*(words[i::2, j::2] for i in (0, 1) for j in (0, 1))) < 5
    assert deviations(words, noise.words(key(1), TOKENS).numpy()) < 5


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_dropout_varies_along_every_axis_as_independent_draws_do(axis):
    kept = noise.kept(key(2), TOKENS).float()
    assert kept.mean() == pytest.approx(0.7, abs=0.002)
    assert kept.sum(axis).var() == pytest.approx(0.21 * kept.shape[axis], rel=0.06)


def test_the_first_state_has_upstreams_distribution():
    deviation = (2 / (5 * CHANNELS)) ** 0.5
    ours = noise.first_state(key(3), TOKENS).flatten() / deviation
    torch.manual_seed(0)
    theirs = torch.nn.init.trunc_normal_(torch.empty_like(ours), a=-3, b=3)
    levels = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]
    assert np.quantile(ours, levels) == pytest.approx(np.quantile(theirs, levels), abs=0.015)
    assert 2.9 < ours.abs().max() <= 3


def test_a_cell_does_not_depend_on_the_size(words):
    assert np.array_equal(noise.words(key(0), 20).numpy(), words[:20, :20])
