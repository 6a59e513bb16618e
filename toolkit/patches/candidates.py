"""A candidate detail from each group of a primitive's neighbours: the paper's equations 1 and 2.

A group's weights w sum to one and minimise

    |query - sum of w * keys|^2 + ridge * spread * |w - u|^2

where u is even over the group and zero elsewhere. So a lone patch's candidate is that patch, moved
towards the query. The paper allows no weight outside a group, which leaves small groups too few patches
to fit with: that scored worse than Chang's method, which is the case of one group.
"""

import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, F32x3, I8x2, I16x3, I32x1, I32x2, Out, U8x1, U8x2
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import LANES, absolute, load, maximum, minimum, splat, store, sum_lanes, where_less
from toolkit.compute.threads import parallel_ranges
from toolkit.patches.gram import gram_matrix, matrices
from toolkit.patches.groups import MOST
from toolkit.patches.neighbours import NEIGHBOURS, QUERIES_A_TASK, Neighbours
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import WIDTH, Primitives

UNITS_PER_LEVEL = 64  # of the candidates' int16
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
_LOG_SIZES = np.array([math.log(max(size, 1)) for size in range(NEIGHBOURS + 1)], np.float32)


@dataclass(frozen=True)
class Candidates:
    # (sites + 2, MOST, WIDTH), denormalised. Site n's are at n + 1, so that shifted loads stay inside.
    details: I16x3
    # (sites, MOST): the paper's -log phi. A candidate is as likely as its group is large and its weights
    # reconstruct the query. One that does not exist has an infinite cost.
    costs: F32x2

    def __getitem__(self, sites: slice) -> "Candidates":
        return Candidates(self.details[sites.start : sites.stop + 2], self.costs[sites])

    def chosen(self, choices: I32x1) -> F32x2:
        """One detail for each site, in grey levels."""
        return self.details[np.arange(len(choices)) + 1, choices] * np.float32(1 / UNITS_PER_LEVEL)


def find_candidates(
    primitives: Primitives, neighbours: Neighbours, groups: U8x2, pairs: Pairs, ridge: float
) -> Candidates:
    details, costs = np.zeros((len(groups) + 2, MOST, WIDTH), np.int16), np.empty((len(groups), MOST), "f4")

    def embed(start: int, stop: int) -> None:
        sites, rows = neighbours.order[start:stop], neighbours.rows[start:stop]
        queries, spreads = primitives.keys.take(sites, 0), neighbours.spreads.take(sites)
        weights, costs[sites] = reconstruction_weights(
            queries, spreads, rows, groups[start:stop], pairs.keys, ridge
        )
        weights *= primitives.contrasts[sites, None, None] * UNITS_PER_LEVEL
        _sum_details(sites, rows, weights, pairs.details, pairs.quantisation_scales, details)

    parallel_ranges(embed, len(groups), QUERIES_A_TASK)
    return Candidates(details, costs)


def reconstruction_weights(
    queries: I8x2, spreads: F32x1, rows: I32x2, groups: U8x2, keys: I8x2, ridge: float
) -> tuple[F32x3, F32x2]:
    """Equation 1: each group's weights, (queries, MOST, LANES), and their costs, (queries, MOST)."""
    weights, costs = np.zeros((len(rows), MOST, LANES), np.float32), np.full((len(rows), MOST), np.inf, "f4")
    _solve(queries, spreads, rows, groups, keys, ridge, matrices(4), weights, costs)
    return weights, costs


@kernel
def _solve(
    queries: I8x2, spreads: F32x1, rows: I32x2, groups: U8x2, keys: I8x2, ridge: float,
    scratch: Out[F32x2], weights: Out[F32x3], costs: Out[F32x2],
) -> None:  # fmt: skip
    """With G the Gram matrix of the keys' offsets from the query, and A = G / spread + ridge I:

    w = ridge A^-1 u, plus as much of Chang's weights, A^-1 1 / (1' A^-1 1), as makes the sum one.
    """
    offsets, gram, inverse = scratch[0], scratch[1], scratch[2]
    for n in range(len(rows)):
        for j in range(NEIGHBOURS):
            for half in range(0, WIDTH, LANES):
                offset = load(keys, rows[n, j] * WIDTH + half) - load(queries, n * WIDTH + half)
                store(offsets, j * WIDTH + half, offset)
        gram_matrix(offsets, scratch[3], gram)
        _invert(gram, np.float32(1) / spreads[n], ridge, inverse)
        chang = splat(0)
        for j in range(NEIGHBOURS):
            chang += load(inverse, j * LANES)
        chang /= sum_lanes(chang)
        for group in range(MOST):
            own, size = _sum_rows(inverse, groups[n], group)
            if not size:
                break
            own *= ridge / np.float32(size)
            own += chang * (1 - sum_lanes(own))
            at, misfit = (n * MOST + group) * LANES, splat(0)
            store(weights, at, own)
            for j in range(NEIGHBOURS):
                misfit += load(gram, j * LANES) * weights[n, group, j]
            costs[n, group] = sum_lanes(misfit * own) / spreads[n] - _LOG_SIZES[size]


@helper
def _invert(gram: F32x1, factor: float, ridge: float, inverse: F32x1) -> None:
    """(factor * gram + ridge I)^-1 by Gauss-Jordan. It is positive definite, so it needs no pivoting."""
    lane = load(_LANE_NUMBERS, 0)
    for j in range(NEIGHBOURS):
        diagonal = where_less(absolute(lane - j), 0.5, ridge, 0)
        store(inverse, j * LANES, load(gram, j * LANES) * factor + diagonal)
    for j in range(NEIGHBOURS):
        unit = where_less(absolute(lane - j), 0.5, 1, 0)
        pivot = (load(inverse, j * LANES) + unit) * (np.float32(1) / inverse[j * LANES + j])
        for i in range(NEIGHBOURS):
            store(inverse, i * LANES, load(inverse, i * LANES) - pivot * inverse[i * LANES + j])
        store(inverse, j * LANES, pivot - unit)


@helper
def _sum_rows(matrix: F32x1, groups: U8x1, group: int) -> tuple[F32x1, int]:
    """The sum of the rows of a group's members, and their number."""
    total, size = splat(0), 0
    for j in range(NEIGHBOURS):
        total += load(matrix, j * LANES) * np.float32(groups[j] == group)
        size += groups[j] == group
    return total, size


@kernel
def _sum_details(
    sites: I32x1, rows: I32x2, weights: F32x3, details: I8x2, scales: F32x1, candidates: Out[I16x3]
) -> None:
    """Equation 2, for all MOST groups of a site at once."""
    for n, site in enumerate(sites):
        for half in range(0, WIDTH, LANES):
            a = b = c = d = splat(0)
            for j in range(NEIGHBOURS):
                detail = load(details, rows[n, j] * WIDTH + half) * scales[np.uint64(rows[n, j])]
                a += detail * weights[n, 0, j]
                b += detail * weights[n, 1, j]
                c += detail * weights[n, 2, j]
                d += detail * weights[n, 3, j]
            for group, total in enumerate((a, b, c, d)):
                at = ((site + 1) * MOST + group) * WIDTH + half
                store(candidates, at, minimum(maximum(total, -32767), 32767))
