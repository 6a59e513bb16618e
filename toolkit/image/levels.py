"""A page's range of levels and its grain, and bringing it to the range that the networks know."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.windows import tiles

# A page is ordinary if its lightest level and its range reach these. Others are brought to the next two.
_DIMMEST, _FAINTEST = 128, 70
_PAPER, _CONTRAST = 220, 175  # which leaves room for sharpened ink below
_BARE = 0.01  # the share of the densest page that is bare paper
_BLANK = 40  # times the grain of that share: the range of a whole page of bare paper
_ROUGHEST = 2.0  # levels to which stretching may raise the grain; that is noise of about 5 levels
_STRAYS = 16  # samples at most, and one more in each _PAGE_PER_STRAY
_PAGE_PER_STRAY = 100_000
_TILE, _TILES = 8, 1024  # in which the grain is measured
_SAMPLES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Normalised:
    """A uint8 or uint16 plane in the ordinary range. Its level is gain * the page's level + offset."""

    plane: Array
    gain: float = 1
    offset: float = 0

    @functools.cached_property
    def bilevel(self) -> bool:
        """Whether it has exactly two levels, however it is stored."""
        low, high = self.plane.min(), self.plane.max()
        pieces = np.array_split(self.plane, math.ceil(self.plane.size / _SAMPLES_AT_ONCE))
        return bool(low < high) and all(((piece == low) | (piece == high)).all() for piece in pieces)

    @property
    def emphasis(self) -> float:
        """How many times deeper its marks are than the page's, as a share of the paper's level."""
        return max(1 - self.offset / _PAPER, 1)

    def restore(self, levels: F32x2) -> F32x2:
        """Its levels as the page's."""
        return levels if (self.gain, self.offset) == (1, 0) else (levels - self.offset) / self.gain


def normalise(plane: Array) -> Normalised:
    """A uint8 or uint16 plane that is ordinary already is left as it is."""
    white = np.iinfo(plane.dtype).max
    step = 255 / white
    low, high = (float(plane.min()), float(plane.max())) if white == 255 else sample_range(plane)
    gain, offset = white / max(2 ** int(high).bit_length() - 1, 255), 0.0  # for the bits that are in use
    top, contrast = high * step * gain, (high - low) * step * gain
    if top < _DIMMEST or contrast < _FAINTEST:
        roughness = max(grain(plane, _BARE), step / 4) * gain  # rounding is grain too
        if contrast > _BLANK * roughness:
            further = max(min(max(_PAPER / top, _CONTRAST / contrast), _ROUGHEST / roughness), 1)
            gain, offset = gain * further, max(top, _PAPER) - top * further
    if (gain, offset) == (1, 0):
        return Normalised(plane)
    table = np.rint((np.arange(white + 1) * step * gain + offset).clip(0, 255) * 257).astype(np.uint16)
    return Normalised(table[plane], gain, offset)


def sample_range(samples: Array) -> tuple[float, float]:
    """The lowest and highest sample, but for a few strays that lie far from all the others."""
    rows = samples.reshape(len(samples), -1)
    lows, highs = np.sort(rows.min(axis=1)), np.sort(rows.max(axis=1))
    strays = _STRAYS + samples.size // _PAGE_PER_STRAY
    spared = min(strays, len(rows) // 4)
    low, high = float(lows[spared]), float(highs[-1 - spared])
    margin = (max(high, 0) - min(low, 0)) / 2
    if 0 < high - low < math.inf and (lows[0] < low - margin or highs[-1] > high + margin):
        near = (samples >= low - margin) & (samples <= high + margin)
        if samples.size - np.count_nonzero(near) <= strays and not np.isnan(highs[-1]):
            return float(samples.min(where=near, initial=low)), float(samples.max(where=near, initial=high))
    return float(samples.min()), float(samples.max())


def grain(plane: Array, share: float = 0.1) -> float:
    """In levels, the deviation of 2x2 means on the quietest `share` of a uint8 or uint16 plane.

    That is 0.4 times the deviation of white noise; means also see the coarser noise of a JPEG.
    """
    sample = tiles(plane, _TILE, _TILES).astype(np.float32)
    if not len(sample):
        return 0
    means = (sample[:, ::2, ::2] + sample[:, ::2, 1::2] + sample[:, 1::2, ::2] + sample[:, 1::2, 1::2]) / 4
    deviations = np.sort(means.std(axis=(1, 2)))
    return float(deviations[int(share * len(deviations))] * 255 / np.iinfo(plane.dtype).max)
