"""Bare paper: finding it, and a linear filter that does there what the network would.

Most of a page is paper, on which a network only smooths the grain. So the network runs on the tiles
that have a mark, and on a few samples of the rest, to which the filter is fitted.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toolkit.compute.arrays import Array, F32x1, F32x2, F32x3, I64x2, Out, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import COLUMNS, LANES, absolute, load, maximum, splat, store
from toolkit.compute.threads import parallel_map
from toolkit.image.bands import to_levels
from toolkit.image.resample import resample
from toolkit.image.windows import mirrored
from toolkit.network.feature_maps import LEVELS_PER_UNIT, TILE
from toolkit.network.model import Architecture

REACH = 3  # pixels around a cell that are searched for marks, and that the filter reads
_BORDER = 1  # pixels beside a tile whose marks count as its own, to keep them from its blended edge
_SIDE = 2 * REACH + 1
# Lines through a pixel, as (directions, row or column, pixels along the line).
_DIRECTIONS = [(0, 1), (0.4, 1), (1, 1), (1, 0.4), (1, 0), (1, -0.4), (1, -1), (0.4, -1)]
_LINES = np.rint(np.multiply.outer(_DIRECTIONS, range(-REACH, REACH + 1))).astype(np.int64)

# Contrast is in levels, weighed so that white noise of one level has a deviation of one in every shape.
_DOT, _LINE, _BLOT = ((1 / pixels - 1 / _SIDE**2) ** -0.5 for pixels in (1, _SIDE, 9))
_FLAT = 2.0  # a contrast that rounding to whole levels explains
_SURE = 20.0  # always a mark, however coarse the grain: a hairline 7 levels deep
_PAPER_SHARE = 0.15  # the calmest tiles, whose contrast is taken for the grain's
# White noise passes the first multiple of that in about one tile of 1,000; fibres seldom pass the second.
_ABOVE_NOISE, _ABOVE_FIBRES = 2.0, 3.3
_MOST_FADING = 2.0  # levels that the filter may take from a hairline between the two

_SAMPLES, _SAMPLE_SIDE = 10, 4  # squares of tiles, to fit the filter to
_LEAST_PAPER = 6 * _SAMPLES  # such squares; the samples would cost more than fewer could save
_RIDGE = 1e-3
_TONE_UNIT = 2000  # levels; so large that the ridge keeps a trend within the paper's tones from reaching ink
_MOST_MISFIT = 1.0  # levels RMS; beyond it the filter's work would show beside the network's


class Filter(NamedTuple):
    """A cell's output pixels, as a linear function of the square of input pixels around it."""

    weights: F32x3  # (side, side, COLUMNS)
    bias: F32x1  # (COLUMNS,)

    @classmethod
    def of(cls, weights: Array, bias: Array | float = 0) -> "Filter":
        """From weights of shape (side * side, pixels of a cell)."""
        side, outputs = math.isqrt(len(weights)), weights.shape[1]
        whole = np.zeros((side * side + 1, COLUMNS), np.float32)
        whole[:-1, :outputs], whole[-1, :outputs] = weights, bias
        return cls(whole[:-1].reshape(side, side, COLUMNS), whole[-1])


@functools.cache
def _bilinear_weights(shape: Architecture, reach: int) -> Array:
    """(pixels within `reach` of a cell, pixels of the cell)"""
    impulses = np.eye(shape.stride * _SIDE, dtype=np.float32)
    responses = resample(impulses, (len(impulses), shape.cell * _SIDE), "bilinear")
    first = REACH * shape.stride - reach
    axis = responses[first : len(impulses) - first, REACH * shape.cell : (REACH + 1) * shape.cell]
    return np.kron(axis, axis)


@functools.cache
def bilinear(shape: Architecture) -> Filter:
    return Filter.of(_bilinear_weights(shape, 1))


def contrasts(plane: Array, rows: range, columns: range, stride: int) -> F32x2:
    """For some tiles of a page, how far the strongest dot, line or blot stands out from its surroundings."""
    side, margin = TILE * stride, _BORDER + REACH
    height, width = len(rows) * side + 2 * _BORDER, len(columns) * side + 2 * _BORDER
    width = math.ceil(width / LANES) * LANES
    corner = rows.start * side - margin, columns.start * side - margin
    levels = to_levels(mirrored(plane, *corner, height + 2 * REACH, width + 2 * REACH))
    found = np.empty((len(rows), len(columns)), np.float32)
    lines = _LINES[:, 0] * levels.shape[1] + _LINES[:, 1]
    _contrasts(levels, lines, side, np.empty((height, width), np.float32), found)
    return found


