"""Resizing a page of any kind with a method that sees only its luminance.

Near an edge between two colours, every channel is a linear function of luminance. Its slope is fitted
in a small window of the source, and the channel is then

    bicubic(channel) + slope * (the method's luminance - bicubic(luminance))

so it gains the same detail as the luminance, and an ink that is absent stays absent.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, F32x3, Out, U8x1
from toolkit.compute.jit import kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.image.bands import Band, Resizer, to_levels
from toolkit.image.luminance import Kind, luminance
from toolkit.image.resample import Resampling, Shape
from toolkit.image.text_height import text_height

_RADIUS = 2  # of the fitting window, in source pixels: it must span a blurred edge
_NOISE_VARIANCE = 9.0  # in square levels; luminance that varies less says nothing about slopes
_PIXELS_PER_TASK = 250_000


@dataclass(frozen=True)
class Resized:
    pixels: Array
    primitives: int
    well_matched: int
    text_height: float | None  # the typical x-height in the source's pixels; None if there is no text
    doubtful: bool  # the print is too small or blurred to trust


def resize_pixels(
    pixels: Array,
    shape: Shape,
    resizer: Resizer,
    *,
    cmyk: bool = False,
    grey: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Resized:
    """`pixels` at `shape` (rows, columns), with the same channels and type of sample.

    Samples are bool, uint8, uint16 or float32; channels are grey, RGB or (with `cmyk`) CMYK, and may
    end with alpha. `grey` returns a bilevel page as uint8. `progress` gets the rows done and in all.
    """
    kind = Kind.of(pixels, cmyk)
    plane = luminance(pixels, np.uint8 if pixels.itemsize == 1 else np.uint16, cmyk=cmyk)
    dtype = np.dtype(np.uint8) if grey and pixels.dtype == np.bool_ else pixels.dtype
    result = np.empty((*shape, *pixels.shape[2:]), dtype)
    colours = _Colours(pixels, plane, kind, shape) if pixels.size > plane.size else None

    def finish(band: Band) -> None:
        def fill(start: int, stop: int) -> None:
            levels = band.levels[start:stop]
            if colours:
                levels = colours.following(levels, band.top + start)
            _store(levels, kind, result[band.top + start : band.top + stop])

        parallel_ranges(fill, len(band.levels), max(16, _PIXELS_PER_TASK // shape[1]))

    primitives = well_matched = 0
    for band in resizer.bands(plane, shape):
        finish(band)
        primitives += band.primitives
        well_matched += band.well_matched
        if progress:
            progress(band.top + len(band.levels), shape[0])
    height = text_height(luminance(plane, np.uint8))
    return Resized(result, primitives, well_matched, height, height is not None and height < 4.5)


class _Colours:
    def __init__(self, pixels: Array, plane: Array, kind: Kind, shape: Shape) -> None:
        self._pixels, self._plane, self._kind = pixels, plane, kind
        self._bicubic = Resampling((plane.shape[0], plane.shape[1]), shape, "bicubic")
        # Without evidence, light follows luminance one for one, and inks and alpha do not follow it.
        self._usual_slopes = np.zeros(pixels.shape[2], np.float32)
        self._usual_slopes[: pixels.shape[2] - kind.alpha] = not kind.cmyk

    def following(self, sharp: F32x2, top: int) -> F32x3:
        """The (rows, columns, channels) levels for rows of the method's luminance from `top` on."""
        bottom = top + len(sharp)
        first, last = self._bicubic.source_rows(top, bottom)
        first, last = max(first - _RADIUS, 0), last + _RADIUS
        planes, guide = self._kind.planes(self._pixels[first:last]), to_levels(self._plane[first:last])

        def enlarged(window: F32x2) -> F32x2:
            return self._bicubic.rows(window, first, top, bottom)

        detail = sharp.clip(0, 255) - enlarged(guide)
        levels = np.empty((*sharp.shape, len(planes)), np.float32)
        slopes, sums = np.empty_like(guide), np.empty((4, guide.shape[1] + 2 * _RADIUS), np.float32)
        for channel, plane in enumerate(planes):
            _fit_slopes(plane, guide, float(self._usual_slopes[channel]), sums, slopes)
            _add_detail(enlarged(plane), enlarged(slopes), detail, channel, levels)
        if self._kind.alpha:  # undo the laying over white
            opacity = levels[..., -1:].clip(0.5, 255) / 255
            levels[..., :-1] = self._kind.bare_paper + (levels[..., :-1] - self._kind.bare_paper) / opacity
        return levels


def _store(levels: Array, kind: Kind, rows: Array) -> None:
    levels = levels.reshape(rows.shape)
    if rows.dtype == np.uint8:
        _round_to_bytes(levels.ravel(), rows.reshape(-1))
    elif rows.dtype == np.bool_:
        np.greater_equal(levels, 127.5, out=rows)
    else:
        samples = levels.clip(0, 255) * ((kind.high - kind.low) / 255) + kind.low
        rows[...] = np.rint(samples) if rows.dtype == np.uint16 else samples


@kernel
def _round_to_bytes(levels: F32x1, samples: Out[U8x1]) -> None:
    for i in range(len(levels)):
        # Clipping integers vectorises, where clipping floats must mind NaN and does not.
        whole = np.int32(levels[i] + np.float32(0.5))
        samples[i] = 0 if whole < 0 else 255 if whole > 255 else whole


@kernel
def _fit_slopes(plane: F32x2, guide: F32x2, usual: float, sums: Out[F32x2], slopes: Out[F32x2]) -> None:
    """slope = usual + cov(plane - usual * guide, guide) / (var(guide) + noise), in each window.

    `sums` (4, columns + 2 * radius) is room for the sums down each column of one row's windows.
    """
    rows, columns = guide.shape
    side = 2 * _RADIUS + 1
    share = np.float32(1 / side**2)
    for y in range(rows):
        for x in range(sums.shape[1]):
            column = min(max(x - _RADIUS, 0), columns - 1)
            g = r = gg = gr = np.float32(0)
            for dy in range(side):
                row = min(max(y + dy - _RADIUS, 0), rows - 1)
                light, rest = guide[row, column], plane[row, column] - usual * guide[row, column]
                g, r, gg, gr = g + light, r + rest, gg + light * light, gr + light * rest
            sums[0, x], sums[1, x], sums[2, x], sums[3, x] = g, r, gg, gr
        for x in range(columns):
            g = r = gg = gr = np.float32(0)
            for dx in range(side):
                g, r, gg, gr = (
                    g + sums[0, x + dx],
                    r + sums[1, x + dx],
                    gg + sums[2, x + dx],
                    gr + sums[3, x + dx],
                )
            variance, covariance = (gg - g * g * share) * share, (gr - g * r * share) * share
            slopes[y, x] = usual + covariance / (variance + np.float32(_NOISE_VARIANCE))


@kernel
def _add_detail(smooth: F32x2, slopes: F32x2, detail: F32x2, channel: int, levels: Out[F32x3]) -> None:
    for y in range(detail.shape[0]):
        for x in range(detail.shape[1]):
            levels[y, x, channel] = smooth[y, x] + slopes[y, x] * detail[y, x]
