"""Cutting a page into black and white, midway between the paper and the ink that lie near each pixel."""

import numpy as np
from PIL import Image, ImageFilter

from toolkit.compute.arrays import Array, U8x2

_BLOCK = 12  # pixels, at half size; three blocks span more than a stroke of book type at 600 dpi
_FAINTEST = 0.8  # of the paper's level: paler marks are grain and show-through
_DARKEST_PAPER = 0.5  # of the lightest: darker areas are solid ink, not paper in shadow


def thresholded(grey: U8x2) -> Array:
    """True for paper."""
    calm = np.asarray(Image.fromarray(grey).reduce(2))  # with less grain, whose peaks would pass for paper
    paper = _nearby(calm, np.maximum, ImageFilter.MaxFilter(3))
    ink = _nearby(calm, np.minimum, ImageFilter.MinFilter(3))
    paper = np.maximum(paper, _DARKEST_PAPER * paper.max())
    cut = Image.fromarray(np.minimum((paper + ink) / 2, _FAINTEST * paper).astype(np.uint8))
    rows, columns = grey.shape
    covered = (0, 0, columns / (2 * _BLOCK), rows / (2 * _BLOCK))
    return grey > np.asarray(cut.resize((columns, rows), Image.Resampling.BILINEAR, covered))


def _nearby(levels: U8x2, extreme: np.ufunc, neighbours: ImageFilter.Filter) -> Array:
    """For each block, the extreme over it and the eight around it."""
    for axis in (0, 1):
        levels = extreme.reduceat(levels, np.arange(0, levels.shape[axis], _BLOCK), axis)
    return np.asarray(Image.fromarray(levels).filter(neighbours), np.float32)
