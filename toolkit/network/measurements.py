"""Fixed measurements of a patch that tell its device: noise, sharpness, halos, JPEG and tones.

The encoder's learnt statistics are mean energies, which the print dominates. They hardly see the paper,
and the paper is where a scanner, a phone and a renderer differ most.
"""

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, F32x3, Out
from toolkit.compute.jit import helper, kernel
from toolkit.image.filters import boxes, smooth
from toolkit.image.windows import mirrored

MEASUREMENTS = 46
_SIDE, _BLOCK = 56, 8  # pixels of a patch that are measured, and of the blocks in which paper is sought
_BLOCKS, _BANDS = _SIDE // _BLOCK, 6
_FINE, _MIDDLE = boxes(2, 2), np.array([0.25, 0, 0.5, 0, 0.25], np.float32)  # the second follows the first
_REACH = 4  # of the widest filter
_FLOOR = 0.15  # levels, added before a logarithm: about half of what rounding leaves
# Ratios between the bands, in quiet blocks and over the whole patch. They centre the measurements.
_USUAL_COLOUR, _USUAL_SPECTRUM = (-3.3, -2, -1.8, 2, -0.6), (-8, -5, -5.5, -3, -4.3)


def measure(levels: F32x2) -> F32x1:
    """Of the patch's middle. Each value is of the order of 1."""
    side = _SIDE + 2 * _REACH
    levels = mirrored(levels, (levels.shape[0] - side) // 2, (levels.shape[1] - side) // 2, side, side)
    levels = np.ascontiguousarray(levels)
    fine = smooth(levels, _FINE)
    middle = smooth(fine, _MIDDLE)
    sums, phases = np.zeros((2, _BANDS, _BLOCKS**2), np.float32), np.zeros((2, _BLOCK), np.float32)
    skews = np.zeros(_BANDS, np.float32)
    _sum_bands(levels, fine, middle, sums, skews, phases)
    by_block = np.sort(np.sqrt(sums[0]) / _BLOCK)
    quietest, quiet, median = np.log(by_block[:, [1, _BLOCKS, _BLOCKS**2 // 2]].T + _FLOOR)
    squares, cubes = sums.sum(2) / _SIDE**2
    energy = squares + _FLOOR**2
    strength = np.log(energy) / 2
    peakedness = np.log(cubes / energy + _FLOOR) - strength
    skew = (skews / _SIDE**2 / energy)[3:5]  # halos and thin strokes unbalance a band
    lines = np.sort(phases) * _BLOCK / _SIDE**2
    blockiness = lines[:, -1] - lines[:, _BLOCK // 2]  # how far one line in eight stands out, as JPEG's do
    inside = np.s_[_REACH:-_REACH, _REACH:-_REACH]
    return np.concatenate(
        [
            [quietest[3], (quiet[3] - quietest[3]) * 2, median[3] - quiet[3], strength[4] - 3],
            *((each - each[3])[[0, 1, 2, 4, 5]] * 3 - _USUAL_COLOUR for each in (quietest, quiet, median)),
            (strength - strength[4])[[0, 1, 2, 3, 5]] * 4 - _USUAL_SPECTRUM,
            (peakedness - 0.8) * 3,
            np.diff(peakedness[2:]) * 8 + 0.8,
            skew * 6 + 1,
            10 * blockiness - 1,
            _tones(levels[inside], middle[inside]),
        ],
        dtype=np.float32,
    ).clip(-5, 5)


@kernel
def _sum_bands(
    levels: F32x2, fine: F32x2, middle: F32x2, sums: Out[F32x3], skews: Out[F32x1], phases: Out[F32x2]
) -> None:
    """For each band and block, the squares and absolute cubes; for each band, the signed squares; and for
    each column and each row of a block, the logarithms of the third differences across it.
    """
    for row in range(_SIDE):
        for column in range(_SIDE):
            y, x, block = row + _REACH, column + _REACH, row // _BLOCK * _BLOCKS + column // _BLOCK
            across, down = _curvature(levels, y, x, 0, 1), _curvature(levels, y, x, 1, 0)
            bands = (
                (_curvature(levels, y - 1, x, 0, 1) - 2 * across + _curvature(levels, y + 1, x, 0, 1)) / 6,
                across / 2.5,
                down / 2.5,
                2.0 * (levels[y, x] - fine[y, x]),
                4.0 * (fine[y, x] - middle[y, x]),
                1.0 * (middle[y + 1, x] - middle[y - 1, x] + middle[y, x + 1] - middle[y, x - 1]),
            )
            for band, value in enumerate(bands):
                sums[0, band, block] += value * value
                sums[1, band, block] += value * value * abs(value)
                skews[band] += value * abs(value)
            phases[0, column % _BLOCK] += np.log(abs(across - _curvature(levels, y, x - 1, 0, 1)) + 1)
            phases[1, row % _BLOCK] += np.log(abs(down - _curvature(levels, y - 1, x, 1, 0)) + 1)


@helper
def _curvature(levels: F32x2, y: int, x: int, down: int, across: int) -> float:
    return levels[y - down, x - across] - 2 * levels[y, x] + levels[y + down, x + across]


def _tones(levels: Array, smoothed: Array) -> list[float]:
    ordered = np.sort(levels, None)
    ink, grey, paper, light, halo = ordered[
        (np.array([0.01, 0.15, 0.6, 0.85, 0.99]) * ordered.size).astype(int)
    ]
    bright = np.sort(smoothed[::2, ::2], None)[int(0.9 * smoothed.size / 4)]
    contrast = halo - ink + 8
    return [
        (paper - 210) / 35,
        ink / 50 - 1,
        3 * (paper - grey) / contrast - 1,
        np.log((halo - light + 1) / contrast) + 3,
        np.log((halo - bright).clip(0) / contrast + 0.01) + 3,
        3 * np.mean(levels > 254.5),
        np.log(np.mean(levels < 0.5) + 0.002) / 2 + 3,
        3 * np.mean(levels[:, 1:] == levels[:, :-1]) - 1,
        2 * np.mean((levels < 0.5) | (levels > 254.5)) ** 8,
    ]
