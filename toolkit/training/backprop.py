"""Error back-propagation through a stack of convolutions."""

from collections.abc import Sequence

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import COLUMNS, REGISTER, aligned_zeros, load_register, store, where_less
from toolkit.network.convolution import LEAK, LEAKY, SIGMOID, Convolution
from toolkit.network.feature_maps import TILE, Grid, groups, padded
from toolkit.network.winograd import (
    BATCH,
    GROUP_STEP,
    TILE_STEP,
    add_matrix_gradient,
    batches,
    multiply,
    transform_inputs,
    transform_outputs,
    transform_slopes,
    weight_gradient,
)

_NO_LAYER = np.zeros((2, 0), np.float32)  # the modulation of what comes before the first layer


class Tape:
    """Runs a stack that ends in a linear layer, keeping what is needed to differentiate it."""

    def __init__(self, grid: Grid, layers: Sequence[Convolution]) -> None:
        self.grid = grid
        self._widest = max(max(layer.inputs, layer.outputs) for layer in layers)
        self._outputs = [grid.feature_map(layer.outputs) for layer in layers]
        self._last_error = grid.feature_map(layers[-1].outputs)
        self._errors = grid.feature_map(self._widest), grid.feature_map(self._widest)
        self._sums = [aligned_zeros(layer.matrices.size, np.float32) for layer in layers]

    def forward(self, layers: Sequence[Convolution], source: F32x1, modulations: Sequence[F32x2]) -> Array:
        """The last layer's output, (rows, columns, channels)."""
        self._layers, self._modulations, self._inputs = layers, modulations, [source, *self._outputs[:-1]]
        for layer, *arguments in zip(layers, self._inputs, self._outputs, modulations, strict=True):
            layer.run(self.grid, self.grid.tiles, *arguments)
        return self.grid.read(self._outputs[-1], layers[-1].outputs)

    def backward(self, slope: Array) -> list[F32x2]:
        """Take the loss's slope at each output of the last run, and add to the weights' gradients.

        Returns each layer's gradients of the bias and of the logarithm of the gain, shaped as a modulation.
        """
        grid, error = self.grid, self._last_error
        batch, slopes = batches(self._widest)
        grid.write(error, slope)
        found = [np.zeros_like(modulation) for modulation in (_NO_LAYER, *self._modulations)]
        found[-1][0] = padded(np.einsum("yxc->c", slope))
        for number in reversed(range(len(self._layers))):
            layer, earlier = self._layers[number], self._errors[number % 2]
            _backward(
                error, layer.transposed.matrices, layer.side, groups(layer.outputs), groups(layer.inputs),
                grid.pitch, grid.size, grid.tiles, self._inputs[number],
                self._modulations[number - 1] if number else _NO_LAYER, self._layers[number - 1].activation,
                batch, slopes, self._sums[number], earlier, found[number],
            )  # fmt: skip
            error = earlier
        return found[1:]

    def take_weight_gradients(self) -> list[Array]:
        """The gradients summed since the last call, shaped as the weights."""
        gradients = []
        for layer, sums in zip(self._layers, self._sums, strict=True):
            transposed = Convolution(weight_gradient(sums, layer.transposed.weights.shape), layer.activation)
            gradients.append(transposed.transposed.weights.copy())
            sums[:] = 0
        return gradients


@kernel
def _backward(
    error: F32x1, matrices: F32x1, side: int, outputs: int, inputs: int, pitch: int, size: int, tiles: I64x1,
    source: F32x1, modulation: F32x2, activation: int, batch: Out[F32x1], slopes: Out[F32x1],
    by_matrices: Out[F32x1], earlier: Out[F32x1], by_modulation: Out[F32x2],
) -> None:  # fmt: skip
    """Carry a layer's error back to before the activation that made its `source`.

    The error goes through the transposed convolution. To first order the loss is that result times
    the source, so the same terms also give the gradient of the transposed convolution's matrices.
    """
    channels, leak = modulation.shape[1], LEAK if activation == LEAKY else 1.0
    for start in range(0, len(tiles), BATCH):
        some = tiles[start : start + BATCH]
        transform_inputs(error, outputs, pitch, size, some, side, batch)
        transform_slopes(source, inputs, pitch, size, some, side, slopes)
        add_matrix_gradient(batch, slopes, len(some), outputs, inputs, side, by_matrices)
        multiply(batch, len(some), matrices, outputs, channels // COLUMNS, side)
        for group in range(channels // COLUMNS):
            for tile in range(len(some)):
                i, j = group * GROUP_STEP + tile * TILE_STEP, (group * size + some[tile]) * COLUMNS
                step = transform_outputs(batch, i, side)
                for k in range(0, COLUMNS, REGISTER):
                    channel = group * COLUMNS + k
                    gain = load_register(modulation, channels + channel)
                    by_bias = by_gain = gain * 0
                    for y in range(TILE):
                        for x in range(TILE):
                            at = j + (y * pitch + x) * COLUMNS + k
                            slope = load_register(batch, i + y * step + x * COLUMNS + k)
                            value = load_register(source, at)
                            by_gain += slope * value
                            if activation == SIGMOID:
                                slope *= 0.5 * (gain - value * value / gain)
                            else:
                                slope *= where_less(value, 0, gain * leak, gain)
                            by_bias += slope
                            store(earlier, at, slope)
                    store(by_modulation, channel, load_register(by_modulation, channel) + by_bias)
                    channel += channels
                    store(by_modulation, channel, load_register(by_modulation, channel) + by_gain)
