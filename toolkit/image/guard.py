"""The last step of every method, which holds its result to its input. See docs/promises.md.

The result is first kept between a floor and a ceiling that follow the input's own darkest and lightest
pixels nearby, so it can have no mark where the input has none. It is then reduced to the input's grid.
Where it has lost more of a mark or of the tone than blur and noise explain, it gives way to interpolation.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import kernel
from toolkit.image.bands import Shape, shape_of, to_levels
from toolkit.image.filters import boxes, local_max, local_min, smooth
from toolkit.image.levels import GRAIN_RANGE, grain
from toolkit.image.resample import Resampling, resample_plane

# Marks are the difference of two smoothings, which leaves out the finest noise and the paper's tone.
_FINE, _SURROUND = boxes(2, 2), boxes(7)
_WINDOW = boxes(7)  # over which the depth of marks is compared
_TONE = boxes(8, 8)  # flattens a dither, and a screen of up to 8 pixels a dot
_TONE_RADIUS = 3  # how far blur carries tone
_HALO = len(_TONE) // 2 + _TONE_RADIUS + 2  # input rows on which a pixel's weight depends

_ROUGHEST = 2.5  # levels of grain at most; on a page with no bare paper, the measure is of print
_ROUNDING = 0.3  # square levels of marks that may be lost on the cleanest page
_GRAIN_LOST = 3.0  # times the grain's variance: what noise rarely exceeds in a window
_STRONG = 130  # levels of contrast nearby, from which marks count as strong and not at all as faint
_RINGING = 1.5  # levels of marks that may be lost beside strong ones: halos and a JPEG's ripples
# `pixel_slack` grows with the greyness of the pixels around, and falls with their alternation.
_GREY_SLACK, _ALTERNATION_SLACK, _LEAST_SLACK = 1.5, 2.0, 0.1
_TONE_DRIFT = (2, 7)  # levels by which the tone may change on bare paper, and among strong marks

_STRIP_PIXELS, _STRIP_ROWS = 120_000, 64  # of the input: few enough to stay in cache, and the fewest rows


@dataclass(frozen=True)
class _Latitude:
    """What a kind of page leaves open."""

    reach: int  # pixels, within which a mark of the result needs one in the input
    deepening: float  # how far it may pass the input's extremes there, in multiples of their range
    faint_loss: float  # the share of a faint mark's depth that may be lost
    strong_loss: float  # and of a strong one's
    tone_slack: float  # the share of the tone's own range nearby by which it may change
    pixel_slack: float  # the share of the contrast by which the darkest or lightest pixel may fade

    def reduced(self, scale: float) -> "_Latitude":
        """On a coarser grid the same blur spans fewer pixels, and a halftone's dots are meant to go."""
        return replace(
            self,
            reach=math.ceil(self.reach * scale),
            strong_loss=self.strong_loss / scale,
            tone_slack=self.tone_slack * scale**2,
            pixel_slack=self.pixel_slack / scale**2,
        )


# Undoing a blur of 2.5 pixels triples a thin line's depth, and undoing a phone's sharpening can halve it.
_GREY = _Latitude(reach=6, deepening=2, faint_loss=0.08, strong_loss=0.6, tone_slack=1.5, pixel_slack=0.5)
# A threshold hides where the edge lies within a pixel, and nothing else.
_BILEVEL = _Latitude(reach=1, deepening=0, faint_loss=0.3, strong_loss=0.3, tone_slack=0.25, pixel_slack=0.85)


