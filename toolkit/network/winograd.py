"""Winograd's F(4x4, 3x3), after Lavin and Gray (2016): a tile for 36 multiplications instead of 144.

    outputs = A' [(G weights G') * (B' inputs B)] A

A tile's 6x6 inputs become 36 *terms*. Each term is multiplied by its own matrix of weights, over the
channels, and the 36 products combine into the 4x4 outputs. A 1x1 convolution takes the same road: its
terms are the tile's 16 pixels, and they share one matrix.

Tiles go through in a *batch*: a flat array that stands for (channel groups, BATCH, 37 slots, COLUMNS).
Term n lies in slot n + 1 and its product in slot n, so the products take the place of the terms.
"""

import threading

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import (
    COLUMNS,
    REGISTER,
    ROWS,
    accumulator,
    add_four_outers,
    add_outer,
    add_to_rows,
    aligned_zeros,
    load_register,
    prefetch,
    store,
    store_rows,
)
from toolkit.network.feature_maps import TILE, groups

BATCH = 24  # tiles: enough to pay for fetching the weights, and few enough to stay in the second cache
TILE_STEP = 37 * COLUMNS
GROUP_STEP = BATCH * TILE_STEP
_LINE = 16  # numbers in a cache line
_GRADIENT_ROWS = ROWS * 2 // 3  # these must divide a group

# The polynomials are evaluated at 0, +-P, +-Q and infinity. These round far less than the usual 1 and 2.
_P, _Q = 0.5**0.5, 2**0.5
_POINTS = np.array([0, _P, -_P, _Q, -_Q])
_G = np.array([[*(p ** np.arange(3) / np.prod(p - _POINTS[p != _POINTS]))] for p in _POINTS] + [[0, 0, 1]])
_WEIGHT_TRANSFORMS = {1: np.ones((1, 1), np.float32), 3: np.kron(_G, _G).astype(np.float32)}

_thread = threading.local()


def batches(channels: int) -> Array:
    """Two batches of this thread's."""
    length = groups(channels) * GROUP_STEP
    if not hasattr(_thread, "batches") or _thread.batches.shape[1] < length:
        _thread.batches = aligned_zeros(2 * length, np.float32).reshape(2, length)
    return _thread.batches


def transform_weights(weights: Array) -> F32x1:
    """(side, side, inputs, outputs) as flat (terms, output groups, inputs in whole groups, COLUMNS)."""
    side, _, inputs, outputs = weights.shape
    whole = np.zeros((side * side, groups(inputs) * COLUMNS, groups(outputs), COLUMNS), np.float32)
    whole.reshape(side, side, whole.shape[1], -1)[:, :, :inputs, :outputs] = weights
    transform, taps = _WEIGHT_TRANSFORMS[side], whole.swapaxes(1, 2).ravel()
    matrices = aligned_zeros(len(transform) * whole[0].size, np.float32)
    _mix(transform, taps, matrices)
    return matrices


