"""How the tones of two aligned captures relate, and where their content differs."""

from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np

from toolkit.compute.arrays import Array, F32x2, U8x2

# Lengths are Gaussian sigmas in coarse pixels.
_BLURS = (0.3, 0.6, 0.9, 1.2, 1.6, 2.2, 3)  # by which the coarse capture may be the softer one
_INK_REACH, _PAPER_REACH = 32, 8  # over which contrast and brightness count as even
_MISFIT = 0.2  # the largest unexplained share of the strokes' energy; other letters leave about 1
_FAINT = 0.03  # of the usual energy of print: weaker marks are noise
_RIM = 7  # the side of the square that is dropped around a misfit


@dataclass(frozen=True)
class Tones:
    """Coarse level = gain * sharp level + offset. The arrays have the coarse capture's shape."""

    gain: F32x2
    offset: F32x2
    fits: Array  # bool
    fitting_share: float  # of the print


def blurred(levels: Array, sigma: float) -> Array:
    """A Gaussian blur. A wide one is worked out on a reduced copy, at a fraction of the cost."""
    levels, (height, width), step = levels.astype(np.float32, copy=False), levels.shape, int(sigma // 4)
    if step < 2:
        return cv2.GaussianBlur(levels, (0, 0), sigma)
    small = cv2.resize(levels, (ceil(width / step), ceil(height / step)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), (width, height))


def strokes(levels: F32x2) -> F32x2:
    """The print, without the light and most of the noise."""
    return blurred(levels, 1) - blurred(levels, 3)


def compare_tones(coarse: U8x2, sharp: U8x2, inside: Array) -> Tones:
    """`sharp` is on the coarse grid, and shows the sheet where `inside` is true."""
    real, ideal = coarse.astype(np.float32), sharp.astype(np.float32)
    inside = _shrunk(inside)
    marks = strokes(real)
    # With the blur left unexplained, pale thin strokes would be taken for pale ink.
    blur = max(_BLURS, key=lambda sigma: _likeness(marks[inside], strokes(blurred(ideal, sigma))[inside]))
    ideal = blurred(ideal, blur)
    expected, fits = strokes(ideal), inside
    for _ in range(2):  # the second time, without the misfits of the first
        gain = _local_ratio(fits * marks * expected, fits * expected * expected, _INK_REACH).clip(0.02)
        energy = blurred(marks**2 + (gain * expected) ** 2, 3) / 2
        faint = _FAINT * np.average(energy, weights=inside * energy + 1e-9) + 0.5
        fits = inside & _shrunk(blurred((marks - gain * expected) ** 2, 3) < _MISFIT * (energy + 4 * faint))
    offset = _local_ratio(fits * (real - gain * ideal), fits, _PAPER_REACH)
    printed = inside & (_lettering(marks) + _lettering(gain * expected) > faint / 2)
    return Tones(gain, offset, fits, float((fits & printed).sum() / max(printed.sum(), 1)))


def retoned(sharp: U8x2, tones: Tones) -> U8x2:
    """A finer view of the sharp capture, in the coarse one's tones."""
    levels: Array = cv2.resize(tones.gain, sharp.shape[::-1])
    levels *= sharp
    levels += cv2.resize(tones.offset, sharp.shape[::-1])
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def _likeness(first: Array, second: Array) -> float:
    return float(first @ second / (np.linalg.norm(second) + 1e-9))


def _local_ratio(above: Array, below: Array, reach: float) -> F32x2:
    """The ratio of local sums. Where there is little to sum, that of a wider area takes over."""
    ratio, little = above.sum() / (below.sum() + 1e-9), 0.02 * float(below.mean()) + 1e-9
    for sigma in (4 * reach, reach):
        ratio = (blurred(above, sigma) + little * ratio) / (blurred(below, sigma) + little)
    return ratio.astype(np.float32)


def _lettering(marks: F32x2) -> Array:
    """The energy in the weaker direction. Rules have none, and they are what different forms share."""
    return cv2.cornerMinEigenVal(marks, 9)


def _shrunk(mask: Array) -> Array:
    return cv2.erode(mask.astype(np.uint8), np.ones((_RIM, _RIM), np.uint8)) > 0
