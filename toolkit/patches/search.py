"""Approximate nearest neighbours among int8 rows, by a k-means tree of two levels.

Rows are stored leaf by leaf. A query goes to its nearest branch, then to that branch's nearest leaf,
and is compared with all of that leaf. Queries that share a node are handled together, one to a lane.
"""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, I8x2, I32x1, I32x2, I64x1, I64x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import (
    LANES,
    aligned_zeros,
    load,
    maximum,
    minimum,
    splat,
    store,
    sum_lanes,
    tag,
    transpose,
)
from toolkit.compute.threads import parallel_map, parallel_ranges
from toolkit.patches.primitives import WIDTH

LEAF_ROWS = 512  # on average
SCANNED_ROWS = 4096  # of a leaf, at most: a row's number travels in the low bits of its distance
_FEWEST_ROWS = 24  # a smaller leaf could not supply a query's neighbours, and is dissolved
_SAMPLE_PER_CENTRE, _ROUNDS = 64, 5  # of k-means


@dataclass(frozen=True)
class Index:
    branches: I8x2  # centres
    branch_starts: I64x1  # each branch's first leaf, and then the number of leaves
    leaves: I8x2  # centres
    leaf_starts: I64x1  # each leaf's first row, and then the number of rows

    def leaf_of(self, queries: I8x2) -> I32x1:
        return _descend(queries, self.branches, self.branch_starts, self.leaves)


def build_index(rows: I8x2, leaf_rows: int = LEAF_ROWS) -> tuple[Index, I32x1]:
    """An index, and the order in which it needs the rows."""
    branches = _k_means(rows, round(np.sqrt(len(rows) / leaf_rows)))
    order, starts = group_by(_nearest_centre(rows, branches), len(branches))

    def split(branch: int) -> I8x2:
        members = order[starts[branch] : starts[branch + 1]]
        return _k_means(rows.take(members, 0), round(len(members) / leaf_rows))

    filled = np.flatnonzero(np.diff(starts))
    leaves = parallel_map(split, filled.tolist())
    branch_starts = np.cumsum([0, *map(len, leaves)])
    unfilled = Index(branches[filled], branch_starts, np.concatenate(leaves), np.zeros(1, np.int64))
    return fill_index(unfilled, rows, unfilled.leaf_of(rows))


def fill_index(index: Index, rows: I8x2, leaf: I32x1) -> tuple[Index, I32x1]:
    """`index` with other rows, whose leaves are known; and the order in which it needs them."""
    counts = np.bincount(leaf, minlength=len(index.leaves))
    kept = counts >= min(_FEWEST_ROWS, counts.max())
    renumbered = np.concatenate([[0], np.cumsum(kept)])
    branch_starts = renumbered[index.branch_starts]
    branches, leaves = index.branches[np.diff(branch_starts) > 0], index.leaves[kept]
    branch_starts, homeless = np.unique(branch_starts), ~kept[leaf]
    leaf = renumbered.astype(np.int32)[leaf]
    leaf[homeless] = _descend(rows[homeless], branches, branch_starts, leaves)
    order, leaf_starts = group_by(leaf, len(leaves))
    return Index(branches, branch_starts, leaves, leaf_starts), order


def nearest_rows(index: Index, rows: I8x2, queries: I8x2, count: int) -> I32x2:
    """(queries, count) row numbers, the nearest first. A leaf that is too small repeats its nearest."""
    return _nearest_in_nodes(queries, index.leaf_of(queries), rows, index.leaf_starts, count)


