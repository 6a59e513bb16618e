"""The parts of a page that a report shows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from toolkit.compute.arrays import U8x2

_WIDE, _CLOSE = (264, 528), (60, 132)  # rows and columns, in sharp pixels
_CELL = 12  # a multiple of every scale, so that excerpts hold whole coarse pixels


@dataclass(frozen=True)
class Excerpt:
    """The same places in each method's result."""

    wide: dict[str, U8x2]
    close: dict[str, U8x2]


def cut_excerpt(truth: U8x2, images: Mapping[str, U8x2]) -> Excerpt:
    """The place is chosen on the truth alone, so it favours no method."""
    wide = busiest(truth, _WIDE)
    close = busiest(truth[wide], _CLOSE)
    copies = {name: image[wide].copy() for name, image in images.items()}
    return Excerpt(copies, {name: image[close] for name, image in copies.items()})


def busiest(page: U8x2, shape: tuple[int, int]) -> tuple[slice, slice]:
    """The window of about this shape with the most local contrast."""
    rows, columns = (side // _CELL for side in page.shape)
    if not rows or not columns:
        return slice(shape[0]), slice(shape[1])
    cells = page[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    height, width = min(shape[0] // _CELL, rows), min(shape[1] // _CELL, columns)
    means = ndimage.uniform_filter(cells.std((1, 3), np.float32), (height, width))
    whole = means[height // 2 :, width // 2 :][: rows - height + 1, : columns - width + 1]
    y, x = np.unravel_index(whole.argmax(), whole.shape)
    return slice(y * _CELL, (y + height) * _CELL), slice(x * _CELL, (x + width) * _CELL)
