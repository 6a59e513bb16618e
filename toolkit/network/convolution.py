"""A convolutional layer, forwards."""

from dataclasses import dataclass
from typing import Any

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import COLUMNS, REGISTER, load_register, maximum, minimum, store
from toolkit.compute.threads import cached_property
from toolkit.network.feature_maps import TILE, Grid, groups
from toolkit.network.winograd import (
    BATCH,
    GROUP_STEP,
    TILE_STEP,
    batches,
    multiply,
    transform_inputs,
    transform_outputs,
    transform_weights,
)

LINEAR, LEAKY, SIGMOID = range(3)
LEAK = 0.1  # the slope of a leaky unit below zero


@dataclass(frozen=True)
class Convolution:
    """output = gain * activation(window of the input . weights + bias)"""

    weights: Array  # (side, side, inputs, outputs); the side is 1 or 3
    activation: int

    @property
    def side(self) -> int:
        return len(self.weights)

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[2])

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[3])

    @cached_property
    def matrices(self) -> F32x1:
        return transform_weights(self.weights)

    @cached_property
    def transposed(self) -> "Convolution":
        """What carries slopes from this layer's outputs to its inputs."""
        return Convolution(self.weights[::-1, ::-1].swapaxes(2, 3), LINEAR)

    def run(self, grid: Grid, tiles: I64x1, source: F32x1, target: F32x1, modulation: F32x2) -> None:
        """`modulation` holds the bias and the gain, of shape (2, outputs in whole groups)."""
        batch = batches(max(self.inputs, self.outputs))[0]
        shape = self.side, groups(self.inputs), grid.pitch, grid.size
        _forward(source, self.matrices, *shape, tiles, modulation, self.activation, batch, target)


@helper
def _bipolar_sigmoid(x: Any) -> Any:
    """2 / (1 + exp(-x)) - 1 is tanh(x / 2); Lambert's fraction has it to 1e-4."""
    x = minimum(maximum(x * 0.5, -4.97), 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))


@kernel
def _forward(
    source: F32x1, matrices: F32x1, side: int, inputs: int, pitch: int, size: int, tiles: I64x1,
    modulation: F32x2, activation: int, batch: Out[F32x1], target: Out[F32x1],
) -> None:  # fmt: skip
    channels, leak = modulation.shape[1], LEAK if activation == LEAKY else 1.0
    for start in range(0, len(tiles), BATCH):
        some = tiles[start : start + BATCH]
        transform_inputs(source, inputs, pitch, size, some, side, batch)
        multiply(batch, len(some), matrices, inputs, channels // COLUMNS, side)
        for group in range(channels // COLUMNS):
            for tile in range(len(some)):
                i, j = group * GROUP_STEP + tile * TILE_STEP, (group * size + some[tile]) * COLUMNS
                step = transform_outputs(batch, i, side)
                for k in range(0, COLUMNS, REGISTER):
                    bias = load_register(modulation, group * COLUMNS + k)
                    gain = load_register(modulation, channels + group * COLUMNS + k)
                    for y in range(TILE):
                        for x in range(TILE):
                            value = load_register(batch, i + y * step + x * COLUMNS + k) + bias
                            if activation == SIGMOID:
                                value = _bipolar_sigmoid(value)
                            else:
                                value = maximum(value, value * leak)
                            store(target, j + (y * pitch + x) * COLUMNS + k, value * gain)
