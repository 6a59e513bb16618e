"""Local cells, and the consistency graph that their canonical angles define.

A pair's *cell* is the span of the details nearest to its own. At full rank, any two cells have a
largest canonical angle near 90 degrees, so each is cut to its leading direction. Björck and Golub's
cosines are the singular values of X'Y for orthonormal X and Y; with one column, that is |x . y|.

Two pairs are joined in the graph when their angle is under the store's threshold. The store keeps the
cells rather than a list of edges: they take less room, and they answer for any two pairs that a search
returns, where a list could not tell "inconsistent" from "never compared".
"""

import numpy as np

from toolkit.compute.arrays import Array, I8x2, I32x1, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import LANES, load, store, sum_lanes
from toolkit.compute.threads import parallel_ranges, thread_count
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import DETAIL, WIDTH
from toolkit.patches.search import build_index, nearest_rows

CELL_SIZE = 8
UNIT = 127  # the length of a stored direction
DESCENT_ROWS = 2_000_000  # fewer cells than this would not repay the time that NN-descent takes to compile
_CELL_LEAF_ROWS = 256
_POWER_ROUNDS = 8


def common_scale(pairs: Pairs) -> float:
    """A quantisation scale at which few details are clipped."""
    return float(np.quantile(pairs.quantisation_scales[:: 1 + len(pairs) // 100_000], 0.98))


def requantised(pairs: Pairs, scale: float) -> I8x2:
    """The details on one quantisation scale, so that their distances mean something."""
    points = np.empty_like(pairs.details)

    def convert(start: int, stop: int) -> None:
        factors = pairs.quantisation_scales[start:stop, None] / scale
        points[start:stop] = np.rint(pairs.details[start:stop] * factors).clip(-127, 127)

    parallel_ranges(convert, len(points), 1 << 13)
    return points


def find_cells(pairs: Pairs, wanted: I32x1) -> I8x2:
    """The leading direction of the cell of each wanted row."""
    points = requantised(pairs, common_scale(pairs))
    index, order = build_index(points, _CELL_LEAF_ROWS)
    points = points.take(order, 0)
    place = np.empty_like(order)
    place[order] = np.arange(len(order), dtype=np.int32)
    if len(wanted) == len(points) >= DESCENT_ROWS:
        seeds = np.hstack([nearest_rows(index, points, points, CELL_SIZE), _by_another_tree(points)])
        members = _descend(points, seeds)
        return leading_directions(points, members).take(place[wanted], 0)
    return leading_directions(points, nearest_rows(index, points, points.take(place[wanted], 0), CELL_SIZE))


def _by_another_tree(points: I8x2) -> I32x2:
    """Near rows in other leaves. From one tree's alone, NN-descent could never leave a leaf."""
    index, order = build_index(points, _CELL_LEAF_ROWS)  # the rows' new order gives other centres
    return order.take(nearest_rows(index, points.take(order, 0), points, CELL_SIZE // 2))


def _descend(points: I8x2, seeds: I32x2) -> I32x2:
    """NN-descent finds the neighbours that the tree's leaves hid from each other."""
    import numba
    from pynndescent import NNDescent

    data = points[:, : DETAIL * DETAIL].astype(np.float32)
    threads = min(thread_count(), numba.get_num_threads())
    descent = NNDescent(
        data,
        n_neighbors=CELL_SIZE,
        init_graph=seeds,
        tree_init=False,
        n_iters=2,
        random_state=0,
        n_jobs=threads,
    )
    found = descent.neighbor_graph[0]
    return np.where(found < 0, seeds[:, :CELL_SIZE], found).astype(np.int32)


def leading_directions(points: I8x2, members: I32x2) -> I8x2:
    """For each list of members, the first singular vector of those points."""
    directions = np.empty((len(members), WIDTH), np.int8)
    parallel_ranges(lambda a, b: _power(points, members[a:b], directions[a:b]), len(members), 1 << 15)
    return directions


def canonical_angles(first: I8x2, second: I8x2) -> Array:
    """In degrees, between cells of shape (..., WIDTH)."""
    cosines = abs(np.einsum("...i,...i", first, second, dtype=np.float32)) / UNIT**2
    return np.degrees(np.arccos(cosines.clip(0, 1)))


@kernel
def _power(points: I8x2, members: I32x2, directions: Out[I8x2]) -> None:
    """Power iteration, v <- X X' v, from the pair's own detail."""
    for n in range(len(members)):
        low, high = load(points, members[n, 0] * WIDTH), load(points, members[n, 0] * WIDTH + LANES)
        for _ in range(_POWER_ROUNDS):
            next_low, next_high = low * 0, high * 0
            for member in members[n]:
                a, b = load(points, member * WIDTH), load(points, member * WIDTH + LANES)
                weight = sum_lanes(a * low + b * high)
                next_low += a * weight
                next_high += b * weight
            length = max(np.sqrt(sum_lanes(next_low * next_low + next_high * next_high)), np.float32(1e-6))
            low, high = next_low / length, next_high / length
        store(directions, n * WIDTH, low * UNIT)
        store(directions, n * WIDTH + LANES, high * UNIT)
