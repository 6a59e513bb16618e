import numpy as np
import pytest
from scipy import ndimage

from toolkit.image.filters import boxes, local_max, local_min, smooth

pytestmark = pytest.mark.parametrize("shape", [(1, 1), (2, 70), (45, 3), (37, 53)])


def levels(shape):
    return np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)


def test_boxes_agree_with_scipy(shape):
    padded = np.pad(levels(shape), 4, "edge")
    expected = ndimage.uniform_filter(ndimage.uniform_filter(padded, 3), 7)[4:-4, 4:-4]
    np.testing.assert_allclose(smooth(levels(shape), boxes(3, 7)), expected, atol=1e-3)


@pytest.mark.parametrize("radius", range(8))
def test_extremes_agree_with_scipy(shape, radius):
    for ours, theirs in (local_max, ndimage.maximum_filter), (local_min, ndimage.minimum_filter):
        np.testing.assert_array_equal(ours(levels(shape), radius), theirs(levels(shape), 2 * radius + 1))
