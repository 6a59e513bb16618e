import numpy as np
import pytest
from scipy import ndimage

from toolkit.image.filters import boxes, local_max, local_min, smooth

pytestmark = pytest.mark.parametrize("shape", [(1, 1), (2, 70), (45, 3), (37, 53)])


def levels(shape):
    return np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)


@pytest.mark.parametrize("widths", [(3, 1), (3, 3), (3, 5), (3, 7), (7, 9)])
def test_boxes_agree_with_scipy(shape, widths):
    expected = np.pad(levels(shape), 8, "edge")
    for width in widths:
        expected = ndimage.uniform_filter(expected, width)
    np.testing.assert_allclose(smooth(levels(shape), boxes(*widths)), expected[8:-8, 8:-8], atol=1e-3)


@pytest.mark.parametrize("radius", range(8))
def test_extremes_agree_with_scipy(shape, radius):
    for ours, theirs in (local_max, ndimage.maximum_filter), (local_min, ndimage.minimum_filter):
        np.testing.assert_array_equal(ours(levels(shape), radius), theirs(levels(shape), 2 * radius + 1))
