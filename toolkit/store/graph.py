"""Building a store's consistency graph (see `patches.cells`)."""

from dataclasses import replace

import numpy as np

from toolkit.compute.arrays import Array
from toolkit.patches.cells import canonical_angles, find_cells
from toolkit.patches.neighbours import NEIGHBOURS
from toolkit.patches.search import nearest_rows
from toolkit.store.contents import Store

# The share of neighbouring pairs that are joined. Angles vary too much between stores for a fixed one.
_JOINED_SHARE = 0.25
_SAMPLE = 20_000
_WIDEST = 89.9  # degrees; a right angle would join every pair, which is no graph


def build_graph(store: Store, *, rebuild: bool = False) -> Store:
    """Find the cells of the pairs that wait for one, or of all. Returns `store` if there are none."""
    return update_graph(store, rebuild)[0] if rebuild or store.pairs.waiting.any() else store


def update_graph(store: Store, rebuild: bool) -> tuple[Store, Array]:
    """`build_graph`, and the `neighbour_angles` from which its threshold comes."""
    wanted = np.flatnonzero(store.pairs.waiting | rebuild).astype(np.int32)
    if not len(wanted):
        return store, neighbour_angles(store)
    found = find_cells(store.pairs, wanted)
    cells = store.pairs.cells.copy()
    cells[wanted] = found
    store = replace(store, pairs=replace(store.pairs, cells=cells, waiting=np.zeros(len(cells), np.uint8)))
    angles = neighbour_angles(store)
    return replace(store, widest_angle=min(float(np.quantile(angles, _JOINED_SHARE)), _WIDEST)), angles


def neighbour_angles(store: Store) -> Array:
    """(sample of pairs, NEIGHBOURS): degrees between each one's cell and its nearest neighbours'."""
    keys, cells = store.pairs.keys, store.pairs.cells
    sample = np.linspace(0, len(keys) - 1, min(len(keys), _SAMPLE)).astype(np.int64)
    nearest = nearest_rows(store.index, keys, keys[sample], NEIGHBOURS + 1)[:, 1:]
    return canonical_angles(cells[sample, None], cells[nearest])
