"""The size of a page's text, measured without finding its letters.

Along a line of text, upright strokes crowd into the band between the baseline and the x-height. So
horizontal contrast, summed across a narrow strip of the page, has one hump for each line, and the
hump's width at half its height is the x-height. That still holds when letters have run together.
"""

import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x2, I32x1, I32x2, Out, U8x2
from toolkit.compute.jit import helper, kernel
from toolkit.image.windows import tiles

X_HEIGHT_INCHES = 20 / 300  # of ordinary 10 or 11 point text

# Each octave of the page is searched for humps of these widths, in its own pixels.
_NARROWEST, _NARROWEST_WHEN_REDUCED, _WIDEST = 2.4, 5.0, 14.0
# Strips are two blocks wide, and overlap by one: several letters, yet too few for a skewed line to smear.
_BLOCK = 32
_GRAIN = (5, 14)  # levels: the least and the most contrast that is put down to paper and noise
_GRAIN_PER_MEDIAN = 3.5  # most neighbours are both paper, so their median contrast is the noise's
_FAINTEST = 40  # the least summed contrast of a hump: a few faint strokes
_AGREEMENT = 1.25  # humps within this ratio of a width count as being of that size
_FEWEST_HUMPS = 3
_FOOT = 0.125  # of its height, a hump takes in ascenders too
_SPREAD = 2.5  # square pixels by which sampling widens a hump; fitted on reductions of sharp scans


@dataclass(frozen=True)
class Print:
    """A page's text."""

    height: float  # the typical x-height in pixels
    sideways: bool
    lines: F32x2  # (strips, rows) of upright text: the whole height of the small line that is there, or 0
    ascents: F32x2  # likewise, how much of that is beyond its body: ascenders, descenders and blur


def text_height(grey: U8x2) -> float | None:
    """The typical x-height in pixels, of upright or sideways text; None if there is no text."""
    found = find_print(grey)
    return found.height if found else None


def find_print(grey: U8x2) -> Print | None:
    from PIL import Image

    best_support, best = 0.0, None
    finest: dict[int, tuple[F32x2, F32x2]] = {}
    plane, reduction = np.ascontiguousarray(grey), 1
    while min(plane.shape) >= 2 * _NARROWEST_WHEN_REDUCED:
        for sideways, profiles in enumerate(_profiles(plane)):
            widths, masses, feet, ascents = np.zeros((4, *profiles.shape), np.float32)
            _find_humps(profiles, widths, masses, feet, ascents)
            finest.setdefault(sideways, (feet, ascents))
            narrowest = _NARROWEST if reduction == 1 else _NARROWEST_WHEN_REDUCED
            support, width = _commonest_hump(widths, masses, narrowest)
            # An edge keeps its contrast when the page is halved, but has half the rows.
            if support * reduction > best_support:
                best_support, best = (
                    support * reduction,
                    (math.sqrt(width**2 - _SPREAD) * reduction, bool(sideways)),
                )
        plane, reduction = np.asarray(Image.fromarray(plane).reduce(2)), 2 * reduction
    return Print(*best, *finest[best[1]]) if best else None


def _profiles(plane: U8x2) -> list[I32x2]:
    """The contrast along lines of upright text, as (strips, rows), and of sideways text likewise."""
    rows, columns = plane.shape
    contrasts = np.abs(np.diff(tiles(plane, 8, 256).astype(np.int16)))
    grain = int(min(max(_GRAIN_PER_MEDIAN * np.median(contrasts), _GRAIN[0]), _GRAIN[1]))
    upright = np.zeros((max(columns // _BLOCK, 2), rows), np.int32)
    sideways = np.zeros((max(rows // _BLOCK, 2), columns), np.int32)
    _sum_contrasts(plane, grain, np.zeros(len(upright) * _BLOCK, np.int32), upright, sideways)
    return [blocks[:-1] + blocks[1:] for blocks in (upright, sideways)]


def _commonest_hump(widths: F32x2, masses: F32x2, narrowest: float) -> tuple[float, float]:
    """The contrast within the humps of the commonest width, and that width."""
    found = (widths >= narrowest) & (widths <= _WIDEST)
    sizes: Array = widths[found]
    if len(sizes) < _FEWEST_HUMPS:
        return 0, 0
    order = np.argsort(sizes)
    sizes = sizes[order]
    running = np.concatenate(([0], np.cumsum(masses[found][order], dtype=np.float64)))
    first, last = np.searchsorted(sizes, sizes / _AGREEMENT), np.searchsorted(sizes, sizes * _AGREEMENT)
    best = np.argmax(running[last] - running[first])
    if last[best] - first[best] < _FEWEST_HUMPS:
        return 0, 0
    low, high = running[first[best]], running[last[best]]
    return float(high - low), float(sizes[np.searchsorted(running, (low + high) / 2) - 1])


@helper
def _contrast(one: np.uint8, other: np.uint8, grain: int) -> np.int32:
    return np.int32(max(abs(np.int32(one) - np.int32(other)) - np.int32(grain), np.int32(0)))


@kernel
def _sum_contrasts(
    plane: U8x2, grain: int, line: Out[I32x1], upright: Out[I32x2], sideways: Out[I32x2]
) -> None:
    """Add up the contrast beyond the grain: across blocks of columns, and down blocks of rows."""
    rows, columns = plane.shape
    for y in range(rows):
        row, shifted = plane[y], plane[y, 1:]
        for x in range(min(columns - 1, len(line))):
            line[x] = _contrast(row[x], shifted[x], grain)
        for block in range(len(upright)):
            total, part = np.int32(0), line[block * _BLOCK :]
            for x in range(_BLOCK):
                total = np.int32(total + part[x])
            upright[block, y] = total
        if y < min(rows - 1, len(sideways) * _BLOCK):
            below, totals = plane[y + 1], sideways[y // _BLOCK]
            for x in range(columns):
                totals[x] += _contrast(row[x], below[x], grain)


@helper
def _flank(profile: I32x1, peak: int, step: int, share: float) -> float:
    """How far from a peak the profile falls to a share of it; infinite if it rises as high or ends first."""
    level, y = share * profile[peak], peak + step
    while 0 <= y < len(profile) and abs(y - peak) <= _WIDEST:
        if profile[y] <= level:
            return float(abs(y - peak) - (level - profile[y]) / (profile[y - step] - profile[y]))
        if profile[y] > profile[peak] or (profile[y] == profile[peak] and step < 0):
            break
        y += step
    return np.inf


@kernel
def _find_humps(
    profiles: I32x2, widths: Out[F32x2], masses: Out[F32x2], feet: Out[F32x2], ascents: Out[F32x2]
) -> None:
    """Note each hump's width and summed contrast at its peak, and its foot's measures all along that."""
    for strip in range(len(profiles)):
        profile = profiles[strip]
        for y in range(1, len(profile) - 1):
            if profile[y] < _FAINTEST or not profile[y - 1] < profile[y] >= profile[y + 1]:
                continue
            above, below = _flank(profile, y, -1, 0.5), _flank(profile, y, 1, 0.5)
            if above + below < np.inf:
                widths[strip, y] = above + below
                for row in range(int(y - above) + 1, int(np.ceil(y + below))):
                    masses[strip, y] += profile[row]
                above, below = _flank(profile, y, -1, _FOOT), _flank(profile, y, 1, _FOOT)
                if above + below < np.inf and widths[strip, y] >= _NARROWEST:
                    for row in range(int(y - above) + 1, int(np.ceil(y + below))):
                        feet[strip, row] = above + below
                        ascents[strip, row] = above + below - widths[strip, y]
