"""Fixed measurements of a patch that tell its device: noise, sharpness, halos, JPEG and tones.

The encoder's learnt statistics are mean energies, which the print dominates. They hardly see the paper,
and the paper is where a scanner, a phone and a renderer differ most.
"""

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2
from toolkit.image.windows import mirrored

MEASUREMENTS = 46
_SIDE, _BLOCK = 56, 8  # pixels of a patch that are measured, and of the blocks in which paper is sought
_REACH = 4  # of the widest filter
_FLOOR = 0.15  # levels, added before a logarithm: about half of what rounding leaves
# Ratios between the bands, in quiet blocks and over the whole patch. They centre the measurements.
_USUAL_COLOUR, _USUAL_SPECTRUM = (-3.3, -2, -1.8, 2, -0.6), (-8, -5, -5.5, -3, -4.3)


def measure(levels: F32x2) -> F32x1:
    """Of the patch's middle. Each value is of the order of 1."""
    side = _SIDE + 2 * _REACH
    levels = mirrored(levels, (levels.shape[0] - side) // 2, (levels.shape[1] - side) // 2, side, side)
    fine = _smoothed(levels, 1)
    middle = _smoothed(fine, 2)
    across, down = np.diff(levels, 2, 1), np.diff(levels, 2, 0)
    bands = np.stack(
        [
            _middle(np.diff(across, 2, 0)) / 6,
            _middle(across) / 2.5,
            _middle(down) / 2.5,
            2 * (_middle(levels) - _middle(fine)),
            4 * (_middle(fine) - _middle(middle)),
            _middle(middle[2:] - middle[:-2]) + _middle(middle[:, 2:] - middle[:, :-2]),
        ]
    )
    sizes, energies = abs(bands), bands * bands
    count = _SIDE // _BLOCK
    by_block = energies.reshape(-1, _BLOCK, _SIDE).sum(1).reshape(len(bands), -1, _BLOCK).sum(2)
    by_block = np.sort(np.sqrt(by_block) / _BLOCK)
    quietest, quiet, median = np.log(by_block[:, [1, count, count**2 // 2]].T + _FLOOR)
    energy = energies.mean((1, 2)) + _FLOOR**2
    strength = np.log(energy) / 2
    peakedness = np.log((energies * sizes).mean((1, 2)) / energy + _FLOOR) - strength
    skew = (bands * sizes)[3:5].mean((1, 2)) / energy[3:5]  # halos and thin strokes unbalance a band
    return np.concatenate(
        [
            [quietest[3], (quiet[3] - quietest[3]) * 2, median[3] - quiet[3], strength[4] - 3],
            *(np.delete(each - each[3], 3) * 3 - _USUAL_COLOUR for each in (quietest, quiet, median)),
            np.delete(strength - strength[4], 4) * 4 - _USUAL_SPECTRUM,
            (peakedness - 0.8) * 3,
            np.diff(peakedness[2:]) * 8 + 0.8,
            skew * 6 + 1,
            [_blockiness(np.diff(across, 1, 1)), _blockiness(np.diff(down, 1, 0).T)],
            _tones(_middle(levels), _middle(middle)),
        ],
        dtype=np.float32,
    ).clip(-5, 5)


def _middle(plane: Array) -> Array:
    top, left = ((length - _SIDE) // 2 for length in plane.shape)
    return plane[top : top + _SIDE, left : left + _SIDE]


def _smoothed(plane: Array, step: int) -> Array:
    """A 3x3 binomial blur whose taps lie `step` apart. It loses that many pixels on each side."""
    for _ in range(2):
        plane = (plane[: -2 * step] + 2 * plane[step:-step] + plane[2 * step :]).T / 4
    return plane


def _blockiness(differences: Array) -> float:
    """How far one column in eight stands out, as JPEG's block edges do."""
    by_phase = np.sort(np.log(abs(_middle(differences)) + 1).reshape(-1, _BLOCK).mean(0))
    return 10 * float(by_phase[-1] - by_phase[_BLOCK // 2]) - 1


def _tones(levels: Array, smooth: Array) -> list[float]:
    ordered = np.sort(levels, None)
    ink, grey, paper, light, halo = ordered[
        (np.array([0.01, 0.15, 0.6, 0.85, 0.99]) * ordered.size).astype(int)
    ]
    contrast = halo - ink + 8
    return [
        (paper - 210) / 35,
        ink / 50 - 1,
        3 * (paper - grey) / contrast - 1,
        np.log((halo - light + 1) / contrast) + 3,
        np.log((halo - np.percentile(smooth[::2, ::2], 90)).clip(0) / contrast + 0.01) + 3,
        3 * np.mean(levels > 254.5),
        np.log(np.mean(levels < 0.5) + 0.002) / 2 + 3,
        3 * np.mean(levels[:, 1:] == levels[:, :-1]) - 1,
        2 * np.mean((levels < 0.5) | (levels > 254.5)) ** 8,
    ]
