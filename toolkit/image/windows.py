"""Parts of a page that may reach beyond its edges."""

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
