"""Feature maps: one value for each channel of each pixel.

A feature map is a flat float32 array that stands for (channel groups, pixels, COLUMNS). Pixels are
numbered along the rows of a `Grid`. Work is done in *tiles* of 4x4 pixels, and only in those listed.
"""

import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import COLUMNS, aligned_zeros
from toolkit.compute.threads import cached_property

TILE = 4
LEVELS_PER_UNIT = 64.0  # grey levels that an input or output of 1 stands for


def groups(channels: int) -> int:
    return math.ceil(channels / COLUMNS)


def padded(values: Array) -> F32x1:
    """One value a channel, filled up to whole groups."""
    whole = np.zeros(groups(len(values)) * COLUMNS, np.float32)
    whole[: len(values)] = values
    return whole


@dataclass(frozen=True)
class Grid:
    """Rows of pixels, framed by pixels that no layer writes and that therefore read as zero."""

    rows: int  # a multiple of TILE
    columns: int  # likewise

    @cached_property
    def pitch(self) -> int:
        return self.columns + 1

    @cached_property
    def first(self) -> int:
        return self.pitch + 1

    @cached_property
    def size(self) -> int:
        return (self.rows + 2) * self.pitch + 1

    @cached_property
    def tiles(self) -> I64x1:
        """The first pixel of every tile."""
        starts = np.arange(0, self.rows, TILE)[:, None] * self.pitch + np.arange(0, self.columns, TILE)
        return self.first + starts.ravel()

    def feature_map(self, channels: int) -> F32x1:
        return aligned_zeros(groups(channels) * self.size * COLUMNS, np.float32)

    def _pixels(self, features: F32x1) -> Array:
        """A view of shape (groups, rows, columns, COLUMNS)."""
        body = features.reshape(-1, self.size, COLUMNS)[:, self.first : self.first + self.rows * self.pitch]
        return body.reshape(-1, self.rows, self.pitch, COLUMNS)[:, :, :-1]

    def read(self, features: F32x1, channels: int) -> Array:
        """A copy of shape (rows, columns, channels)."""
        return np.concatenate(self._pixels(features[: groups(channels) * self.size * COLUMNS]), 2)[
            ..., :channels
        ]

    def write(self, features: F32x1, values: Array) -> None:
        for group, pixels in enumerate(self._pixels(features)):
            part = values[..., group * COLUMNS : (group + 1) * COLUMNS]
            pixels[..., : part.shape[2]] = part


def gather_windows(
    levels: F32x2, window: int, stride: int, grid: Grid, tiles: I64x1, features: F32x1
) -> None:
    """The network's input: each pixel's window of `levels`, whose corner is at `stride` times its place.

    Values are relative to the window's centre; the centre's own channel holds its level.
    """
    centre = window // 2 * (window + 1)
    offsets = (np.arange(window)[:, None] * levels.shape[1] + np.arange(window)).ravel()
    whole = np.full(groups(len(offsets)) * COLUMNS, offsets[centre])  # so that spare channels become zero
    whole[: len(offsets)] = offsets
    _gather(levels.ravel(), levels.shape[1], whole, centre, stride, grid.pitch, grid.size, tiles, features)


@kernel
def _gather(
    levels: F32x1, width: int, offsets: I64x1, centre: int, stride: int, pitch: int, size: int, tiles: I64x1,
    features: Out[F32x1],
) -> None:  # fmt: skip
    unit = np.float32(1 / LEVELS_PER_UNIT)
    for tile in tiles:
        top, left = divmod(tile - pitch - 1, pitch)
        for y in range(TILE):
            for x in range(TILE):
                corner, pixel = ((top + y) * width + left + x) * stride, tile + y * pitch + x
                level = levels[corner + offsets[centre]]
                for group in range(len(offsets) // COLUMNS):
                    at = (group * size + pixel) * COLUMNS
                    for k in range(COLUMNS):
                        other = levels[np.uint64(corner + offsets[np.uint64(group * COLUMNS + k)])]
                        features[np.uint64(at + k)] = (other - level) * unit
                at = (centre // COLUMNS * size + pixel) * COLUMNS + centre % COLUMNS
                features[at] = (level - np.float32(128)) * unit
