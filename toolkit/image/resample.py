"""Separable resampling, with pixel centres aligned and edges replicated."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import helper, kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.image.bands import Band, Shape, shape_of, to_levels

Filter = Literal["area", "bilinear", "bicubic", "lanczos"]

# In pixels. Each filter has a radius of its own, so the kernel knows it by that; "area" has none.
_RADII: dict[Filter, int] = {"area": 0, "bilinear": 1, "bicubic": 2, "lanczos": 3}
_ROWS_PER_TASK = 96  # at least, so that the source rows which two tasks share cost little
_PIXELS_PER_TASK = 50_000  # at least, so that a narrow page is not cut into many tasks
_PIXELS_PER_BAND = 2_000_000

_Index = TypeVar("_Index", int, Array)


def resample(levels: F32x2, shape: Shape, filter: Filter) -> F32x2:
    """`levels` at `shape` (rows, columns). The filter is widened on an axis that is reduced."""
    return Resampling(shape_of(levels), shape, filter).rows(levels, 0, 0, shape[0])


def resample_bands(
    bands: Iterator[Band], source_shape: Shape, shape: Shape, filter: Filter
) -> Iterator[Band]:
    """`resample` on a stream of bands: the same values, however the source was cut."""
    if source_shape == shape:
        yield from bands
        return
    resampling = Resampling(source_shape, shape, filter)
    window = np.empty((0, source_shape[1]), np.float32)
    top = primitives = well_matched = 0
    for band in bands:
        window = np.concatenate((window, band.levels)) if len(window) else band.levels
        arrived = band.top + len(band.levels)
        primitives += band.primitives
        well_matched += band.well_matched
        bottom = resampling.rows_ready(arrived)
        if bottom > top:
            yield Band(
                top, resampling.rows(window, arrived - len(window), top, bottom), primitives, well_matched
            )
            top, primitives, well_matched = bottom, 0, 0
        if top < shape[0]:
            needed, _ = resampling.source_rows(top, top + 1)
            window = window[needed - (arrived - len(window)) :]


@dataclass(frozen=True)
class Interpolation:
    """A filter as a `Resizer`."""

    filter: Filter

    def bands(self, plane: Array, shape: Shape) -> Iterator[Band]:
        resampling = Resampling(shape_of(plane), shape, self.filter)
        count = math.ceil(max(plane.size, math.prod(shape)) / _PIXELS_PER_BAND)
        step = math.ceil(shape[0] / count)
        for top in range(0, shape[0], step):
            yield Band(top, resampling.of_plane(plane, top, min(top + step, shape[0])))


def resample_plane(plane: Array, shape: Shape) -> Array:
    """A uint8 or uint16 plane at `shape`, by Lanczos, with the same type of sample."""
    result = np.empty(shape, plane.dtype)
    samples_per_level = np.iinfo(plane.dtype).max / 255
    for band in Interpolation("lanczos").bands(plane, shape):
        result[band.top : band.top + len(band.levels)] = np.rint(band.levels.clip(0, 255) * samples_per_level)
    return result


class Resampling:
    """The weights from one shape to another, for those who make the result a few rows at a time."""

    def __init__(self, source_shape: Shape, shape: Shape, filter: Filter) -> None:
        self._down = _Axis(source_shape[0], shape[0], filter)
        self._across = _Axis(source_shape[1], shape[1], filter)
        self._column_taps = self._across.taps(0, shape[1])

    def source_rows(self, top: int, bottom: int) -> tuple[int, int]:
        """The range of source rows on which result rows `top` to `bottom` depend."""
        return self._down.start(top), self._down.start(bottom - 1) + self._down.count

    def rows_ready(self, arrived: int) -> int:
        """How many result rows depend on the first `arrived` source rows alone."""
        if arrived == self._down.source:
            return self._down.size
        # The last row waits for the whole source, so that a stream ends with its last band.
        return bisect_right(range(self._down.size - 1), arrived - self._down.count, key=self._down.start)

    def of_plane(self, plane: Array, top: int, bottom: int) -> F32x2:
        """Result rows `top` to `bottom`, from the whole uint8 or uint16 source."""
        first, last = self.source_rows(top, bottom)
        return self.rows(to_levels(plane[first:last]), first, top, bottom)

    def rows(self, window: F32x2, window_top: int, top: int, bottom: int) -> F32x2:
        """Result rows `top` to `bottom`, from a window of the source that starts at `window_top`."""
        first, last = self.source_rows(top, bottom)
        if first < window_top or last > window_top + len(window) or window.shape[1] != self._across.source:
            raise ValueError("the window does not hold the rows' source")
        window = np.ascontiguousarray(window, np.float32)
        result = np.empty((bottom - top, self._across.size), np.float32)

        def fill(start: int, stop: int) -> None:
            first, last = self.source_rows(top + start, top + stop)
            source = window[first - window_top : last - window_top]
            row_starts, row_weights = self._down.taps(top + start, top + stop)
            row_starts -= first
            # Only the pass down the columns vectorises, so the other gets the fewer rows.
            if self._down.size < self._down.source:
                between = np.empty((stop - start, source.shape[1]), np.float32)
                _filter_down(source, row_starts, row_weights, between)
                _filter_across(between, *self._column_taps, result[start:stop])
            else:
                between = np.empty((len(source), result.shape[1]), np.float32)
                _filter_across(source, *self._column_taps, between)
                _filter_down(between, row_starts, row_weights, result[start:stop])

        parallel_ranges(fill, len(result), max(_ROWS_PER_TASK, _PIXELS_PER_TASK // result.shape[1]))
        return result


class _Axis:
    """One axis's taps. They are made on demand, since a long page's would outweigh its pixels."""

    def __init__(self, source: int, size: int, filter: Filter) -> None:
        self.source, self.size, self._radius = source, size, _RADII[filter]
        # Lengths are whole numbers of 1 / (2 * size) source pixels, so that no rounding moves a tap.
        self._reach = 2 * self._radius * max(source, size) if self._radius else source + size
        self._span = math.ceil(self._reach / size)
        if filter == "area" and source % size == 0:  # no source pixel is shared
            self._span = source // size
        self.count = min(self._span, source)

    def _first_taps(self, pixels: _Index) -> _Index:
        centres = (2 * pixels + 1) * self.source - self.size
        return (centres - self._reach) // (2 * self.size) + 1

    def start(self, pixel: int) -> int:
        """The first source pixel of a result pixel."""
        return min(max(self._first_taps(pixel), 0), self.source - self.count)

    def taps(self, start: int, stop: int) -> tuple[I64x1, F32x2]:
        """For each of these result pixels, its first source pixel and the weights from there on."""
        starts = self._first_taps(np.arange(start, stop, dtype=np.int64))
        weights = np.zeros((stop - start, self.count), np.float32)
        _weigh_taps(self.source, self.size, self._radius, self._span, start, starts, weights)
        return starts, weights


@helper
def _weight(distance: float, step: float, radius: int) -> float:
    """Of a source pixel at this distance from a result pixel's centre; result pixels are `step` apart."""
    if radius == 0:
        return max(min(distance + 0.5, step / 2) - max(distance - 0.5, -step / 2), 0)
    x = distance / max(step, 1)
    if x >= radius:
        return 0
    if radius == 1:
        return 1 - x
    if radius == 2:  # Catmull-Rom
        return (1.5 * x - 2.5) * x * x + 1 if x < 1 else ((-0.5 * x + 2.5) * x - 4) * x + 2
    angle = math.pi * x
    return 3 * math.sin(angle) * math.sin(angle / 3) / angle**2 if x > 1e-9 else 1


