"""Separable filters on a plane of levels, with its edges replicated."""

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I32x1, I32x2, Out
from toolkit.compute.jit import helper, kernel

_Pair = tuple[F32x1, F32x1]


def boxes(*widths: int) -> F32x1:
    """The weights of box filters, one after another. Their number must come out odd."""
    weights = np.ones(1)
    for width in widths:
        weights = np.convolve(weights, np.full(width, 1 / width))
    return weights.astype(np.float32)


def smooth(levels: F32x2, weights: F32x1) -> F32x2:
    """`levels` filtered by symmetric `weights` along both axes."""
    result = np.empty_like(levels)
    _smooth(levels, weights, np.empty(levels.shape[1] + len(weights) - 1, np.float32), result)
    return result


def local_max(levels: F32x2, radius: int) -> F32x2:
    """The highest level in the square around each pixel. No level may be negative."""
    return _extreme(levels, radius, 0)


def local_min(levels: F32x2, radius: int) -> F32x2:
    return _extreme(levels, radius, -1)


def _extreme(levels: F32x2, radius: int, flip: int) -> F32x2:
    """The bits of such floats are in the same order, and comparing integers vectorises better."""
    bits, reached = levels.view(np.int32), 0
    while reached < radius:
        step = min(2 * reached + 1, radius - reached)
        source, bits = bits, np.empty_like(bits)
        _max_of_nine(source, step, flip, np.empty(levels.shape[1] + 2 * step, np.int32), bits)
        reached += step
    return bits.view(np.float32)


@helper
def _replicate_ends(line: Array, radius: int) -> None:
    for i in range(radius):
        line[i], line[len(line) - 1 - i] = line[radius], line[len(line) - 1 - radius]


@helper
def _start(sums: F32x1, weight: float, centre: F32x1, side: float, before: F32x1, after: F32x1) -> None:
    for x in range(len(sums)):
        sums[x] = weight * centre[x] + side * (before[x] + after[x])


@helper
def _add_pairs(sums: F32x1, near_weight: float, near: _Pair, far_weight: float, far: _Pair) -> None:
    for x in range(len(sums)):
        sums[x] += near_weight * (near[0][x] + near[1][x]) + far_weight * (far[0][x] + far[1][x])


@kernel
def _smooth(levels: F32x2, weights: F32x1, line: Out[F32x1], result: Out[F32x2]) -> None:
    """Down the columns into the padded `line`, then along it. Each turn adds two mirrored pairs of taps."""
    (rows, columns), radius = levels.shape, len(weights) // 2
    middle, last = line[radius:], rows - 1
    for y in range(rows):
        target, reached = result[y], radius % 2
        centre, side = weights[radius], weights[radius + reached] * np.float32(reached)
        _start(
            middle[:columns],
            centre,
            levels[y],
            side,
            levels[max(y - reached, 0)],
            levels[min(y + reached, last)],
        )
        for i in range(reached + 1, radius, 2):
            near = levels[max(y - i, 0)], levels[min(y + i, last)]
            far = levels[max(y - i - 1, 0)], levels[min(y + i + 1, last)]
            _add_pairs(middle[:columns], weights[radius + i], near, weights[radius + i + 1], far)
        _replicate_ends(line, radius)
        _start(target, centre, middle, side, line[radius - reached :], line[radius + reached :])
        for i in range(reached + 1, radius, 2):
            near, far = (
                (line[radius - i :], line[radius + i :]),
                (line[radius - i - 1 :], line[radius + i + 1 :]),
            )
            _add_pairs(target, weights[radius + i], near, weights[radius + i + 1], far)


@kernel
def _max_of_nine(values: I32x2, step: int, flip: int, line: Out[I32x1], result: Out[I32x2]) -> None:
    """Of 3x3 values that are `step` apart. A `flip` of -1 inverts their bits, to find the least."""
    (rows, columns), mask = values.shape, np.int32(flip)
    middle, right = line[step:], line[2 * step :]
    for y in range(rows):
        above, row, below = values[max(y - step, 0)], values[y], values[min(y + step, rows - 1)]
        for x in range(columns):
            middle[x] = max(np.int32(above[x] ^ mask), np.int32(row[x] ^ mask), np.int32(below[x] ^ mask))
        _replicate_ends(line, step)
        target = result[y]
        for x in range(columns):
            target[x] = max(line[x], middle[x], right[x]) ^ mask