@kernel
def _contrasts(levels: F32x2, lines: I64x2, side: int, pixels: Out[F32x2], tiles: Out[F32x2]) -> None:
    pitch, width = levels.shape[1], pixels.shape[1]
    for y in range(len(pixels)):
        for x in range(0, width, LANES):
            centre = (y + REACH) * pitch + x + REACH
            mean = blot = splat(0)
            for i in range(-REACH, REACH + 1):
                for j in range(-REACH, REACH + 1):
                    level = load(levels, centre + i * pitch + j)
                    mean += level
                    if abs(i) <= 1 and abs(j) <= 1:
                        blot += level
            mean *= 1 / _SIDE**2
            strongest = maximum(
                absolute(load(levels, centre) - mean) * _DOT, absolute(blot / 9 - mean) * _BLOT
            )
            for direction in range(len(lines)):
                line = splat(0)
                for k in range(_SIDE):
                    line += load(levels, centre + lines[direction, k])
                strongest = maximum(strongest, absolute(line * (1 / _SIDE) - mean) * _LINE)
            store(pixels, y * width + x, strongest)
    for row in range(len(tiles)):
        top = row * side
        for x in range(top * width, (top + 1) * width, LANES):
            strongest = splat(0)
            for y in range(side + 2 * _BORDER):
                strongest = maximum(strongest, load(pixels, x + y * width))
            store(pixels, x, strongest)
        for column in range(tiles.shape[1]):
            most = np.float32(0)
            for x in range(column * side, (column + 1) * side + 2 * _BORDER):
                most = max(most, pixels[top, np.uint64(x)])
            tiles[row, column] = most


def find_paper(
    plane: Array, contrast: F32x2, shape: Architecture, network: Callable[[tuple[int, int], int], Array]
) -> tuple[U8x2, Filter]:
    """Which tiles need the network, and the filter for the others.

    `network(corner, side)` is the trunk's output for a square of tiles: (rows, columns, pixels of a cell).
    """
    worth_fitting = contrast.size > _LEAST_PAPER * _SAMPLE_SIDE**2
    grain = float(np.quantile(contrast, _PAPER_SHARE)) if worth_fitting else 0
    threshold = min(_ABOVE_FIBRES * grain, _SURE)
    if threshold > _FLAT and (corners := _sample_corners(contrast > threshold)):
        outputs = np.array(parallel_map(lambda corner: network(corner, _SAMPLE_SIDE), corners))
        if fitted := _fit(plane, shape, corners, outputs):
            fading = _hairline_depth(bilinear(shape)) - _hairline_depth(fitted)
            if fading > 0:
                threshold = min(threshold, max(_ABOVE_NOISE * grain, _LINE * _MOST_FADING / fading))
            return (contrast > threshold).view(np.uint8), fitted
    return (contrast > _FLAT).view(np.uint8), bilinear(shape)


def _hairline_depth(filter: Filter) -> float:
    """The share of a hairline's depth that comes through, on average over the cell that it crosses."""
    middle = len(filter.weights) // 2
    return float((filter.weights[middle].sum() + filter.weights[:, middle].sum()) / 2 / filter.weights.sum())


def _sample_corners(marked: Array) -> list[tuple[int, int]]:
    """Squares of bare paper from all over the page; none if it has little."""
    rows, columns = (count // _SAMPLE_SIDE for count in marked.shape)
    whole = marked[: rows * _SAMPLE_SIDE, : columns * _SAMPLE_SIDE]
    bare = np.argwhere(~whole.reshape(rows, _SAMPLE_SIDE, columns, _SAMPLE_SIDE).any((1, 3)))
    if len(bare) < _LEAST_PAPER:
        return []
    chosen = bare[((np.arange(_SAMPLES) + 0.5) * len(bare) / _SAMPLES).astype(int)] * _SAMPLE_SIDE
    return [(top, left) for top, left in chosen.tolist()]


def _fit(plane: Array, shape: Architecture, corners: list[tuple[int, int]], outputs: Array) -> Filter | None:
    """Least squares, drawn towards bilinear interpolation in whatever the samples leave open."""
    stride, side = shape.stride, shape.stride + 2 * REACH
    size = _SAMPLE_SIDE * TILE * stride + 2 * REACH
    samples = [mirrored(plane, y, x, size, size) for y, x in np.array(corners) * TILE * stride - REACH]
    windows = sliding_window_view(to_levels(np.array(samples)), (side, side), (1, 2))[:, ::stride, ::stride]
    windows = windows.reshape(-1, side * side).astype(float)

    # Products this small are left to einsum: BLAS would take longer to wake its threads.
    plain = _bilinear_weights(shape, REACH)
    base = np.einsum("ni,io->no", windows, plain)
    added = (base + LEVELS_PER_UNIT * outputs.reshape(base.shape)).clip(0, 255) - base
    tones = windows.mean(1, keepdims=True)
    inputs = np.hstack([windows - tones, (tones - tones.mean()) / _TONE_UNIT, np.ones_like(tones)])
    moments = np.einsum("ni,nj->ij", inputs, inputs) / len(inputs) + _RIDGE * np.eye(inputs.shape[1])
    solution = np.linalg.solve(moments, np.einsum("ni,no->io", inputs, added) / len(inputs))
    misfit = np.sqrt(np.mean((np.einsum("ni,io->no", inputs, solution) - added) ** 2))
    if misfit > _MOST_MISFIT:
        return None
    by_grain, by_tone = solution[:-2], solution[-2] / _TONE_UNIT
    weights = plain + by_grain - by_grain.mean(0) + by_tone / side**2
    return Filter.of(weights, solution[-1] - by_tone * tones.mean())
