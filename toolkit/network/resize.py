"""Running a network over a page, in blocks, and only where there is something on the paper."""

import itertools
import math
import threading
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import COLUMNS, LANES, aligned_zeros, load, store
from toolkit.compute.threads import parallel_map
from toolkit.image.bands import to_levels
from toolkit.image.base import Bilinear, Rows
from toolkit.image.windows import mirrored
from toolkit.network.encoder import modulate_for_page
from toolkit.network.feature_maps import LEVELS_PER_UNIT, TILE, Grid, gather_windows, groups
from toolkit.network.model import Model

_BLOCK = 224  # cells a side at most: larger blocks waste less on their rims, smaller ones stay in cache
# Where no neighbours differ by more than _FLAT levels within _REACH cells, interpolation is right as it is.
_FLAT, _REACH = 1.5, 3
# On a bilevel page a network hedges against specks that the threshold hid, which would leave a haze.
_BILEVEL_CONTRAST = 1.2

_scratch = threading.local()


@dataclass(frozen=True)
class Network:
    """A model as a `Base`. To reduce, it needs a page whose sides are even."""

    model: Model

    @property
    def scale(self) -> float:
        return self.model.architecture.scale

    def open(self, plane: Array) -> Rows:
        cell = self.model.architecture.cell
        modulations, interpolated = modulate_for_page(self.model, plane), Bilinear(self.scale).open(plane)
        white = np.iinfo(plane.dtype).max
        bilevel = all(((line == 0) | (line == white)).all() for line in plane)

        def rows(top: int, bottom: int) -> F32x2:
            first, last = top // cell, -(-bottom // cell)
            levels = interpolated(first * cell, last * cell)

            def refine(block: tuple[range, range]) -> None:
                _refine(self.model, modulations, plane, *block, levels, (block[0].start - first) * cell)

            parallel_map(refine, itertools.product(_cut(first, last), _cut(0, levels.shape[1] // cell)))
            if bilevel:
                levels *= _BILEVEL_CONTRAST
                levels -= 127.5 * (_BILEVEL_CONTRAST - 1)
                levels.clip(0, 255, out=levels)
            return levels[top - first * cell : bottom - first * cell]

        return rows


def _cut(start: int, stop: int) -> list[range]:
    edges = np.linspace(start, stop, -(-(stop - start) // _BLOCK) + 1).astype(int)
    return [range(*pair) for pair in itertools.pairwise(edges)]


def _feature_maps(length: int) -> list[F32x1]:
    """Two feature maps of this thread's. What they hold from earlier blocks reaches no wanted pixel."""
    if len(getattr(_scratch, "feature_maps", [()])[0]) < length:
        _scratch.feature_maps = [aligned_zeros(length, np.float32) for _ in range(2)]
    return list(_scratch.feature_maps)


def _grown(mask: Array) -> Array:
    """A mask and its eight neighbours."""
    wide = mask.copy()
    wide[:, 1:] |= mask[:, :-1]
    wide[:, :-1] |= mask[:, 1:]
    tall = wide.copy()
    tall[1:] |= wide[:-1]
    tall[:-1] |= wide[1:]
    return tall


def _read_by(mask: Array) -> Array:
    """The rows that Winograd's method reads for those of a mask: their tiles', and their neighbours."""
    read = mask.reshape(-1, TILE, mask.shape[1]).any(1).repeat(TILE, 0)
    read[1:] |= mask[:-1]
    read[:-1] |= mask[1:]
    return read


def _refine(
    model: Model, modulations: list[F32x2], plane: Array, rows: range, columns: range, levels: F32x2, top: int
) -> None:
    """Add the network's output for a block of cells to `levels`, from row `top` on."""
    shape = model.architecture
    stride, margin = shape.stride, shape.margin
    # Rounding errors spread a tile for every two layers. Tiles lie where they would on the whole page.
    rim = max(shape.depth // 2 + 1, 1) * TILE
    above, left = (rim + cells.start % TILE for cells in (rows, columns))
    grid = Grid(*(math.ceil((n + rim) / TILE) * TILE for n in (above + len(rows), left + len(columns))))
    corner = (rows.start - above) * stride - margin, (columns.start - left) * stride - margin
    size = [cells * stride + 2 * margin for cells in (grid.rows, grid.columns)]
    source = to_levels(mirrored(plane, *corner, *size))

    inner = source[margin : size[0] - margin, margin : size[1] - margin]
    marked = np.zeros(inner.shape, bool)
    marked[:-1, :-1] = (abs(inner[1:, :-1] - inner[:-1, :-1]) > _FLAT) | (
        abs(inner[:-1, 1:] - inner[:-1, :-1]) > _FLAT
    )
    marked = np.logical_or.reduce([marked[y::stride, x::stride] for y, x in np.ndindex(stride, stride)])
    for _ in range(_REACH):
        marked = _grown(marked)
    block = np.s_[above : above + len(rows), left : left + len(columns)]
    needed = np.zeros_like(marked)
    needed[block] = marked[block]
    if not needed.any():
        return

    tiles: list[I64x1] = []  # of each layer
    for layer in reversed(model.trunk):
        listed = needed.view(np.uint32).reshape(-1, TILE, grid.columns // TILE).any(1)
        tiles.insert(0, grid.tiles[listed.ravel()])
        if layer.side == 3:
            needed = _read_by(_read_by(needed).T).T.copy()
    before, after = _feature_maps(groups(max(shape.width, shape.window**2)) * grid.size * COLUMNS)
    gather_windows(source, shape.window, stride, grid, tiles[0], before)
    for layer, listed, modulation in zip(model.trunk, tiles, modulations, strict=True):
        layer.run(grid, listed, before, after, modulation)
        before, after = after, before
    wanted, first = np.ascontiguousarray(marked[block]).view(np.uint8), grid.first + above * grid.pitch + left
    scratch = np.empty(LANES, np.float32)
    _add_cells(
        before, first, grid.pitch, wanted, shape.cell, top, columns.start * shape.cell, scratch, levels
    )


@kernel
def _add_cells(
    features: F32x1, first: int, pitch: int, wanted: U8x2, cell: int, top: int, left: int,
    scratch: Out[F32x1], levels: Out[F32x2],
) -> None:  # fmt: skip
    for y in range(wanted.shape[0]):
        for x in range(wanted.shape[1]):
            if wanted[y, x]:
                store(scratch, 0, load(features, (first + y * pitch + x) * COLUMNS) * LEVELS_PER_UNIT)
                for i in range(cell):
                    for j in range(cell):
                        at = np.uint64(top + y * cell + i), np.uint64(left + x * cell + j)
                        level = levels[at] + scratch[np.uint64(i * cell + j)]
                        levels[at] = min(max(level, np.float32(0)), np.float32(255))
