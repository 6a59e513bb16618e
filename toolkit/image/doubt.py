"""Whether a page's print is too small or blurred to trust, and how soft its result must then stay."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.filters import boxes, local_max, smooth
from toolkit.image.luminance import luminance
from toolkit.image.text_height import find_print
from toolkit.image.windows import tiles

_LEGIBLE = 6.5  # the typical x-height in multiples of the blur, under which a page is doubtful
# A line's share of interpolation is the product of these two ramps, which bench/digits.py checks.
_BY_HEIGHT = (5.6, 6.4, 7.0), (0.7, 0.6, 0)  # a line of digits 5 pixels high measures 6.4 once it is blurred
_BY_BLUR = (0.78, 0.84), (0, 1)  # sharp print needs no softening, however small it is
_BLUR_OF_JPEG = 0.16  # what its lost detail counts for, though it leaves edges as narrow as they were
# A line with ascenders is of words. Their letters vouch for each other, so it counts as this much taller.
_WORDS = (2.2, 2.7), (0, 0.9)
_USUAL_BLUR, _HEIGHT_PER_BLUR = 1.0, 3  # under a wider blur than a phone's, a line counts as lower
# A page is doubtful too if this much softening covers these shares of its lines and of its area.
_SOFT, _SOFT_LINES, _SOFT_AREA = 0.3, 0.15, 0.02

_TILE, _TILES = 16, 512  # in which the blur is measured
_STEEP = 0.3  # the share of the steepest slopes from which a slope is print's, and not grain's
_BUSIEST = 48  # tiles, in which a JPEG is sought
_ZERO = 4  # levels; clipping at white leaves so much of a cosine that was zero
_LEFT_BY_JPEG = 0.94  # at most, of the cosines that are not zero on any grid beside its own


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
    heights = found.lines[in_lines] + np.interp(found.ascents[in_lines], *_WORDS)
    heights -= _HEIGHT_PER_BLUR * max(width - _USUAL_BLUR, 0)
    shares = np.zeros_like(found.lines)
    shares[in_lines] = np.interp(heights, *_BY_HEIGHT)
    if shares.any():
        shares *= np.interp(width + _BLUR_OF_JPEG * was_compressed(grey), *_BY_BLUR)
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


def was_compressed(grey: Array) -> bool:
    """Whether the print went through a lossy JPEG, which zeroes cosines on the grid of its blocks alone."""
    sample = tiles(grey, 24, _TILES)[:, :17, :17].astype(np.float32)
    sample = sample[np.argsort(sample.std((1, 2)))[-_BUSIEST:]]
    blocks = sliding_window_view(sample, (8, 8), (1, 2))  # on each of the 8x8 grids, and a rim of them
    cosines = np.cos(np.outer(np.arange(1, 8), np.arange(0.5, 8)) * np.pi / 8) / 2
    counts = (abs(cosines @ blocks @ cosines.T) > _ZERO).sum((0, 3, 4))
    # Evenly spaced lines favour some grids too, but along one axis only.
    beside = np.min([counts[:-2, 1:-1], counts[2:, 1:-1], counts[1:-1, :-2], counts[1:-1, 2:]], 0)
    return bool((counts[1:-1, 1:-1] < _LEFT_BY_JPEG * beside).any())


def _edge_width(sample: Array) -> float:
    slopes = np.diff(sample, axis=1)
    before, after = slopes[:, :-1], slopes[:, 1:]
    energy = before**2 + after**2
    steep = energy > _STEEP**2 * energy.max()
    return math.sqrt((energy[steep].sum() / 2 + 1) / (((after - before)[steep] ** 2).sum() + 3))