@kernel
def _weigh_taps(
    source: int, size: int, radius: int, span: int, first: int, starts: Out[I64x1], weights: Out[F32x2]
) -> None:
    """Weights beyond an edge fold onto the edge pixel, and `starts` move in, so no filter has borders."""
    for i in range(len(starts)):
        centre = (first + i + 0.5) * source / size - 0.5
        start, total = min(max(starts[i], 0), source - weights.shape[1]), 0.0
        for position in range(starts[i], starts[i] + span):
            weight = _weight(abs(position - centre), source / size, radius)
            weights[i, min(max(position, 0), source - 1) - start] += weight
            total += weight
        for tap in range(weights.shape[1]):
            weights[i, tap] /= total
        starts[i] = start


@kernel
def _filter_across(source: F32x2, starts: I64x1, weights: F32x2, result: Out[F32x2]) -> None:
    """Four rows at a time, which share each weight and each turn of the short inner loop."""
    last = len(result) - 1
    for y in range(0, len(result), 4):
        y1, y2, y3 = min(y + 1, last), min(y + 2, last), min(y + 3, last)
        row0, row1, row2, row3 = source[y], source[y1], source[y2], source[y3]
        for x in range(result.shape[1]):
            sum0 = sum1 = sum2 = sum3 = np.float32(0)
            for tap in range(weights.shape[1]):
                # An unsigned index spares Numba's test for negative ones.
                weight, column = weights[x, tap], np.uint64(starts[x] + tap)
                sum0 += weight * row0[column]
                sum1 += weight * row1[column]
                sum2 += weight * row2[column]
                sum3 += weight * row3[column]
            result[y3, x], result[y2, x], result[y1, x], result[y, x] = sum3, sum2, sum1, sum0


@kernel
def _filter_down(source: F32x2, starts: I64x1, weights: F32x2, result: Out[F32x2]) -> None:
    for y in range(len(result)):
        line: F32x1 = result[y]
        for x in range(len(line)):
            line[x] = 0
        for tap in range(weights.shape[1]):
            weight, row = weights[y, tap], source[starts[y] + tap]
            for x in range(len(line)):
                line[x] += weight * row[x]
