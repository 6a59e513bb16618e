"""Adding the chosen details to the base."""

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, F32x3, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.patches.primitives import BLOCK, DETAIL, sites_near

_PROFILE = np.array([0.6, 0.9, 1, 0.9, 0.6], np.float32)  # a patch knows its centre best
_WINDOW = np.outer(_PROFILE, _PROFILE)
_STRIP = 4 * BLOCK


def blend(base: F32x2, rows: range, sites: I32x2, details: F32x2, gains: F32x1, reserve: float) -> F32x2:
    """These rows of the base, plus the weighted mean of the details, times their gains, over each pixel.

    `reserve` is the weight of "no detail" at every pixel: the detail fades out where patches thin,
    instead of ending in a seam.
    """
    result = np.empty((len(rows), base.shape[1]), np.float32)

    def fill(start: int, stop: int) -> None:
        strip = rows[start:stop]
        near, totals = sites_near(sites, strip), np.zeros((2, len(strip), base.shape[1]), np.float32)
        _accumulate(strip.start, sites[near], details[near], gains[near], _WINDOW, totals)
        _add_means(base[strip.start : strip.stop], totals, reserve, result[start:stop])

    parallel_ranges(fill, len(rows), _STRIP)
    return result


@kernel
def _accumulate(
    top: int, sites: I32x2, details: F32x2, gains: F32x1, window: F32x2, totals: Out[F32x3]
) -> None:
    """At each pixel of the rows from `top`: the weighted sum of the details, and the sum of the weights."""
    sums, weights = totals[0], totals[1]
    height, width = sums.shape
    for n in range(len(sites)):
        y, x = sites[n, 0] - top - DETAIL // 2, sites[n, 1] - DETAIL // 2
        if not -DETAIL < y < height:
            continue
        for i in range(DETAIL):
            for j in range(DETAIL):
                if 0 <= y + i < height and 0 <= x + j < width:
                    at = np.uint64(y + i), np.uint64(x + j)
                    sums[at] += window[i, j] * gains[n] * details[n, i * DETAIL + j]
                    weights[at] += window[i, j]


@kernel
def _add_means(base: F32x2, totals: F32x3, reserve: float, result: Out[F32x2]) -> None:
    for y in range(base.shape[0]):
        for x in range(base.shape[1]):
            result[y, x] = base[y, x] + totals[0, y, x] / (totals[1, y, x] + reserve)
