"""Error back-propagation through a stack of windowed layers."""

from collections.abc import Sequence

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import (
    FACTOR,
    GROUP,
    PAIR,
    TILE_COLUMNS,
    TILE_ROWS,
    Factors,
    aligned_zeros,
    load_rows,
    load_tile,
    multiply_add,
    store,
    where_less,
)
from toolkit.network.layers import LEAK, LEAKY, SIGMOID, Grid, Layer, groups, padded, window_sum


class Tape:
    """Runs a stack that ends in a linear layer, keeping what is needed to differentiate it."""

    def __init__(self, grid: Grid, layers: Sequence[Layer]) -> None:
        self.grid = grid
        widest = max(max(layer.weights.shape[2:]) for layer in layers)
        self._outputs = [grid.sheet(layer.outputs) for layer in layers]
        self._last_error = grid.sheet(layers[-1].outputs)
        self._errors = grid.sheet(widest), grid.sheet(widest)
        length = len(self._errors[0]) * PAIR
        self._paired = aligned_zeros(length, FACTOR), aligned_zeros(length, FACTOR)
        self._sums = []  # each (output groups, input groups, side, side, GROUP, GROUP)
        for layer in layers:
            side, _, inputs, outputs = layer.weights.shape
            shape = groups(outputs), groups(inputs), side, side, GROUP, GROUP
            self._sums.append(aligned_zeros(int(np.prod(shape)), np.float32).reshape(shape))

    def forward(self, layers: Sequence[Layer], source: Factors, tunings: Sequence[F32x2]) -> Array:
        """The last layer's output, (rows, columns, channels)."""
        self._layers, self._tunings, self._inputs = layers, tunings, [source, *self._outputs[:-1]]
        for layer, before, after, tuning in zip(layers, self._inputs, self._outputs, tunings, strict=True):
            layer.run(self.grid, self.grid.blocks, before, after, tuning)
        return self.grid.read(self._outputs[-1], layers[-1].outputs)

    def backward(self, slope: Array) -> list[F32x2]:
        """Take the loss's slope at each output of the last run, and add to the weights' gradients.

        Returns each layer's gradients of the bias and of the logarithm of the gain, shaped as a tuning.
        """
        grid, error = self.grid, self._last_error
        grid.write(error, slope)
        last_bias = padded(slope.sum((0, 1)))
        found = [np.stack([last_bias, np.zeros_like(last_bias)])]
        for number in reversed(range(len(self._layers))):
            layer, source = self._layers[number], self._inputs[number]
            self._add_weight_gradient(source, error, self._sums[number])
            if number:
                side, _, inputs, outputs = layer.weights.shape
                sums = np.zeros((2, groups(inputs), TILE_ROWS, GROUP), np.float32)
                earlier = self._errors[number % 2]
                _backward(
                    error, layer.packed_backwards, side, groups(outputs), grid.pitch, grid.size, grid.blocks,
                    self._tunings[number - 1], self._layers[number - 1].activation, source,
                    earlier, sums.ravel(),
                )  # fmt: skip
                found.append(sums.sum(2).reshape(2, -1))
                error = earlier
        return found[::-1]

    def _add_weight_gradient(self, source: Factors, error: Factors, sums: Array) -> None:
        # The sum runs over pixels, so a multiply-add needs them in pairs: one from each half of the grid.
        grid, (outputs, inputs, side) = self.grid, sums.shape[:3]
        count = -(-grid.rows * grid.pitch // PAIR)
        for sheet, width, paired in zip((source, error), (inputs, outputs), self._paired, strict=True):
            _interleave(sheet, width, grid.size, count, count + 2 * grid.first, paired)
        _weight_gradient(*self._paired, side, inputs, outputs, grid.pitch, grid.size, count, sums.ravel())

    def take_weight_gradients(self) -> list[Array]:
        """The gradients summed since the last call, shaped as the weights."""
        gradients = []
        for layer, sums in zip(self._layers, self._sums, strict=True):
            side, _, inputs, outputs = layer.weights.shape
            whole = sums.transpose(2, 3, 1, 4, 0, 5).reshape(side, side, groups(inputs) * GROUP, -1)
            gradients.append(whole[:, :, :inputs, :outputs].copy())
            sums[:] = 0
        return gradients


@kernel
def _backward(
    error: Factors, weights: Factors, side: int, inputs: int, pitch: int, size: int, blocks: I64x1,
    tuning: F32x2, activation: int, outputs: Factors, earlier: Out[Factors], sums: Out[F32x1],
) -> None:  # fmt: skip
    """Carry the error back to before the previous layer's activation, given that layer's outputs."""
    channels = tuning.shape[1]
    for channel in range(0, channels, TILE_COLUMNS):
        total = channel // GROUP * TILE_ROWS * GROUP + channel % GROUP
        for pixel in blocks:
            at = (channel // GROUP * size + pixel) * GROUP + channel % GROUP
            x = load_rows(tuning, channel) * 0
            x = window_sum(x, error, weights, side, inputs, pitch, size, pixel, channel)
            y = load_tile(outputs, at)
            store(sums, len(sums) // 2 + total, load_tile(sums, len(sums) // 2 + total) + x * y)
            gain = load_rows(tuning, channels + channel)
            if activation == SIGMOID:
                x *= 0.5 * (gain - y * y / gain)
            else:
                x *= gain * where_less(y, 0, LEAK if activation == LEAKY else 1.0, 1)
            store(sums, total, load_tile(sums, total) + x)
            store(earlier, at, x)


@kernel
def _interleave(sheet: Factors, width: int, size: int, apart: int, count: int, paired: Out[Factors]) -> None:
    for group in range(width):
        source, target = sheet[group * size * GROUP :], paired[group * size * GROUP * PAIR :]
        second = source[(PAIR - 1) * apart * GROUP :]
        for i in range(count * GROUP):
            target[i * PAIR] = source[i]
            target[i * PAIR + PAIR - 1] = second[i]


@kernel
def _weight_gradient(
    source: Factors, error: Factors, side: int, inputs: int, outputs: int, pitch: int, size: int,
    count: int, sums: Out[F32x1],
) -> None:  # fmt: skip
    """sums[o, i, y, x] += sum over pixels p of source[i, p + (y, x)] (outer product) error[o, p]"""
    step = GROUP * PAIR
    # A run of errors stays in the first cache while every window row passes over it.
    for start in range(pitch + 1, pitch + 1 + count, 128):
        run = min(128, pitch + 1 + count - start)
        for channel in range(0, outputs * GROUP, TILE_COLUMNS):
            j = (channel // GROUP * size + start) * step + channel % GROUP * PAIR
            at = channel // GROUP * inputs * side * side * GROUP * GROUP + channel % GROUP
            for group in range(inputs):
                for row in range(side):
                    i = (group * size + start + (row - side // 2) * pitch - side // 2) * step
                    for k in range(0, side * step, TILE_ROWS * PAIR):
                        tile = load_tile(sums, at)
                        for p in range(run):
                            tile = multiply_add(tile, source, i + k + p * step, error, j + p * step, PAIR)
                        store(sums, at, tile)
                        at += TILE_ROWS * GROUP
