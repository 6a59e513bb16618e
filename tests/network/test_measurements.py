"""The encoder's fixed measurements."""

import numpy as np
from scipy import ndimage

from toolkit.network import measurements


def test_the_sums_match_whole_filters():
    levels, fine, middle = np.random.default_rng(0).uniform(0, 255, (3, 64, 64)).astype(np.float32)
    sums, skews, phases = (np.zeros(shape, np.float32) for shape in ((2, 6, 49), 6, (2, 8)))
    measurements._sum_bands(levels, fine, middle, sums, skews, phases)

    across, down = (ndimage.correlate1d(levels, [1, -2, 1], axis) for axis in (1, 0))
    slope = sum(ndimage.correlate1d(middle, [-1, 0, 1], axis) for axis in (0, 1))
    corner = ndimage.correlate1d(across, [1, -2, 1], 0)
    bands = np.array([corner / 6, across / 2.5, down / 2.5, 2 * (levels - fine), 4 * (fine - middle), slope])
    blocks = bands[:, 4:-4, 4:-4].reshape(6, 7, 8, 7, 8)
    wanted = [(abs(blocks) ** power).sum((2, 4)).reshape(6, 49) for power in (2, 3)]
    np.testing.assert_allclose(sums, wanted, rtol=1e-4)
    np.testing.assert_allclose(skews, (blocks * abs(blocks)).sum((1, 2, 3, 4)), atol=1e-5 * sums[0].sum())
    thirds = (np.diff(each)[4:-4, 3:-4] for each in (across, down.T))
    np.testing.assert_allclose(phases, [np.log1p(abs(x)).reshape(-1, 8).sum(0) for x in thirds], rtol=1e-4)
