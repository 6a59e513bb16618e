"""Whether a page's print is too small or blurred to trust, and how soft its result must then stay."""

import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.filters import boxes, local_max, smooth
from toolkit.image.luminance import luminance
from toolkit.image.text_height import find_print
from toolkit.image.windows import tiles

_LEGIBLE = 6.5  # the typical x-height in multiples of the blur, under which a page is doubtful
# A line's share of interpolation is the product of these two ramps, which bench/digits.py checks.
_BY_HEIGHT = (5.7, 6.3, 7.2), (0.6, 0.3, 0)  # a line of digits 4 pixels high measures 5.3 once it is blurred
_BY_BLUR = (0.68, 0.72), (0, 1)  # sharp print needs no softening, however small it is
# A page is doubtful too if this much softening covers these shares of its lines and of its area.
_SOFT, _SOFT_LINES, _SOFT_AREA = 0.3, 0.15, 0.02

_TILE, _TILES = 16, 512  # in which the blur is measured
_STEEP = 0.3  # the share of the steepest slopes from which a slope is print's, and not grain's


@dataclass(frozen=True)
class Doubt:
    text_height: float | None = None
    doubtful: bool = False
    softness: F32x2 | None = None  # the least share of interpolation, as a coarse map of the page


def assess(plane: Array) -> Doubt:
    """Of a uint8 or uint16 plane in the ordinary range."""
    grey = luminance(plane, np.uint8)
    found = find_print(grey)
    if found is None:
        return Doubt()
    width, in_lines = blur(grey), found.lines > 0
    doubtful = found.height < _LEGIBLE * width
    shares = np.zeros_like(found.lines)
    shares[in_lines] = np.interp(found.lines[in_lines], *_BY_HEIGHT) * np.interp(width, *_BY_BLUR)
    if not shares.any():
        return Doubt(found.height, doubtful)
    soft = np.count_nonzero(shares > _SOFT)
    doubtful |= bool(soft > max(_SOFT_LINES * np.count_nonzero(in_lines), _SOFT_AREA * shares.size))
    shares = smooth(local_max(shares, 1), boxes(2, 2))  # so that it fades beside the line, not within it
    return Doubt(found.height, doubtful, shares if found.sideways else np.ascontiguousarray(shares.T))


def blur(grey: Array) -> float:
    """The width of edges in pixels, as RMS slope over RMS curvature, along the axis where it is larger.

    It is about 0.6 for a sharp render, and 0.8 for a phone's photo.
    """
    sample = tiles(grey, min(_TILE, *grey.shape), _TILES).astype(np.float32)
    return max(_edge_width(sample), _edge_width(sample.swapaxes(1, 2)))


def _edge_width(sample: Array) -> float:
    slopes = np.diff(sample, axis=1)
    before, after = slopes[:, :-1], slopes[:, 1:]
    energy = before**2 + after**2
    steep = energy > _STEEP**2 * energy.max()
    return math.sqrt((energy[steep].sum() / 2 + 1) / (((after - before)[steep] ** 2).sum() + 3))
