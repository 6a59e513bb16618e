"""The channels of a page, of which a method has resized only the luminance.

Near an edge between two colours, every channel is a linear function of luminance. Its slope is fitted
in a small window of the source, and the channel is then

    bicubic(channel) + slope * (the method's luminance - bicubic(luminance))

so it gains the same detail as the luminance, and an ink that is absent stays absent.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from toolkit.compute.arrays import Array, F32x2, F32x3, Out
from toolkit.compute.jit import kernel
from toolkit.image import chroma
from toolkit.image.bands import Shape, shape_of, to_levels
from toolkit.image.filters import boxes, smooth
from toolkit.image.luminance import Kind
from toolkit.image.resample import Resampling

_WINDOW = boxes(5)  # of the fit, in source pixels: it must span a blurred edge
_PIXELS_AT_ONCE, _ROWS_AT_ONCE = 250_000, 32  # of the result; the second is the least


class Channels:
    """`plane` is the page's luminance, and `gain` that by which it was normalised for the method."""

    def __init__(self, pixels: Array, plane: Array, kind: Kind, shape: Shape, gain: float) -> None:
        self._pixels, self._plane, self._kind = pixels, plane, kind
        self._noise = chroma.NOISE_VARIANCE / gain**2
        self._damage = chroma.diagnose(pixels, kind, self._noise)
        self._bicubic = Resampling(shape_of(pixels), shape, "bicubic")
        # Without evidence, light follows luminance one for one, and inks and alpha do not follow it.
        self._usual_slopes = np.zeros(pixels.shape[2], np.float32)
        self._usual_slopes[: pixels.shape[2] - kind.alpha] = not kind.cmyk

    def following(self, sharp: F32x2, top: int) -> Iterator[tuple[int, F32x3]]:
        """For rows of the method's luminance from `top` on: pieces of (rows, columns, channels) levels.

        Each comes with its first row.
        """
        first, last = self._bicubic.source_rows(top, top + len(sharp))
        margin = len(_WINDOW) // 2 + self._damage.halo
        first, last = max(first - margin, 0), last + margin
        planes = self._kind.planes(self._pixels[first:last])
        if self._damage:
            chroma.repair(planes, self._kind, self._damage, self._noise)
        guide = to_levels(self._plane[first:last])
        slopes = self._slopes(planes, guide)
        step = max(_PIXELS_AT_ONCE // sharp.shape[1], _ROWS_AT_ONCE)
        for start in range(top, top + len(sharp), step):
            piece = sharp[start - top : start - top + step]
            enlarged = partial(self._bicubic.rows, window_top=first, top=start, bottom=start + len(piece))
            detail = piece.clip(0, 255) - enlarged(guide)
            levels = np.empty((*piece.shape, len(planes)), np.float32)
            for channel, plane in enumerate(planes):
                _add_detail(enlarged(plane), enlarged(slopes[channel]), detail, channel, levels)
            yield start, self._kind.unflattened(levels)

    def _slopes(self, planes: F32x3, guide: F32x2) -> list[F32x2]:
        """slope = usual + cov(plane - usual * guide, guide) / (var(guide) + noise), in each window."""
        mean = smooth(guide, _WINDOW)
        variance = np.maximum(smooth(guide**2, _WINDOW) - mean**2, 0) + self._noise

        def slope(plane: F32x2, usual: np.float32) -> F32x2:
            rest = plane - usual * guide
            return usual + (smooth(rest * guide, _WINDOW) - smooth(rest, _WINDOW) * mean) / variance

        return [slope(plane, usual) for plane, usual in zip(planes, self._usual_slopes, strict=True)]


@kernel
def _add_detail(plain: F32x2, slopes: F32x2, detail: F32x2, channel: int, levels: Out[F32x3]) -> None:
    for y in range(detail.shape[0]):
        for x in range(detail.shape[1]):
            levels[y, x, channel] = plain[y, x] + slopes[y, x] * detail[y, x]
