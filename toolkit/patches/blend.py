"""Adding the chosen details to the base."""

import numpy as np

from toolkit.compute.arrays import F32x2, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.patches.primitives import DETAIL

_PROFILE = np.array([0.6, 0.9, 1, 0.9, 0.6], np.float32)  # a patch knows its centre best
_WINDOW = np.outer(_PROFILE, _PROFILE)


def blend(rows: F32x2, top: int, sites: I32x2, details: F32x2, reserve: float) -> None:
    """Add to the base's `rows`, which start at `top`, the weighted mean of the details over each pixel.

    `reserve` is the weight of "no detail" at every pixel: the detail fades out where patches thin,
    instead of ending in a seam.
    """
    _blend(rows, top, sites, details, _WINDOW, reserve, *np.zeros((2, *rows.shape), np.float32))


@kernel
def _blend(
    rows: Out[F32x2], top: int, sites: I32x2, details: F32x2, window: F32x2, reserve: float,
    sums: Out[F32x2], weights: Out[F32x2],
) -> None:  # fmt: skip
    height, width = rows.shape
    for n in range(len(sites)):
        y, x = sites[n, 0] - top - DETAIL // 2, sites[n, 1] - DETAIL // 2
        for i in range(DETAIL):
            for j in range(DETAIL):
                if 0 <= y + i < height and 0 <= x + j < width:
                    at = np.uint64(y + i), np.uint64(x + j)
                    sums[at] += window[i, j] * details[n, i * DETAIL + j]
                    weights[at] += window[i, j]
    for y in range(height):
        for x in range(width):
            rows[y, x] += sums[y, x] / (weights[y, x] + reserve)
