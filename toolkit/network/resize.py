"""Running a network over a page, in blocks of tiles, and only where there is something on the paper."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.compute.lanes import COLUMNS
from toolkit.compute.threads import parallel_map
from toolkit.image.base import Rows, scaled_shape
from toolkit.network.encoder import modulate_for_page
from toolkit.network.feature_maps import TILE
from toolkit.network.model import Architecture, Model
from toolkit.network.paper import contrasts, find_paper
from toolkit.network.pixel_shuffle import write_tiles
from toolkit.network.trunk import rim, run_trunk

# Tiles a side at most, with the rim, for up to 64 units. Larger blocks waste less on their rims;
# smaller ones share out better between threads.
_BLOCK = 72

Block = tuple[range, range]  # rows and columns of tiles


@dataclass(frozen=True)
class Network:
    """A model as a `Base`. To reduce, it needs a page whose sides are even."""

    model: Model

    @property
    def scale(self) -> float:
        return self.model.architecture.scale

    def open(self, plane: Array) -> Rows:
        return _Page(self.model, plane).rows


class _Page:
    """All that depends on the page as a whole, so that bands and threads change no bit of the result."""

    def __init__(self, model: Model, plane: Array) -> None:
        self._model, self._plane, shape = model, plane, model.architecture
        self._modulations = modulate_for_page(model, plane)
        height, width = (math.ceil(length / shape.stride / TILE) for length in plane.shape)
        self._blocks = _blocks(height, width, shape)
        contrast = np.empty((height, width), np.float32)

        def measure(block: Block) -> None:
            _part(contrast, block)[:] = contrasts(plane, *block, shape.stride)

        parallel_map(measure, self._blocks)
        self._marked, self._paper = find_paper(plane, contrast, shape, self._sample)

    def _sample(self, corner: tuple[int, int], side: int) -> Array:
        wanted = np.ones((side, side), np.uint8)
        with run_trunk(self._model, self._modulations, self._plane, corner, wanted, range(side)) as found:
            grid, outputs = found
            cells = grid.read(outputs, self._model.architecture.cell**2)
        return cells[: side * TILE, : side * TILE]

    def rows(self, top: int, bottom: int) -> F32x2:
        model, plane, shape = self._model, self._plane, self._model.architecture
        first, last = top // (TILE * shape.cell), math.ceil(bottom / (TILE * shape.cell))
        levels = np.empty((bottom - top, scaled_shape(plane, shape.scale)[1]), np.float32)

        def finish(block: Block) -> None:
            rows, columns = block
            part = range(max(first, rows.start) - rows.start, min(last, rows.stop) - rows.start)
            wanted = np.ascontiguousarray(_part(self._marked, block))
            with run_trunk(
                model, self._modulations, plane, (rows.start, columns.start), wanted, part
            ) as found:
                grid, outputs = found
                outputs = outputs[part.start * TILE * grid.pitch * COLUMNS :]
                rows = rows[part.start : part.stop]
                write_tiles(
                    shape, plane, rows, columns, self._marked, self._paper, grid, outputs, top, levels
                )

        blocks = [block for block in self._blocks if block[0].start < last and block[0].stop > first]
        # The busiest go first, so that the threads end together.
        parallel_map(finish, sorted(blocks, key=lambda block: -np.count_nonzero(_part(self._marked, block))))
        return levels


def _part(tiles: Array, block: Block) -> Array:
    rows, columns = block
    return tiles[rows.start : rows.stop, columns.start : columns.stop]


def _blocks(height: int, width: int, shape: Architecture) -> list[Block]:
    """Blocks of bounded area: squares, or strips where the page is narrower than a square."""
    area = _BLOCK**2 * 64 // max(64, shape.width, shape.window**2)
    breadth = min(math.isqrt(area), min(height, width) + rim(shape))
    longest = area // breadth - rim(shape)
    return list(itertools.product(_cut(height, longest), _cut(width, longest)))


def _cut(length: int, longest: int) -> list[range]:
    count = math.ceil(length / longest)
    return [range(length * n // count, length * (n + 1) // count) for n in range(count)]
