"""Parts of a page: windows that may reach beyond its edges, and samples of tiles."""

import numpy as np

from toolkit.compute.arrays import Array


def mirrored(page: Array, top: int, left: int, height: int, width: int) -> Array:
    """A window of a 2-D page that is mirrored at its edges, as often as needed. It may be a view."""
    for axis, (start, count) in enumerate(((top, height), (left, width))):
        length = page.shape[axis]
        if 0 <= start <= length - count:
            page = page[:, start : start + count] if axis else page[start : start + count]
        else:
            places = np.arange(start, start + count) % (2 * length)
            places = np.minimum(places, 2 * length - 1 - places)
            page = page.take(places, 1) if axis else page[places]
    return page


def tiles(page: Array, side: int, count: int) -> Array:
    """At most `count` whole tiles from all over a page, as (tiles, side, side) and then any channels."""
    rows, columns = len(page) // side, page.shape[1] // side
    chosen = np.linspace(0, rows * columns - 1, min(count, rows * columns)).astype(np.int64)
    grid = page[: rows * side, : columns * side].reshape(rows, side, columns, side, *page.shape[2:])
    return grid[chosen // columns, :, chosen % columns]
