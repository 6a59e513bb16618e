"""Resizing a page of any kind with a method that sees only an ordinary grey page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.bands import Band, Resizer, Shape, in_strips, shape_of
from toolkit.image.channels import Channels
from toolkit.image.doubt import assess
from toolkit.image.guard import Guard
from toolkit.image.levels import normalise
from toolkit.image.luminance import Kind, plane_type
from toolkit.image.repeats import Repeat, without_repeats
from toolkit.image.resample import Interpolation

Progress = Callable[[int, int], None]

_WIDEST = 1 << 16  # columns of a result; bands hold whole rows, so a wider strip is done on its side
_REDUCED = 0.95  # a bilevel page stays so down to this scale, as a fax of 204 dpi does at 200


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
    progress: Progress | None = None,
) -> Resized:
    """`pixels` at `shape` (rows, columns), with the same channels and type of sample.

    Samples are bool, uint8, uint16 or float32; channels are grey, RGB or (with `cmyk`) CMYK, and may
    end with alpha. A bool page comes back as uint8 if it is reduced, or with `grey`. `progress` gets the
    rows done and in all.
    """
    kind = Kind.of(pixels, cmyk)
    plain, down, across = without_repeats(pixels)
    (rows, wanted_rows), (columns, wanted_columns) = map(Repeat.uncut, (down, across), pixels.shape, shape)
    as_grey = pixels.dtype == np.bool_ and (grey or _reduces(pixels, shape))
    result = np.empty((rows, columns, *pixels.shape[2:]), np.uint8 if as_grey else pixels.dtype)
    if columns > max(rows, _WIDEST):
        resized = _fill(result.swapaxes(0, 1), plain.swapaxes(0, 1), kind, resizer, progress)
    else:
        resized = _fill(result, plain, kind, resizer, progress)
    return replace(
        resized,
        pixels=np.ascontiguousarray(result[wanted_rows, wanted_columns]),
        text_height=resized.text_height and resized.text_height * down.period,
    )


def _reduces(pixels: Array, shape: Shape) -> bool:
    return min(shape[0] / len(pixels), shape[1] / pixels.shape[1]) < _REDUCED


def _fill(result: Array, pixels: Array, kind: Kind, resizer: Resizer, progress: Progress | None) -> Resized:
    shape, plane = shape_of(result), kind.plane(pixels, plane_type(pixels))
    page = normalise(plane)
    doubt = assess(page.plane)
    channels = Channels(pixels, plane, kind, shape, page.gain) if pixels.size > plane.size else None
    counts = np.zeros(2, np.int64)

    def finish(top: int, levels: F32x2) -> None:
        levels = page.restore(levels)
        for start, piece in channels.following(levels, top) if channels else [(top, levels)]:
            rows = result[start : start + len(piece)]
            rows[...] = kind.samples(piece, result.dtype).reshape(rows.shape)

    def averaged() -> Iterator[int]:
        """Each pixel's share of ink is all that there is to know, and it keeps every rule and tone."""
        for band in Interpolation("area").bands(page.plane, shape):
            finish(band.top, band.levels)
            yield band.top + len(band.levels)

    def counted() -> Iterator[Band]:
        for band in resizer.bands(page.plane, shape):
            counts[:] += band.primitives, band.well_matched
            yield band

    def guarded() -> Iterator[int]:
        guard = Guard(page, shape, doubt.softness, threshold=result.dtype == np.bool_ and not channels)
        return in_strips(
            counted(),
            guard.strips(),
            guard.needs,
            lambda rows, levels: finish(rows.start, guard.hold(rows, levels)),
        )

    for done in averaged() if page.bilevel and _reduces(pixels, shape) else guarded():
        if progress:
            progress(done, shape[0])
    return Resized(result, int(counts[0]), int(counts[1]), doubt.text_height, doubt.doubtful)
