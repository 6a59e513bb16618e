"""Running the trunk for some tiles of a page."""

import functools
import os
import queue
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, Out, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import COLUMNS, aligned_zeros
from toolkit.image.bands import to_levels
from toolkit.image.windows import mirrored
from toolkit.network.feature_maps import TILE, Grid, gather_windows, groups
from toolkit.network.model import Architecture, Model

_FEATURE_MAPS = 24  # at most, of about 20 MB each; further threads wait
_FAR = 255


def rim(shape: Architecture) -> int:
    """How many more tiles than are wanted, down and across, the first layer computes."""
    return shape.depth // 2 + 1


@contextmanager
def run_trunk(
    model: Model, modulations: list[F32x2], plane: Array, corner: tuple[int, int], wanted: U8x2, rows: range
) -> Iterator[tuple[Grid, F32x1]]:
    """Lend a feature map that holds the trunk's output at the `wanted` tiles, of the tile at `corner` on.

    Only these `rows` of `wanted` are finished, to the very bits that they have when all are.

    The layers work in place. Each 3x3 layer writes its outputs one pixel up and to the left of their
    centres, where no later tile reads; so a tile depends only on those below and to its right.
    """
    shape = model.architecture
    distances = np.empty([count + rim(shape) for count in wanted.shape], np.uint8)
    _distances(wanted, distances)
    grid = Grid(len(distances) * TILE, distances.shape[1] * TILE)

    def tiles(reach: int, bottom: int) -> Array:
        part = slice(rows.start, bottom)
        return grid.tiles.reshape(distances.shape)[part][distances[part] <= reach]

    with _feature_map(groups(max(shape.width, shape.window**2)) * COLUMNS * grid.size) as features:
        # Values spread two pixels a layer, but rounding errors a whole tile. So the first layer fills all
        # that is ever read, and nothing that the feature map held before can change a bit.
        listed = tiles(rim(shape), rows.stop + shape.depth)
        top, left = ((tile * TILE - shape.depth) * shape.stride - shape.margin for tile in corner)
        size = (cells * shape.stride + 2 * shape.margin for cells in (grid.rows, grid.columns))
        levels = to_levels(mirrored(plane, top, left, *size))
        gather_windows(levels, shape.window, shape.stride, grid, listed, features)
        remaining = shape.depth
        for layer, modulation in zip(model.trunk, modulations, strict=True):
            source = features
            if layer.side == 3:
                remaining -= 1
                source = features[grid.first * COLUMNS :]
                listed = tiles((remaining + 1) // 2, rows.stop + remaining)
            layer.run(grid, listed, source, features, modulation)
        yield grid, features


@functools.cache
def _idle_feature_maps(process: int) -> queue.LifoQueue[F32x1]:
    """Keyed by process, because a forked child would wait for those that its parent has out."""
    idle = queue.LifoQueue[F32x1]()
    for _ in range(_FEATURE_MAPS):
        idle.put(np.empty(0, np.float32))
    return idle


@contextmanager
def _feature_map(length: int) -> Iterator[F32x1]:
    idle = _idle_feature_maps(os.getpid())
    features = idle.get()
    try:
        if len(features) < length:
            features = aligned_zeros(length, np.float32)
        yield features
    finally:
        idle.put(features)


@kernel
def _distances(wanted: U8x2, distances: Out[U8x2]) -> None:
    """How many steps up, left or both lead from each tile to a wanted one."""
    for y in range(distances.shape[0]):
        for x in range(distances.shape[1]):
            nearest = _FAR - 1
            for up, left in (0, 1), (1, 0), (1, 1):
                if y >= up and x >= left:
                    nearest = min(nearest, distances[y - up, x - left])
            inside = y < wanted.shape[0] and x < wanted.shape[1]
            distances[y, x] = 0 if inside and wanted[y, x] else nearest + 1
