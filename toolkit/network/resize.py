"""Running a network over a page, in tiles, and only where there is something on the paper."""

import itertools
import threading
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I64x1, Out, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import FACTOR, GROUP, TILE_ROWS, Factors, aligned_zeros, load, store
from toolkit.compute.threads import parallel_map
from toolkit.image.bands import to_levels
from toolkit.image.base import Bilinear, Rows
from toolkit.image.windows import mirrored
from toolkit.network.layers import LEVELS_PER_UNIT, Grid, gather_windows, groups
from toolkit.network.model import Model
from toolkit.network.survey import tune_to_page

_TILE = 224  # cells a side at most: larger tiles waste less on their rims, smaller ones stay in cache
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
        tunings, interpolated = tune_to_page(self.model, plane), Bilinear(self.scale).open(plane)
        white = np.iinfo(plane.dtype).max
        bilevel = all(((line == 0) | (line == white)).all() for line in plane)

        def rows(top: int, bottom: int) -> F32x2:
            first, last = top // cell, -(-bottom // cell)
            levels = interpolated(first * cell, last * cell)

            def refine(tile: tuple[range, range]) -> None:
                _refine(self.model, tunings, plane, *tile, levels, (tile[0].start - first) * cell)

            parallel_map(refine, itertools.product(_cut(first, last), _cut(0, levels.shape[1] // cell)))
            if bilevel:
                levels *= _BILEVEL_CONTRAST
                levels -= 127.5 * (_BILEVEL_CONTRAST - 1)
                levels.clip(0, 255, out=levels)
            return levels[top - first * cell : bottom - first * cell]

        return rows


def _cut(start: int, stop: int) -> list[range]:
    edges = np.linspace(start, stop, -(-(stop - start) // _TILE) + 1).astype(int)
    return [range(*pair) for pair in itertools.pairwise(edges)]


def _sheets(length: int) -> list[Factors]:
    """Two sheets of this thread's. What they hold from earlier tiles reaches no wanted pixel."""
    if len(getattr(_scratch, "sheets", [()])[0]) < length:
        _scratch.sheets = [aligned_zeros(length, FACTOR) for _ in range(2)]
    return list(_scratch.sheets)


def _grown(mask: Array) -> Array:
    """A mask and its eight neighbours."""
    wide = mask.copy()
    wide[:, 1:] |= mask[:, :-1]
    wide[:, :-1] |= mask[:, 1:]
    tall = wide.copy()
    tall[1:] |= wide[:-1]
    tall[:-1] |= wide[1:]
    return tall


def _refine(
    model: Model, tunings: list[F32x2], plane: Array, rows: range, columns: range, levels: F32x2, top: int
) -> None:
    """Add the network's output for a tile of cells to `levels`, from row `top` on."""
    shape = model.architecture
    stride, margin, rim = shape.stride, shape.margin, max(shape.depth, _REACH + 1)
    grid = Grid(len(rows) + 2 * rim, -(-(len(columns) + 2 * rim) // 8) * 8)
    corner = [(cells.start - rim) * stride - margin for cells in (rows, columns)]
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
    tile = np.s_[rim : rim + len(rows), rim : rim + len(columns)]
    needed = np.zeros_like(marked)
    needed[tile] = marked[tile]
    if not needed.any():
        return

    blocks: list[I64x1] = []  # of each layer; each 3x3 layer needs one more ring of the layer before it
    for layer in reversed(model.trunk):
        blocks.insert(0, grid.blocks[needed.view(f"u{TILE_ROWS}").ravel() != 0])
        needed = _grown(needed) if len(layer.weights) == 3 else needed
    before, after = _sheets(groups(max(shape.width, shape.window**2)) * grid.size * GROUP)
    gather_windows(source, shape.window, stride, grid, blocks[0], before)
    for layer, listed, tuning in zip(model.trunk, blocks, tunings, strict=True):
        layer.run(grid, listed, before, after, tuning)
        before, after = after, before
    wanted, first = np.ascontiguousarray(marked[tile]).view(np.uint8), grid.first + rim * grid.pitch + rim
    scratch = np.empty(GROUP, np.float32)
    _add_cells(
        before, first, grid.pitch, wanted, shape.cell, top, columns.start * shape.cell, scratch, levels
    )


@kernel
def _add_cells(
    sheet: Factors, first: int, pitch: int, wanted: U8x2, cell: int, top: int, left: int,
    scratch: Out[F32x1], levels: Out[F32x2],
) -> None:  # fmt: skip
    for y in range(wanted.shape[0]):
        for x in range(wanted.shape[1]):
            if wanted[y, x]:
                store(scratch, 0, load(sheet, (first + y * pitch + x) * GROUP) * LEVELS_PER_UNIT)
                for i in range(cell):
                    for j in range(cell):
                        at = np.uint64(top + y * cell + i), np.uint64(left + x * cell + j)
                        level = levels[at] + scratch[np.uint64(i * cell + j)]
                        levels[at] = min(max(level, np.float32(0)), np.float32(255))