def weight_gradient(by_matrices: F32x1, shape: tuple[int, ...]) -> Array:
    """The gradient of weights of this shape, from that of their `transform_weights`."""
    side, _, inputs, outputs = shape
    transform = _WEIGHT_TRANSFORMS[side]
    taps = np.empty(len(by_matrices) // len(transform) * side * side, np.float32)
    _mix(transform.T.copy(), by_matrices, taps)
    whole = taps.reshape(side, side, groups(outputs), -1, COLUMNS).swapaxes(2, 3)
    return whole.reshape(side, side, whole.shape[2], -1)[:, :, :inputs, :outputs]


@kernel
def _mix(weights: F32x2, rows: F32x1, mixed: Out[F32x1]) -> None:
    """mixed = weights @ rows. BLAS would take longer to wake its threads."""
    count = weights.shape[1]
    length = len(rows) // count
    for m in range(len(weights)):
        for i in range(0, length, COLUMNS):
            sums = accumulator(1)
            for n in range(count):
                sums = add_outer(sums, weights, m * count + n, 0, rows, n * length + i)
            store_rows(mixed, m * length + i, 0, sums)


@helper
def _spread(source: F32x1, i: int, step: int, target: F32x1, j: int, stride: int) -> None:
    """B' along one axis: six inputs, `step` apart, to six terms, `stride` apart."""
    d0, d1 = load_register(source, i), load_register(source, i + step)
    d2, d3 = load_register(source, i + 2 * step), load_register(source, i + 3 * step)
    d4, d5 = load_register(source, i + 4 * step), load_register(source, i + 5 * step)
    even_p, odd_p, even_q, odd_q = d4 - 2 * d2, d3 - 2 * d1, d4 - 0.5 * d2, d3 - 0.5 * d1
    store(target, j, d0 + d4 - 2.5 * d2)
    store(target, j + stride, even_p + _P * odd_p)
    store(target, j + 2 * stride, even_p - _P * odd_p)
    store(target, j + 3 * stride, even_q + _Q * odd_q)
    store(target, j + 4 * stride, even_q - _Q * odd_q)
    store(target, j + 5 * stride, d1 + d5 - 2.5 * d3)


@helper
def _combine(batch: F32x1, i: int, step: int) -> None:
    """A' along one axis, in place: six products to four outputs."""
    m1, m2 = load_register(batch, i + step), load_register(batch, i + 2 * step)
    m3, m4 = load_register(batch, i + 3 * step), load_register(batch, i + 4 * step)
    even_p, odd_p, even_q, odd_q = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    store(batch, i, load_register(batch, i) + even_p + even_q)
    store(batch, i + step, _P * odd_p + _Q * odd_q)
    store(batch, i + 2 * step, 0.5 * even_p + 2 * even_q)
    store(batch, i + 3 * step, load_register(batch, i + 5 * step) + _P / 2 * odd_p + 2 * _Q * odd_q)


@helper
def _uncombine(source: F32x1, i: int, step: int, target: F32x1, j: int, stride: int) -> None:
    """A along one axis, the transpose of `_combine`: four values to six."""
    y0, y1 = load_register(source, i), load_register(source, i + step)
    y2, y3 = load_register(source, i + 2 * step), load_register(source, i + 3 * step)
    even_p, odd_p, even_q, odd_q = y0 + 0.5 * y2, y1 + 0.5 * y3, y0 + 2 * y2, y1 + 2 * y3
    store(target, j, y0)
    store(target, j + stride, even_p + _P * odd_p)
    store(target, j + 2 * stride, even_p - _P * odd_p)
    store(target, j + 3 * stride, even_q + _Q * odd_q)
    store(target, j + 4 * stride, even_q - _Q * odd_q)
    store(target, j + 5 * stride, y3)


@helper
def _copy_tile(features: F32x1, i: int, pitch: int, batch: F32x1, j: int) -> None:
    for y in range(TILE):
        for k in range(0, TILE * COLUMNS, REGISTER):
            store(batch, j + y * TILE * COLUMNS + k, load_register(features, i + y * pitch * COLUMNS + k))


@helper
def transform_inputs(
    features: F32x1, count: int, pitch: int, size: int, tiles: I64x1, side: int, batch: F32x1
) -> None:
    """The terms of some tiles, for `count` groups of channels."""
    for group in range(count):
        for tile in range(len(tiles)):
            i, j = (group * size + tiles[tile]) * COLUMNS, group * GROUP_STEP + tile * TILE_STEP + COLUMNS
            if side == 1:
                _copy_tile(features, i, pitch, batch, j)
                continue
            for y in range(6):
                row = i + ((y - 1) * pitch - 1) * COLUMNS
                for k in range(0, COLUMNS, REGISTER):
                    _spread(features, row + k, COLUMNS, batch, j + y * 6 * COLUMNS + k, COLUMNS)
            for k in range(j, j + 6 * COLUMNS, REGISTER):
                _spread(batch, k, 6 * COLUMNS, batch, k, 6 * COLUMNS)


@helper
def multiply(batch: F32x1, tiles: int, matrices: F32x1, inputs: int, outputs: int, side: int) -> None:
    """Replace the terms (`inputs` groups) by their products (`outputs` groups)."""
    panel = inputs * COLUMNS * COLUMNS  # the weights of one term and one group of outputs
    for term in range((side + 3) ** 2):
        for output in range(outputs):
            weights = ((term if side == 3 else 0) * outputs + output) * panel
            ahead = weights + panel  # the next panel is fetched while this one is used
            for first in range(0, tiles, ROWS):
                slot = first * TILE_STEP + term * COLUMNS
                sums = accumulator(ROWS)
                for group in range(inputs):
                    i, j = group * GROUP_STEP + slot + COLUMNS, weights + group * COLUMNS * COLUMNS
                    for _ in range(COLUMNS * COLUMNS * ROWS // BATCH // _LINE):
                        prefetch(matrices, ahead)
                        ahead += _LINE
                    row = 2 * output % (ROWS - ROWS % 2)  # each output fetches two rows of the next term
                    prefetch(batch, i + row * TILE_STEP + COLUMNS)
                    prefetch(batch, i + (row + 1) * TILE_STEP + COLUMNS)
                    for k in range(0, COLUMNS, 4):
                        sums = add_four_outers(sums, batch, i + k, TILE_STEP, matrices, j + k * COLUMNS)
                store_rows(batch, output * GROUP_STEP + slot, TILE_STEP, sums)


@helper
def transform_outputs(batch: F32x1, start: int, side: int) -> int:
    """Turn the products from `batch[start]` into a tile of outputs. Returns the step between its rows."""
    if side == 3:
        for k in range(start, start + 6 * COLUMNS, REGISTER):
            _combine(batch, k, 6 * COLUMNS)
        for y in range(TILE):
            for k in range(0, COLUMNS, REGISTER):
                _combine(batch, start + y * 6 * COLUMNS + k, COLUMNS)
    return (side + 3) * COLUMNS


@helper
def transform_slopes(
    features: F32x1, count: int, pitch: int, size: int, tiles: I64x1, side: int, batch: F32x1
) -> None:
    """From a function's slopes at the outputs of some tiles, its slopes at their products."""
    for group in range(count):
        for tile in range(len(tiles)):
            i, j = (group * size + tiles[tile]) * COLUMNS, group * GROUP_STEP + tile * TILE_STEP
            if side == 1:
                _copy_tile(features, i, pitch, batch, j)
                continue
            for y in range(TILE):
                row = i + y * pitch * COLUMNS
                for k in range(0, COLUMNS, REGISTER):
                    _uncombine(features, row + k, COLUMNS, batch, j + y * 6 * COLUMNS + k, COLUMNS)
            for k in range(j, j + 6 * COLUMNS, REGISTER):
                _uncombine(batch, k, 6 * COLUMNS, batch, k, 6 * COLUMNS)


@helper
def add_matrix_gradient(
    terms: F32x1, slopes: F32x1, tiles: int, inputs: int, outputs: int, side: int, gradient: F32x1
) -> None:
    """The gradient of `multiply`'s matrices, from a batch of its terms and one of slopes at its products."""
    for term in range((side + 3) ** 2):
        at = (term if side == 3 else 0) * outputs * inputs * COLUMNS * COLUMNS
        for output in range(outputs):
            j = output * GROUP_STEP + term * COLUMNS
            for group in range(inputs):
                for channel in range(0, COLUMNS, _GRADIENT_ROWS):
                    i = group * GROUP_STEP + (term + 1) * COLUMNS + channel
                    for k in range(0, _GRADIENT_ROWS * COLUMNS, _LINE):
                        prefetch(gradient, at + COLUMNS * COLUMNS + k)
                    sums = accumulator(_GRADIENT_ROWS)
                    for tile in range(tiles):
                        sums = add_outer(sums, terms, i + tile * TILE_STEP, 1, slopes, j + tile * TILE_STEP)
                    add_to_rows(gradient, at, COLUMNS, sums)
                    at += _GRADIENT_ROWS * COLUMNS