class Guard:
    """Holds a result of `shape` to a uint8 or uint16 plane, in strips that can be done in any order.

    `bilevel` says that the plane has two levels; with `threshold`, the result has only 0 and 255.
    `softness` is the least share of interpolation, as a map of the page of any shape.
    `emphasis` is that of the plane's `Stretch`, so that marks which were faint are held as such.
    """

    def __init__(
        self,
        plane: Array,
        shape: Shape,
        *,
        bilevel: bool,
        threshold: bool,
        softness: F32x2 | None,
        emphasis: float,
    ) -> None:
        grid = min(len(plane), shape[0]), min(plane.shape[1], shape[1])
        self._plane = plane if bilevel or grid == plane.shape else resample_plane(plane, grid)
        grid = shape_of(self._plane)
        self._shape, self._threshold = shape, threshold
        self._bilevel, self._strong = bilevel, _STRONG * emphasis
        self._softness = None if bilevel else softness
        self._latitude = _BILEVEL if bilevel else _GREY.reduced(math.sqrt(self._plane.size / plane.size))
        self._grain = 0 if bilevel else min(grain(self._plane), _ROUGHEST)
        self._reduction = Resampling(shape, grid, "area")
        # Overshoot is clipped, which changes a dither's tone: by up to 7 levels, and by Lanczos 16.
        self._interpolation = Resampling(grid, shape, "area" if bilevel else "bicubic")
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
        seen = self._input_rows(needed, self._latitude.reach)
        source = to_levels(self._plane[seen.start : seen.stop])
        darkest, lightest = local_min(source, self._latitude.reach), local_max(source, self._latitude.reach)
        levels = self._bounded(levels, darkest, lightest, self._cells(needed, axis=0) - seen.start)
        reduced = self._reduction.rows(levels, needed.start, compared.start, compared.stop)
        inner = slice(compared.start - seen.start, compared.stop - seen.start)
        weights = self._weights(source[inner], reduced, darkest[inner], lightest[inner])
        if self._softness is not None:
            spreading = Resampling(shape_of(self._softness), shape_of(self._plane), "bilinear")
            weights = np.maximum(weights, spreading.rows(self._softness, 0, compared.start, compared.stop))
        levels = levels[strip.start - needed.start : strip.stop - needed.start]
        self._give_way(levels, strip, weights, self._cells(strip, axis=0) - compared.start)
        return levels

    def _cells(self, pixels: range, axis: int) -> I64x1:
        """For each row or column of the result, the input's in which its centre lies."""
        centres = 2 * np.arange(pixels.start, pixels.stop, dtype=np.int64) + 1
        return centres * self._plane.shape[axis] // (2 * self._shape[axis])

    def _input_rows(self, rows: range, margin: int) -> range:
        height = len(self._plane)
        first, last = rows.start * height // self._shape[0], math.ceil(rows.stop * height / self._shape[0])
        return range(max(first - margin, 0), min(last + margin, height))

    def _bounded(self, levels: F32x2, darkest: F32x2, lightest: F32x2, cells: I64x1) -> F32x2:
        """`cells` has each row's row of the extremes."""
        room = self._latitude.deepening * (lightest - darkest - GRAIN_RANGE * self._grain).clip(0, 255)
        floor, ceiling = (darkest - room).clip(0, 255), (lightest + room).clip(0, 255)
        bounded, limits = np.empty_like(levels), np.empty((2, levels.shape[1]), np.float32)
        _clip(levels, floor, ceiling, cells, self._columns, limits, bounded)
        return (bounded >= 127.5) * np.float32(255) if self._threshold else bounded

    def _weights(self, source: F32x2, reduced: F32x2, darkest: F32x2, lightest: F32x2) -> F32x2:
        """The share of interpolation at each input pixel: 0 up to the tolerance, and 1 from 1.5 times it."""
        missing = source - reduced
        strength = ((lightest - darkest) / self._strong).clip(self._bilevel, 1)
        excess = self._depth_lost(source, missing, strength)
        np.maximum(excess, self._tone_changed(source, missing, strength), out=excess)
        np.maximum(excess, self._pixel_faded(source, missing, darkest, lightest), out=excess)
        return smooth(local_max((2 * (excess - 1)).clip(0, 1), 1), _FINE)

    def _pixel_faded(self, source: F32x2, missing: F32x2, darkest: F32x2, lightest: F32x2) -> Array:
        """In tolerances, which are least where all is ink or paper and they alternate, as in a barcode."""
        contrast = lightest - darkest + GRAIN_RANGE * self._grain + 1
        above, below = (source - darkest) / contrast, (lightest - source) / contrast
        greyness, alternation = 4 * above * below, abs(source - smooth(source, _FINE)) / contrast
        slack = self._latitude.pixel_slack + smooth(
            _GREY_SLACK * greyness - _ALTERNATION_SLACK * alternation, _WINDOW
        )
        return (above - below) * missing / (slack.clip(_LEAST_SLACK, np.inf) * contrast)

    def _depth_lost(self, source: F32x2, missing: F32x2, strength: F32x2) -> Array:
        """In tolerances. Marks that are sharpened lose less than nothing."""
        marks, lost = (smooth(levels, _FINE) - smooth(levels, _SURROUND) for levels in (source, missing))
        faint, strong = self._latitude.faint_loss, self._latitude.strong_loss
        share = faint + (strong - faint) * strength**2
        noise = _GRAIN_LOST * self._grain**2 + _ROUNDING + (_RINGING * strength) ** 2
        return smooth(marks * lost, _WINDOW) / (share * smooth(marks * marks, _WINDOW) + noise)

    def _tone_changed(self, source: F32x2, missing: F32x2, strength: F32x2) -> Array:
        """In tolerances."""
        tone = smooth(source, _TONE)
        spread = local_max(tone, _TONE_RADIUS) - local_min(tone, _TONE_RADIUS)
        drift = _TONE_DRIFT[0] + (_TONE_DRIFT[1] - _TONE_DRIFT[0]) * strength
        return abs(smooth(missing, _TONE)) / np.maximum(drift, self._latitude.tone_slack * spread)

    def _give_way(self, levels: F32x2, strip: range, weights: F32x2, cells: I64x1) -> None:
        """Blend in place. `cells` has each row's row of `weights`."""
        touched = np.flatnonzero(weights.max(axis=1)[cells])
        if not len(touched):
            return
        start, stop = int(touched[0]), int(touched[-1]) + 1
        plain = self._interpolation.of_plane(self._plane, strip.start + start, strip.start + stop)
        shares = np.empty(levels.shape[1], np.float32)
        _blend(plain, weights, cells[start:stop], self._columns, shares, levels[start:stop])
        if self._threshold:
            _dither(strip.start + start, levels[start:stop])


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
    plain: F32x2, weights: F32x2, rows: I64x1, columns: I64x1, shares: Out[F32x1], levels: Out[F32x2]
) -> None:
    """Pixel (y, x) has its weight at (rows[y], columns[x]). `shares` is room for those of one row."""
    for y in range(len(levels)):
        if y == 0 or rows[y] != rows[y - 1]:
            row = weights[rows[y]]
            for x in range(len(columns)):
                shares[x] = row[np.uint64(columns[x])]
        source, target = plain[y], levels[y]
        for x in range(len(columns)):
            target[x] += shares[x] * (source[x] - target[x])


@kernel
def _dither(top: int, levels: Out[F32x2]) -> None:
    """To 0 and 255, keeping the tone. Roberts's R2 sequence is even, and in step with no screen."""
    for y in range(len(levels)):
        line = levels[y]
        for x in range(len(line)):
            phase = (x * 49471 + (top + y) * 37345) & 65535  # 1/p and 1/p**2, where p**3 = p + 1
            line[x] = 255 if line[x] > np.float32(1) + np.float32(phase) * np.float32(253 / 65536) else 0
