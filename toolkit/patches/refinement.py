"""Using a store's refined network where its print is familiar."""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import F32x2, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.image.base import Rows
from toolkit.patches.primitives import BLOCK, DETAIL, WIDTH

# A pixel moves by at most this share of the range around it, and so many levels: enough to sharpen or
# thin a stroke, but not to draw one.
_FURTHEST, _SLACK = 0.22, 4


@dataclass(frozen=True)
class Refinement:
    levels: F32x2  # the base, moved towards the refined network's result
    weights: F32x2  # how far, for each block

    @classmethod
    def of(cls, base: F32x2, refined: Rows, weights: F32x2) -> "Refinement":
        """The refined network is run only on rows that need it. Some weight must be above zero."""
        wanted = np.flatnonzero(weights.any(1))
        top, bottom = max(0, int(wanted[0] - 1) * BLOCK), min(len(base), int(wanted[-1] + 2) * BLOCK)
        target, levels, padded = refined(top, bottom), base.copy(), np.pad(weights, 1, "edge")
        limits = _FURTHEST * (_around(np.maximum, base) - _around(np.minimum, base)) + _SLACK

        def mix(start: int, stop: int) -> None:
            _mix(top + start, target[start:stop], padded, limits, levels[top + start : top + stop])

        parallel_ranges(mix, len(target), 8 * BLOCK)
        return cls(levels, weights)

    def details(self, base: F32x2, sites: I32x2) -> F32x2:
        """What it has added around each site, in the form of the pairs' details."""
        details = np.zeros((len(sites), WIDTH), np.float32)
        parallel_ranges(lambda a, b: _cut(base, self.levels, sites[a:b], details[a:b]), len(sites), 1 << 14)
        return details


def _around(extreme: np.ufunc, base: F32x2) -> F32x2:
    """For each corner of the blocks, the extreme of the four that meet there."""
    rows = np.array([extreme.reduce(base[top : top + BLOCK]) for top in range(0, len(base), BLOCK)])
    blocks = np.pad(extreme.reduceat(rows, np.arange(0, base.shape[1], BLOCK), 1), 1, "edge")
    return extreme.reduce([blocks[:-1, :-1], blocks[:-1, 1:], blocks[1:, :-1], blocks[1:, 1:]])


@kernel
def _mix(top: int, target: F32x2, weights: F32x2, limits: F32x2, levels: Out[F32x2]) -> None:
    """Weights are interpolated between the blocks' centres, so that no seam shows. They have a rim of one."""
    for y in range(len(levels)):
        row = (top + y + BLOCK // 2) // BLOCK
        down = (top + y + 0.5) / BLOCK + 0.5 - row
        for column in range(weights.shape[1] - 1):
            left = (1 - down) * weights[row, column] + down * weights[row + 1, column]
            right = (1 - down) * weights[row, column + 1] + down * weights[row + 1, column + 1]
            start, limit = column * BLOCK - BLOCK // 2, limits[row, column]
            for x in range(max(start, 0), min(start + BLOCK, levels.shape[1])):
                weight = left + (right - left) * (x - start + 0.5) / BLOCK
                levels[y, x] += weight * min(max(target[y, x] - levels[y, x], -limit), limit)


@kernel
def _cut(base: F32x2, levels: F32x2, sites: I32x2, details: Out[F32x2]) -> None:
    height, width = base.shape
    for n in range(len(sites)):
        for i in range(DETAIL):
            y = min(max(sites[n, 0] + i - DETAIL // 2, 0), height - 1)
            for j in range(DETAIL):
                x = min(max(sites[n, 1] + j - DETAIL // 2, 0), width - 1)
                details[n, i * DETAIL + j] = levels[y, x] - base[y, x]
