"""The last step of every method, which holds its result to its input. See docs/promises.md.

The result is first kept between a floor and a ceiling that follow the input's own darkest and lightest
pixels nearby, so it can have no mark where the input has none. It is then reduced to the input's grid.
Where it has lost more of a mark or of the tone than blur and noise explain, it gives way to interpolation.
"""

import math
from dataclasses import replace

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import kernel
from toolkit.image import agreement
from toolkit.image.bands import Shape, shape_of, to_levels
from toolkit.image.filters import boxes, local_max, local_min, smooth
from toolkit.image.levels import Normalised, grain
from toolkit.image.resample import Resampling, resample_plane

_HALO = agreement.HALO + 2  # input rows on which a pixel's share of interpolation depends
_ROUGHEST = 2.5  # levels of grain at most; on a page with no bare paper, the measure is of print
_STRIP_PIXELS, _STRIP_ROWS = 120_000, 64  # of the input: few enough to stay in cache, and the fewest rows
_GAP = 16  # rows of the result; over more untouched ones than this, nothing is interpolated
_EASING = boxes(2, 2)
_DEEPENING = 0.45  # of an unsharp mask; bicubic interpolation alone takes a sixth off a thin line


class Guard:
    """Holds a result of `shape` to a page, in strips that can be done in any order.

    `softness` is the least share of interpolation, as a coarse map of the page. With `threshold`, the
    result has only 0 and 255.
    """

    def __init__(self, page: Normalised, shape: Shape, softness: F32x2 | None, *, threshold: bool) -> None:
        self._plane, self._shape, self._threshold = page.plane, shape, threshold
        if page.bilevel:
            self._tolerances, self._softness = agreement.BILEVEL, None
        else:
            coarser = min(len(page.plane), shape[0]), min(page.plane.shape[1], shape[1])
            if coarser != page.plane.shape:
                self._plane = resample_plane(page.plane, coarser)
            usual = agreement.GREY.reduced(math.sqrt(self._plane.size / page.plane.size))
            strong = usual.strong * page.emphasis  # marks that were faint are held as such
            self._tolerances = replace(usual, strong=strong, grain=min(grain(self._plane), _ROUGHEST))
            self._softness = softness
        grid = shape_of(self._plane)
        self._reduction = Resampling(shape, grid, "area")
        # Overshoot is clipped, which changes a dither's tone: by Lanczos, more than is promised.
        self._interpolation = Resampling(grid, shape, "area" if page.bilevel else "bicubic")
        self._columns = self._cells(range(shape[1]), axis=1)

    def strips(self) -> list[range]:
        """The result's rows, in the pieces for `hold`."""
        rows, columns = self._plane.shape
        count = math.ceil(rows / max(_STRIP_PIXELS // columns, _STRIP_ROWS))
        step = math.ceil(self._shape[0] / count)
        return [range(top, min(top + step, self._shape[0])) for top in range(0, self._shape[0], step)]

    def needs(self, strip: range) -> range:
        """The method's rows on which a strip depends."""
        compared = self._input_rows(strip, _HALO)
        first, last = self._reduction.source_rows(compared.start, compared.stop)
        return range(min(first, strip.start), max(last, strip.stop))

    def hold(self, strip: range, levels: F32x2) -> F32x2:
        """The strip's final levels, from the method's levels for the rows that it `needs`."""
        needed, compared = self.needs(strip), self._input_rows(strip, _HALO)
        reach = self._tolerances.reach
        seen = self._input_rows(needed, reach)
        source = to_levels(self._plane[seen.start : seen.stop])
        darkest, lightest = local_min(source, reach), local_max(source, reach)
        floor, ceiling = self._tolerances.limits(darkest, lightest)
        levels = self._bounded(levels, floor, ceiling, self._cells(needed, axis=0) - seen.start)

        reduced = self._reduction.rows(levels, needed.start, compared.start, compared.stop)
        rows = slice(compared.start - seen.start, compared.stop - seen.start)
        found = agreement.disagreement(source[rows], reduced, darkest[rows], lightest[rows], self._tolerances)

        levels = levels[strip.start - needed.start : strip.stop - needed.start]
        fallback = self._fallback(source[rows], lightest[rows] - darkest[rows])
        self._give_way(levels, strip, self._shares(found, compared), fallback, compared.start)
        return levels

    def _cells(self, pixels: range, axis: int) -> I64x1:
        """For each row or column of the result, the input's in which its centre lies."""
        centres = 2 * np.arange(pixels.start, pixels.stop, dtype=np.int64) + 1
        return centres * self._plane.shape[axis] // (2 * self._shape[axis])

    def _input_rows(self, rows: range, margin: int) -> range:
        height = len(self._plane)
        first, last = rows.start * height // self._shape[0], math.ceil(rows.stop * height / self._shape[0])
        return range(max(first - margin, 0), min(last + margin, height))

    def _bounded(self, levels: F32x2, floor: F32x2, ceiling: F32x2, cells: I64x1) -> F32x2:
        """`cells` has each row's row of the limits."""
        bounded, limits = np.empty_like(levels), np.empty((2, levels.shape[1]), np.float32)
        _clip(levels, floor, ceiling, cells, self._columns, limits, bounded)
        return (bounded >= 127.5) * np.float32(255) if self._threshold else bounded

    def _shares(self, disagreement: F32x2, rows: range) -> F32x2:
        """Of interpolation, in these rows of the input: 0 up to the tolerance, and 1 from 1.5 times it."""
        shares = smooth(local_max((2 * (disagreement - 1)).clip(0, 1), 1), _EASING)
        if self._softness is None:
            return shares
        spreading = Resampling(shape_of(self._softness), shape_of(self._plane), "bilinear")
        return np.maximum(shares, spreading.rows(self._softness, 0, rows.start, rows.stop))

    def _fallback(self, source: F32x2, contrast: F32x2) -> F32x2:
        """What is interpolated: the source, with faint marks deepened by as much as that will soften them."""
        faint = (contrast > self._tolerances.noise) * (1 - contrast / self._tolerances.strong).clip(0, 1)
        return source + _DEEPENING * faint * (source - smooth(source, _EASING))

    def _give_way(self, levels: F32x2, strip: range, shares: F32x2, fallback: F32x2, first: int) -> None:
        """Blend the strip's levels in place. `shares` and `fallback` start at the input's row `first`."""
        top, cells = strip.start, self._cells(strip, axis=0) - first
        touched, line = np.flatnonzero(shares.max(axis=1)[cells]), np.empty(levels.shape[1], np.float32)
        for run in filter(len, np.split(touched, np.flatnonzero(np.diff(touched) > _GAP) + 1)):
            start, stop = int(run[0]), int(run[-1]) + 1
            plain = self._interpolation.rows(fallback, first, top + start, top + stop)
            _blend(plain, shares, cells[start:stop], self._columns, line, levels[start:stop])
            if self._threshold:
                _dither(top + start, levels[start:stop])


@kernel
def _clip(
    levels: F32x2,
    floor: F32x2,
    ceiling: F32x2,
    rows: I64x1,
    columns: I64x1,
    limits: Out[F32x2],
    clipped: Out[F32x2],
) -> None:
    """Pixel (y, x) has its limits at (rows[y], columns[x]). `limits` is room for those of one row."""
    lows, highs = limits[0], limits[1]
    for y in range(len(levels)):
        if y == 0 or rows[y] != rows[y - 1]:
            floors, ceilings = floor[rows[y]], ceiling[rows[y]]
            for x in range(len(columns)):
                lows[x], highs[x] = floors[np.uint64(columns[x])], ceilings[np.uint64(columns[x])]
        source, target = levels[y], clipped[y]
        for x in range(len(columns)):
            level = source[x] if source[x] > lows[x] else lows[x]  # which also replaces NaN
            target[x] = level if level < highs[x] else highs[x]


@kernel
def _blend(
    plain: F32x2, shares: F32x2, rows: I64x1, columns: I64x1, line: Out[F32x1], levels: Out[F32x2]
) -> None:
    """Pixel (y, x) has its share at (rows[y], columns[x]). `line` is room for those of one row."""
    for y in range(len(levels)):
        if y == 0 or rows[y] != rows[y - 1]:
            row = shares[rows[y]]
            for x in range(len(columns)):
                line[x] = row[np.uint64(columns[x])]
        source, target = plain[y], levels[y]
        for x in range(len(columns)):
            target[x] += line[x] * (source[x] - target[x])


@kernel
def _dither(top: int, levels: Out[F32x2]) -> None:
    """To 0 and 255, keeping the tone. Roberts's R2 sequence is even, and in step with no screen."""
    for y in range(len(levels)):
        line = levels[y]
        for x in range(len(line)):
            phase = (x * 49471 + (top + y) * 37345) & 65535  # 1/p and 1/p**2, where p**3 = p + 1
            line[x] = 255 if line[x] > np.float32(1) + np.float32(phase) * np.float32(253 / 65536) else 0