def group_by(labels: I32x1, count: int) -> tuple[I32x1, I64x1]:
    """The stable order of labels below `count`, and where each label starts in it."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=count))])
    narrow = labels.astype(np.uint16) if count <= 1 << 16 else labels  # NumPy sorts 16 bits by radix
    return np.argsort(narrow, kind="stable").astype(np.int32), starts


def scan_leaves(queries: I8x2, order: I32x1, nodes: I32x1, rows: I8x2, starts: I64x1, count: int) -> I32x2:
    """The `count` nearest rows of `queries[order]`, each within its node; `order` keeps nodes together."""
    found = np.empty((len(order), count), np.int32)
    floats = np.empty((SCANNED_ROWS + 4) * (WIDTH + 1), np.float32)
    best, batch = aligned_zeros(count * LANES, np.float32), aligned_zeros(2 * LANES * WIDTH, np.float32)
    _scan(queries, order, nodes, rows, starts, floats, batch, best, best.view(np.int32), found)
    return found


def _nearest_in_nodes(queries: I8x2, nodes: I32x1, rows: I8x2, starts: I64x1, count: int) -> I32x2:
    order = group_by(nodes, len(starts) - 1)[0]
    found = np.empty((len(queries), count), np.int32)

    def scan(start: int, stop: int) -> None:
        found[order[start:stop]] = scan_leaves(queries, order[start:stop], nodes, rows, starts, count)

    parallel_ranges(scan, len(queries), 1 << 14)
    return found


def _nearest_centre(queries: I8x2, centres: I8x2) -> I32x1:
    root = np.zeros(len(queries), np.int32)
    return _nearest_in_nodes(queries, root, centres, np.array([0, len(centres)]), 1).ravel()


def _descend(queries: I8x2, branches: I8x2, branch_starts: I64x1, leaves: I8x2) -> I32x1:
    return _nearest_in_nodes(queries, _nearest_centre(queries, branches), leaves, branch_starts, 1).ravel()


def _k_means(rows: I8x2, count: int) -> I8x2:
    count, rng = min(max(count, 1), SCANNED_ROWS), np.random.default_rng(len(rows))
    sample = rows.take(rng.choice(len(rows), min(len(rows), count * _SAMPLE_PER_CENTRE), replace=False), 0)
    centres: Array = sample[:count]
    for _ in range(_ROUNDS):
        order, starts = group_by(_nearest_centre(sample, centres), len(centres))
        starts = np.unique(starts)
        sums: I64x2 = np.add.reduceat(sample[order], starts[:-1], dtype=np.int64)
        centres = np.rint(sums / np.diff(starts)[:, None]).astype(np.int8)
    return centres


@kernel
def _scan(
    queries: I8x2, order: I32x1, nodes: I32x1, rows: I8x2, starts: I64x1,
    floats: Out[F32x1], batch: Out[F32x1], best: Out[F32x1], best_bits: I32x1, found: Out[I32x2],
) -> None:  # fmt: skip
    """Distances are whole numbers below 2 ** 24, so float32 holds them exactly, in any order of sums."""
    count, norms, across = found.shape[1], (SCANNED_ROWS + 4) * WIDTH, LANES * WIDTH
    done, node, first, size = 0, -1, 0, 0
    while done < len(order):
        if nodes[order[done]] != node:
            node = nodes[order[done]]
            first, size = starts[node], min(starts[node + 1] - starts[node], SCANNED_ROWS)
            for row in range(size):
                low, high = load(rows, (first + row) * WIDTH), load(rows, (first + row) * WIDTH + LANES)
                store(floats, row * WIDTH, low * -2)
                store(floats, row * WIDTH + LANES, high * -2)
                floats[norms + row] = sum_lanes(low * low + high * high)
        lanes = 0
        while lanes < LANES and done + lanes < len(order) and nodes[order[done + lanes]] == node:
            for half in range(0, WIDTH, LANES):
                store(batch, lanes * WIDTH + half, load(queries, order[done + lanes] * WIDTH + half))
            lanes += 1
        for half in range(0, WIDTH, LANES):
            transpose(batch, half, batch, across + half * LANES)
        own = splat(1)  # so that no tagged distance is a denormal
        for d in range(WIDTH):
            own += load(batch, across + d * LANES) * load(batch, across + d * LANES)
        for rank in range(count):
            store(best, rank * LANES, splat(np.inf))
        for start in range(0, size, 4):
            # Four rows at a time, since each sum must wait for its last term; beyond the end, the last again.
            i, j, k, m = start, min(start + 1, size - 1), min(start + 2, size - 1), min(start + 3, size - 1)
            a, b = own + floats[norms + i], own + floats[norms + j]
            c, e = own + floats[norms + k], own + floats[norms + m]
            for d in range(WIDTH):
                column = load(batch, across + d * LANES)
                a += column * floats[np.uint64(i * WIDTH + d)]
                b += column * floats[np.uint64(j * WIDTH + d)]
                c += column * floats[np.uint64(k * WIDTH + d)]
                e += column * floats[np.uint64(m * WIDTH + d)]
            a = tag(a, SCANNED_ROWS - 1, i)
            b = maximum(tag(b, SCANNED_ROWS - 1, j), 0 if j > i else np.inf)
            c = maximum(tag(c, SCANNED_ROWS - 1, k), 0 if k > j else np.inf)
            e = maximum(tag(e, SCANNED_ROWS - 1, m), 0 if m > k else np.inf)
            # Each sinks through the sorted list, leaving the smaller of every pair behind.
            for rank in range(count):
                held = load(best, rank * LANES)
                held, a = minimum(held, a), maximum(held, a)
                held, b = minimum(held, b), maximum(held, b)
                held, c = minimum(held, c), maximum(held, c)
                held, e = minimum(held, e), maximum(held, e)
                store(best, rank * LANES, held)
        for lane in range(lanes):
            for rank in range(count):
                bits = best_bits[(rank if rank < size else 0) * LANES + lane]
                found[done + lane, rank] = first + bits % SCANNED_ROWS
        done += lanes
