"""Each primitive's nearest pairs, and how it lies among them."""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, I8x2, I32x1, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import LANES, load, splat, sum_lanes
from toolkit.compute.threads import parallel_ranges
from toolkit.patches.primitives import WIDTH
from toolkit.patches.search import Index, group_by, scan_leaves

NEIGHBOURS = 15  # the paper's K; one to a lane
QUERIES_A_TASK = 1 << 12


@dataclass(frozen=True)
class Neighbours:
    order: I32x1  # the queries, leaf by leaf: later steps keep to it, so that a leaf stays in cache
    rows: I32x2  # (queries, NEIGHBOURS): row n has the nearest pairs of query `order[n]`
    spreads: F32x1  # each query's mean squared distance to its neighbours, plus 1
    strangeness: F32x1  # its squared distance to their centroid, over that: near 1 if all lie to one side


def find_neighbours(queries: I8x2, index: Index, keys: I8x2) -> Neighbours:
    leaves = index.leaf_of(queries)
    order = group_by(leaves, len(index.leaves))[0]
    rows, measures = np.empty((len(queries), NEIGHBOURS), np.int32), np.empty((2, len(queries)), np.float32)

    def search(start: int, stop: int) -> None:
        rows[start:stop] = scan_leaves(
            queries, order[start:stop], leaves, keys, index.leaf_starts, NEIGHBOURS
        )
        _measure(queries, order[start:stop], rows[start:stop], keys, measures)

    parallel_ranges(search, len(queries), QUERIES_A_TASK)
    return Neighbours(order, rows, *measures)


@kernel
def _measure(queries: I8x2, order: I32x1, rows: I32x2, keys: I8x2, measures: Out[F32x2]) -> None:
    """Each query's spread and strangeness."""
    for n, query in enumerate(order):
        squares = centroid = splat(0)
        for half in range(0, WIDTH, LANES):
            own, total = load(queries, query * WIDTH + half), splat(0)
            for j in range(NEIGHBOURS):
                offset = load(keys, rows[n, j] * WIDTH + half) - own
                total += offset
                squares += offset * offset
            centroid += total * total
        spread = measures[0, query] = sum_lanes(squares) / NEIGHBOURS + 1
        measures[1, query] = sum_lanes(centroid) / (NEIGHBOURS * NEIGHBOURS * spread)
