"""Whether a page looks like a store's own captures: their paper, ink, sharpness and camera.

Two books can share a typeface and differ in sharpness, which no patch tells apart, and what one teaches
then harms the other. The degradation encoder's statistics describe a page as a whole. A store keeps
samples of them for each source, and a page is judged by its Mahalanobis distance from those.
"""

import numpy as np

from toolkit.compute.arrays import Array
from toolkit.network.encoder import page_statistics
from toolkit.store.contents import Store

_DISTANCE = 1.1, 1.3  # a book's other pages measure about 0.7, and other books mostly over 1.5


def likeness(store: Store, plane: Array) -> float | None:
    """From 0 to 1, to the store as a whole or to its likest source; None if it has too few samples."""
    if not (store.model and store.populations):
        return None
    point = page_statistics(store.model, plane)
    whole, *sources = np.interp([each.distance(point) for each in store.populations], _DISTANCE, (1, 0))
    # Where the sources are unlike each other, a page may lie amid them and still be none's kind.
    return float(max([store.unity * whole, *sources]))
