"""Windowed layers over a grid of pixels, forwards.

A *sheet* holds one value for each channel of each pixel, as flat factors of shape
(channel groups, pixels, GROUP). Pixels are numbered along the rows of a `Grid`, so a window is a
fixed set of offsets. Work is done in *blocks* of TILE_ROWS consecutive pixels, and only in those listed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import (
    FACTOR,
    GROUP,
    PAIR,
    TILE_COLUMNS,
    TILE_ROWS,
    Factors,
    aligned_zeros,
    from_factors,
    load_rows,
    load_tile,
    maximum,
    minimum,
    multiply_add,
    store,
    to_factors,
)

LINEAR, LEAKY, SIGMOID = range(3)
LEAK = 0.1  # the slope of a leaky unit below zero
LEVELS_PER_UNIT = 64.0  # grey levels that an input or output of 1 stands for


def groups(channels: int) -> int:
    return -(-channels // GROUP)


def padded(values: Array, fill: float = 0) -> F32x1:
    """One value a channel, filled up to whole groups."""
    whole = np.full(groups(len(values)) * GROUP, fill, np.float32)
    whole[: len(values)] = values
    return whole


@dataclass(frozen=True)
class Grid:
    """Rows of pixels, framed by pixels that no layer writes and that therefore read as zero."""

    rows: int
    columns: int  # a multiple of 8, so of TILE_ROWS

    @cached_property
    def pitch(self) -> int:
        return self.columns + 1

    @cached_property
    def first(self) -> int:
        return self.pitch + 1

    @cached_property
    def size(self) -> int:
        return (self.rows + 2) * self.pitch + 4

    @cached_property
    def blocks(self) -> I64x1:
        """The first pixel of every block."""
        starts = np.arange(self.rows)[:, None] * self.pitch + np.arange(0, self.columns, TILE_ROWS)
        return self.first + starts.ravel()

    def sheet(self, channels: int) -> Factors:
        return aligned_zeros(groups(channels) * self.size * GROUP, FACTOR)

    def _pixels(self, sheet: Factors) -> Array:
        """A view of shape (rows, columns, groups, GROUP)."""
        body = sheet.reshape(-1, self.size, GROUP)[:, self.first : self.first + self.rows * self.pitch]
        return body.reshape(-1, self.rows, self.pitch, GROUP)[:, :, :-1].transpose(1, 2, 0, 3)

    def read(self, sheet: Factors, channels: int) -> Array:
        """The sheet as float32 (rows, columns, channels)."""
        return from_factors(self._pixels(sheet).reshape(self.rows, self.columns, -1)[..., :channels])

    def write(self, sheet: Factors, values: Array) -> None:
        pixels = self._pixels(sheet)
        for group in range(groups(values.shape[2])):
            part = values[..., group * GROUP : (group + 1) * GROUP]
            pixels[:, :, group, : part.shape[2]] = to_factors(part).reshape(part.shape)


def pack(weights: Array) -> Factors:
    """Weights of shape (side, side, inputs, outputs), in the order that `window_sum` reads them."""
    side, _, inputs, outputs = weights.shape
    whole = np.zeros((side, side, groups(inputs) * GROUP, groups(outputs) * GROUP), np.float32)
    whole[:, :, :inputs, :outputs] = weights
    split = whole.reshape(side, side, groups(inputs), GROUP // PAIR, PAIR, groups(outputs), GROUP)
    return to_factors(split.transpose(5, 2, 0, 1, 3, 6, 4))


@dataclass(frozen=True)
class Layer:
    """output = gain * activation(window of the input . weights + bias)"""

    weights: Array  # (side, side, inputs, outputs); the side is 1 or 3
    activation: int

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[3])

    @cached_property
    def packed(self) -> Factors:
        return pack(self.weights)

    @cached_property
    def packed_backwards(self) -> Factors:
        return pack(self.weights[::-1, ::-1].transpose(0, 1, 3, 2))

    def run(self, grid: Grid, blocks: I64x1, source: Factors, target: Factors, tuning: F32x2) -> None:
        """`tuning` holds the bias and the gain, of shape (2, outputs in whole groups)."""
        side, _, inputs, _ = self.weights.shape
        shape = side, groups(inputs), grid.pitch, grid.size
        _forward(source, self.packed, *shape, blocks, tuning, self.activation, target)


@helper
def window_sum(
    tile: Any, source: Factors, weights: Factors, side: int, inputs: int, pitch: int, size: int,
    pixel: int, channel: int,
) -> Any:  # fmt: skip
    """Add the weighted windows of a block of pixels, for TILE_COLUMNS channels from `channel`."""
    j = channel // GROUP * inputs * side * side * GROUP * GROUP + channel % GROUP * PAIR
    for group in range(inputs):
        for row in range(side):
            i = (group * size + pixel + (row - side // 2) * pitch - side // 2) * GROUP
            for k in range(side * GROUP // PAIR):
                tile = multiply_add(tile, source, i + k * PAIR, weights, j, GROUP)
                j += GROUP * PAIR
    return tile


@kernel
def _forward(
    source: Factors, weights: Factors, side: int, inputs: int, pitch: int, size: int,
    blocks: I64x1, tuning: F32x2, activation: int, target: Out[Factors],
) -> None:  # fmt: skip
    channels = tuning.shape[1]
    # A run of blocks stays in cache while each group of weights passes over it.
    for start in range(0, len(blocks), 64):
        for channel in range(0, channels, TILE_COLUMNS):
            for block in range(start, min(start + 64, len(blocks))):
                pixel = blocks[block]
                x = load_rows(tuning, channel)
                x = window_sum(x, source, weights, side, inputs, pitch, size, pixel, channel)
                if activation == SIGMOID:
                    # 2 / (1 + exp(-x)) - 1 is tanh(x / 2); Lambert's fraction has it to 1e-4.
                    x = minimum(maximum(x * 0.5, -4.97), 4.97)
                    s = x * x
                    x *= (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))
                else:
                    x = maximum(x, x * (LEAK if activation == LEAKY else 1.0))
                at = (channel // GROUP * size + pixel) * GROUP + channel % GROUP
                store(target, at, x * load_rows(tuning, channels + channel))


def gather_windows(
    levels: F32x2, window: int, stride: int, grid: Grid, blocks: I64x1, sheet: Factors
) -> None:
    """The network's input: each pixel's window of `levels`, whose corner is at `stride` times its place.

    Values are relative to the window's centre, which keeps them exact in bfloat16; the centre's own
    channel holds its level.
    """
    scratch = np.zeros((groups(window * window), TILE_ROWS, GROUP), np.float32)
    offsets = (np.arange(window)[:, None] * levels.shape[1] + np.arange(window)).ravel()
    row, column = np.divmod(blocks - grid.first, grid.pitch)
    corners = stride * (row * levels.shape[1] + column)
    centre = window // 2 * (window + 1)
    _gather(levels.ravel(), corners, offsets, centre, stride, grid.size, blocks, scratch.ravel(), sheet)


@kernel
def _gather(
    levels: F32x1, corners: I64x1, offsets: I64x1, centre: int, stride: int, size: int,
    blocks: I64x1, scratch: Out[F32x1], sheet: Out[Factors],
) -> None:  # fmt: skip
    tile = TILE_ROWS * GROUP
    for block in range(len(blocks)):
        for pixel in range(TILE_ROWS):
            corner = corners[block] + pixel * stride
            level = levels[corner + offsets[centre]]
            for k in range(len(offsets)):
                value = levels[np.uint64(corner + offsets[k])] - (np.float32(128) if k == centre else level)
                scratch[np.uint64(k // GROUP * tile + pixel * GROUP + k % GROUP)] = value
        for group in range(len(scratch) // tile):
            for column in range(0, GROUP, TILE_COLUMNS):
                values = load_tile(scratch, group * tile + column) * (1 / LEVELS_PER_UNIT)
                store(sheet, (group * size + blocks[block]) * GROUP + column, values)
