"""The size of a page's text, measured without finding its letters.

Along a line of text, upright strokes crowd into the band between the baseline and the x-height. So
horizontal contrast, summed across a narrow strip of the page, has one hump for each line, and the
hump's width at half its height is the x-height. That still holds when letters have run together.
"""

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, Out, U8x2
from toolkit.compute.jit import kernel

X_HEIGHT_INCHES = 20 / 300  # of ordinary 10 or 11 point text

# Each octave of the page is searched for humps of these widths, in its own pixels.
_NARROWEST, _NARROWEST_WHEN_REDUCED, _WIDEST = 2.4, 5.0, 14.0
_STRIP = 64  # pixels: several letters, yet too few for a skewed line to smear its hump
_GRAIN = (5, 14)  # levels: the least and the most contrast that is put down to paper and noise
_GRAIN_PER_MEDIAN = 3.5  # most neighbours are both paper, so their median contrast is the noise's
_FAINTEST = 40  # the least summed contrast of a hump: a few faint strokes
_AGREEMENT = 1.25  # humps within this ratio of a width count as being of that size
_FEWEST_HUMPS = 3
_SPREAD = 2.5  # square pixels by which sampling widens a hump; fitted on reductions of sharp scans


def text_height(grey: U8x2) -> float | None:
    """The typical x-height in pixels, of upright or sideways text; None if there is no text."""
    from PIL import Image

    best_support, best_height = 0.0, None
    octave, reduction = Image.fromarray(grey), 1
    while min(octave.size) >= 2 * _NARROWEST_WHEN_REDUCED:
        plane = np.asarray(octave)
        for view in (plane, np.ascontiguousarray(plane.T)):
            support, height = _commonest_hump(view, _NARROWEST if reduction == 1 else _NARROWEST_WHEN_REDUCED)
            # An edge keeps its contrast when the page is halved, but has half the rows.
            if support * reduction > best_support:
                best_support, best_height = support * reduction, height * reduction
        octave, reduction = octave.reduce(2), 2 * reduction
    return best_height


def _commonest_hump(plane: U8x2, narrowest: float) -> tuple[float, float]:
    """The contrast within the humps of the commonest width, and that width."""
    shape = (max(plane.shape[1] // (_STRIP // 2) - 1, 1), len(plane))  # strips overlap by half
    widths, masses = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    contrasts = np.abs(np.diff(plane[:: len(plane) // 64 + 1].astype(np.int16)))
    grain = int(np.clip(_GRAIN_PER_MEDIAN * np.median(contrasts), *_GRAIN))
    _find_humps(plane, grain, np.empty(len(plane), np.float32), widths, masses)
    found = (widths >= narrowest) & (widths <= _WIDEST)
    order = np.argsort(widths[found])
    sizes: Array = widths[found][order]
    if len(sizes) < _FEWEST_HUMPS:
        return 0, 0
    running = np.concatenate(([0], np.cumsum(masses[found][order], dtype=np.float64)))
    first, last = np.searchsorted(sizes, sizes / _AGREEMENT), np.searchsorted(sizes, sizes * _AGREEMENT)
    best = np.argmax(running[last] - running[first])
    if last[best] - first[best] < _FEWEST_HUMPS:
        return 0, 0
    low, high = running[first[best]], running[last[best]]
    median = sizes[np.searchsorted(running, (low + high) / 2) - 1]
    return float(high - low), float(np.sqrt(median**2 - _SPREAD))


@kernel
def _find_humps(plane: U8x2, grain: int, profile: Out[F32x1], widths: Out[F32x2], masses: Out[F32x2]) -> None:
    """Note each hump's width and summed contrast at (strip, row of its peak)."""
    rows, columns = plane.shape
    for strip in range(widths.shape[0]):
        left = strip * (_STRIP // 2)
        for y in range(rows):
            total = 0
            for x in range(left, min(left + _STRIP, columns - 1)):
                total += max(abs(int(np.int32(plane[y, x + 1]) - plane[y, x])) - grain, 0)
            profile[y] = total
        for y in range(1, rows - 1):
            peak = profile[y]
            if peak < _FAINTEST:
                continue
            half, top, bottom, mass = peak / 2, y - 1, y + 1, peak
            while top > 0 and half < profile[top] < peak:
                mass += profile[top]
                top -= 1
            while bottom < rows - 1 and half < profile[bottom] <= peak:
                mass += profile[bottom]
                bottom += 1
            if profile[top] <= half and profile[bottom] <= half:
                above = (half - profile[top]) / (profile[top + 1] - profile[top])
                below = (half - profile[bottom]) / (profile[bottom - 1] - profile[bottom])
                widths[strip, y] = bottom - top - above - below
                masses[strip, y] = mass
