import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from foldline.layers.alignment import align


def by_svd(moving, target, weights):
    centres = [np.average(x, 0, weights) for x in (moving, target)]
    rotation, _ = Rotation.align_vectors(target - centres[1], moving - centres[0], weights)
    return rotation.apply(moving - centres[0]) + centres[1]


@pytest.mark.parametrize("relation", ["same", "half_turn", "mirrored", "unrelated", "flat"])
@pytest.mark.parametrize("scale", [0.01, 10, 3000])
def test_agrees_with_svd(relation, scale):
    rng = np.random.default_rng(0)
    moving = rng.normal(size=(4, 50, 3)) * [3, 2, 0 if relation == "flat" else 1] * scale
    turned = Rotation.random(random_state=1).apply(moving.reshape(-1, 3)).reshape(moving.shape)
    target = {
        "half_turn": moving * [-1, -1, 1],
        "mirrored": turned * [-1, 1, 1],
        "unrelated": rng.normal(size=moving.shape) * 10,
    }.get(relation, turned) + 5 * scale
    weights = rng.random(50) * (np.arange(50) < 45)
    given = [torch.tensor(x).float() for x in (moving, target, weights)]
    actual = align(*given)
    moving, target, weights = (x.double().numpy() for x in given)
    expected = np.stack([by_svd(a, b, weights) for a, b in zip(moving, target, strict=True)])
    np.testing.assert_allclose(actual, expected, atol=1e-4 * scale + 1e-5)


def test_a_single_point_is_only_shifted():
    moved = align(torch.ones(1, 1, 3), torch.full((1, 1, 3), 4.0), torch.ones(1))
    assert moved.tolist() == [[[4.0, 4.0, 4.0]]]
