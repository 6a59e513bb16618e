"""The last step: each cell's channels become its square of output pixels."""

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, F32x3, Out, U8x2
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import COLUMNS, accumulator, add_outer, load, maximum, minimum, store, store_rows
from toolkit.image.bands import to_levels
from toolkit.image.windows import mirrored
from toolkit.network.feature_maps import LEVELS_PER_UNIT, TILE, Grid
from toolkit.network.model import Architecture
from toolkit.network.paper import REACH, Filter, bilinear


def write_tiles(
    shape: Architecture, plane: Array, rows: range, columns: range, marked: U8x2, paper: Filter,
    grid: Grid, outputs: F32x1, top: int, levels: F32x2,
) -> None:  # fmt: skip
    """Finish some tiles of a page in `levels`, which holds the result's rows from `top` on.

    `outputs` is the trunk's feature map, with the first of these tiles at `grid.first`.
    """
    side = TILE * shape.stride
    corner = rows.start * side - REACH, columns.start * side - REACH
    source = to_levels(
        mirrored(plane, *corner, len(rows) * side + 2 * REACH, len(columns) * side + 2 * REACH)
    )
    around = mirrored(marked, rows.start - 1, columns.start - 1, len(rows) + 2, len(columns) + 2)
    _write(
        source, shape.stride, np.ascontiguousarray(around), bilinear(shape).weights, *paper,
        outputs[grid.first * COLUMNS :], grid.pitch, shape.cell, rows.start * TILE * shape.cell - top,
        columns.start * TILE * shape.cell, np.zeros(2 * TILE * COLUMNS, np.float32), levels,
    )  # fmt: skip


@helper
def _filter(source: F32x2, y: int, x: int, stride: int, weights: F32x3, cells: F32x1) -> None:
    """A filter's outputs, before its bias, for TILE cells in a row."""
    side, sums = len(weights), accumulator(TILE)
    inset = REACH - (side - stride) // 2
    for i in range(side):
        start = (y * stride + inset + i) * source.shape[1] + x * stride + inset
        for j in range(side):
            sums = add_outer(sums, source, start + j, stride, weights, (i * side + j) * COLUMNS)
    store_rows(cells, 0, COLUMNS, sums)


@helper
def _network_share(marked: U8x2, row: int, column: int, y: int, x: int) -> float:
    """For a cell of a marked tile: 1, falling towards 0 at an edge beyond which the tile is bare."""
    down, across = (y + 0.5) / TILE - 0.5, (x + 0.5) / TILE - 0.5
    other_row, other_column = row + (1 if down > 0 else -1), column + (1 if across > 0 else -1)
    down, across = abs(down), abs(across)
    near = 1 - across + across * marked[row, other_column]
    far = (1 - across) * marked[other_row, column] + across * marked[other_row, other_column]
    return max(0.0, 2 * (near + down * (far - near)) - 1)


@kernel
def _write(
    source: F32x2, stride: int, marked: U8x2, base: F32x3, paper: F32x3, paper_bias: F32x1, outputs: F32x1,
    pitch: int, cell: int, top: int, left: int, scratch: Out[F32x1], levels: Out[F32x2],
) -> None:  # fmt: skip
    """`marked` has a ring of tiles more than are written."""
    cells, bases = scratch[: TILE * COLUMNS], scratch[TILE * COLUMNS :]
    for row in range(1, len(marked) - 1):
        for column in range(1, marked.shape[1] - 1):
            inland = True
            for i in range(9):
                inland &= marked[row - 1 + i // 3, column - 1 + i % 3] != 0
            x = (column - 1) * TILE
            for line in range(TILE):
                y = (row - 1) * TILE + line
                if not inland:
                    _filter(source, y, x, stride, paper, cells)
                if marked[row, column]:
                    _filter(source, y, x, stride, base, bases)
                for k in range(TILE):
                    value = load(cells, k * COLUMNS) + load(paper_bias, 0)
                    if marked[row, column]:
                        exact = load(outputs, (y * pitch + x + k) * COLUMNS) * LEVELS_PER_UNIT
                        exact += load(bases, k * COLUMNS)
                        if inland:
                            value = exact
                        else:
                            value += (exact - value) * _network_share(marked, row, column, line, k)
                    store(cells, k * COLUMNS, minimum(maximum(value, 0), 255))
                _shuffle(cells, cell, top + y * cell, left + x * cell, levels)


@helper
def _shuffle(cells: F32x1, cell: int, top: int, left: int, levels: F32x2) -> None:
    """Write TILE cells side by side, as far as they lie within `levels`."""
    for i in range(max(0, -top), min(cell, len(levels) - top)):
        for k in range(min(TILE, (levels.shape[1] - left) // cell)):
            for j in range(cell):
                at = np.uint64(top + i), np.uint64(left + k * cell + j)
                levels[at] = cells[np.uint64(k * COLUMNS + i * cell + j)]
