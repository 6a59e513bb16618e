"""Separable resampling, with pixel centres aligned and edges replicated."""

import functools
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from toolkit.compute.arrays import Array, F32x2, I64x1, Out
from toolkit.compute.jit import kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.image.bands import Band

Filter = Literal["bilinear", "bicubic", "lanczos"]
Shape = tuple[int, int]

_ROWS_PER_TASK = 96  # long enough that the source rows which two tasks share cost little


def _catmull_rom(x: Array) -> Array:
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2)


# Each filter's radius in pixels, and its weight at a distance within that.
_FILTERS: dict[Filter, tuple[int, Callable[[Array], Array]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, _catmull_rom),
    "lanczos": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
}


def resample(levels: F32x2, shape: Shape, filter: Filter) -> F32x2:
    """`levels` at `shape` (rows, columns). The filter is widened on an axis that is reduced."""
    return Resampling((levels.shape[0], levels.shape[1]), shape, filter).rows(levels, 0, 0, shape[0])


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
        window = np.concatenate((window, band.levels))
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


class Resampling:
    """The weights from one shape to another, for those who make the result a few rows at a time."""

    def __init__(self, source_shape: Shape, shape: Shape, filter: Filter) -> None:
        self._source_shape = source_shape
        self._row_starts, self._row_weights = _taps(source_shape[0], shape[0], filter)
        self._column_starts, self._column_weights = _taps(source_shape[1], shape[1], filter)

    def source_rows(self, top: int, bottom: int) -> tuple[int, int]:
        """The range of source rows on which result rows `top` to `bottom` depend."""
        return int(self._row_starts[top]), int(self._row_starts[bottom - 1]) + self._row_weights.shape[1]

    def rows_ready(self, arrived: int) -> int:
        """How many result rows depend on the first `arrived` source rows alone."""
        ready = int(np.searchsorted(self._row_starts, arrived - self._row_weights.shape[1], "right"))
        # The last row waits for the whole source, so that a stream ends with its last band.
        return ready if arrived == self._source_shape[0] else min(ready, len(self._row_starts) - 1)

    def rows(self, window: F32x2, window_top: int, top: int, bottom: int) -> F32x2:
        """Result rows `top` to `bottom`, from a window of the source that starts at `window_top`."""
        first, last = self.source_rows(top, bottom)
        if first < window_top or last > window_top + len(window) or window.shape[1] != self._source_shape[1]:
            raise ValueError("the window does not hold the rows' source")
        window = np.ascontiguousarray(window, np.float32)
        result = np.empty((bottom - top, len(self._column_starts)), np.float32)

        def fill(start: int, stop: int) -> None:
            first, last = self.source_rows(top + start, top + stop)
            rows = slice(top + start, top + stop)
            _filter(
                window[first - window_top : last - window_top],
                self._column_starts,
                self._column_weights,
                self._row_starts[rows] - first,
                self._row_weights[rows],
                np.empty((last - first, result.shape[1]), np.float32),
                result[start:stop],
            )

        parallel_ranges(fill, len(result), _ROWS_PER_TASK)
        return result


@functools.lru_cache(maxsize=32)
def _taps(source: int, size: int, filter: Filter) -> tuple[I64x1, F32x2]:
    """For each result pixel on one axis, its first source pixel and the weights from there on."""
    radius, weight_at = _FILTERS[filter]
    widening = max(source / size, 1)
    count = int(np.ceil(2 * radius * widening))
    centres = (np.arange(size) + 0.5) * source / size - 0.5
    positions = np.floor(centres - radius * widening).astype(np.int64)[:, None] + 1 + np.arange(count)
    distances = np.abs(positions - centres[:, None]) / widening
    weights = np.where(distances < radius, weight_at(distances), 0)
    # Weights beyond an edge fold onto the edge pixel, so the kernel needs no border cases.
    folded = np.zeros((size, min(count, source)))
    starts = positions[:, 0].clip(0, source - folded.shape[1])
    np.add.at(folded, (np.arange(size)[:, None], positions.clip(0, source - 1) - starts[:, None]), weights)
    return starts, (folded / folded.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _filter(
    source: F32x2,
    column_starts: I64x1,
    column_weights: F32x2,
    row_starts: I64x1,
    row_weights: F32x2,
    widened: Out[F32x2],
    result: Out[F32x2],
) -> None:
    """Along the rows into `widened` (source rows, result columns), then down the columns."""
    for y in range(source.shape[0]):
        for x in range(result.shape[1]):
            total = np.float32(0)
            for tap in range(column_weights.shape[1]):
                # An unsigned index spares Numba's test for negative ones.
                total += column_weights[x, tap] * source[y, np.uint64(column_starts[x] + tap)]
            widened[y, x] = total
    for y in range(result.shape[0]):
        for x in range(result.shape[1]):
            result[y, x] = 0
        for tap in range(row_weights.shape[1]):
            weight, row = row_weights[y, tap], row_starts[y] + tap
            for x in range(result.shape[1]):
                result[y, x] += weight * widened[row, x]
