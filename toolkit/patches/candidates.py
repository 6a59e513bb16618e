"""From a primitive's nearest pairs to its candidates: one embedding for each connected group.

A group's weights w sum to one and minimise

    |query - sum of w * keys|^2 + ridge * spread * |w - u|^2

where u is even over the group and zero elsewhere, and the spread is the neighbours' mean squared
distance. So a lone patch's candidate is that patch, moved towards the query. The paper allows no weight
outside a group, which leaves small groups too few patches to fit with: that scored worse than Chang's
method, which is the case of one group.
"""

import math
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, I8x2, I16x3, I32x1, I32x2, I64x1, Out
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import (
    LANES,
    absolute,
    aligned_zeros,
    load,
    maximum,
    minimum,
    negative_lanes,
    splat,
    store,
    sum_lanes,
    transpose,
    where_less,
)
from toolkit.compute.threads import parallel_ranges
from toolkit.patches.cells import UNIT
from toolkit.patches.primitives import WIDTH, Primitives
from toolkit.patches.search import Index, group_by, scan_leaves

NEIGHBOURS = 15  # one to a lane
MOST = 4  # candidates a site; beyond the three largest groups, the rest share one
STEPS_PER_LEVEL = 64  # of the candidates' int16
STRANGENESS, DISTANCE, AGREEMENT = range(3)
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@dataclass(frozen=True)
class Candidates:
    # (sites + 2, MOST, WIDTH), denormalised. Site n's are at n + 1, so that shifted loads stay inside.
    details: I16x3
    sizes: F32x2  # (sites, MOST): the pairs in each group; 0 where there is no such candidate
    misfits: (
        F32x2  # (sites, MOST): SSD of the query and the key that the candidate reconstructs, over the spread
    )
    signs: F32x2  # (sites, 3): the strangeness, distance and agreement that `trust` describes


def find_candidates(
    primitives: Primitives, index: Index, keys: I8x2, details: I8x2, steps: F32x1, cells: I8x2,
    widest_angle: float, ridge: float,
) -> Candidates:  # fmt: skip
    """Pairs whose cells are within `widest_angle` degrees are joined; 90 joins all, as in Chang's method."""
    count = len(primitives.keys)
    result = Candidates(
        np.zeros((count + 2, MOST, WIDTH), np.int16),
        *(np.zeros(shape, np.float32) for shape in ((count, MOST), (count, MOST), (count, 3))),
    )
    leaves = index.leaf_of(primitives.keys)
    order = group_by(leaves, len(index.leaves))[0]
    least_product = math.cos(math.radians(widest_angle)) * UNIT**2 if widest_angle < 90 else -1

    def embed(start: int, stop: int) -> None:  # right after the search, while the leaves are in cache
        sites = order[start:stop]
        nearest = scan_leaves(primitives.keys, sites, leaves, keys, index.leaf_starts, NEIGHBOURS)
        rows, columns, gram, inverse, labels, weights = aligned_zeros(6 * LANES * WIDTH, "f4").reshape(6, -1)
        _embed(
            primitives.keys, primitives.contrasts, sites, nearest, keys, details, steps, cells,
            least_product, ridge, rows, columns, gram, inverse, labels, weights,
            np.zeros(LANES, np.int64), np.zeros(LANES, np.int64),
            result.details, result.sizes, result.misfits, result.signs,
        )  # fmt: skip

    parallel_ranges(embed, count, 1 << 12)
    return result


@helper
def _products(rows: F32x1, columns: F32x1, gram: F32x1) -> None:
    """gram (LANES x LANES) = rows (LANES x WIDTH) times its transpose."""
    for half in range(0, WIDTH, LANES):
        transpose(rows, half, columns, half * LANES)
    for i in range(0, LANES, 4):
        a = b = c = d = splat(0)
        for k in range(WIDTH):
            column = load(columns, k * LANES)
            a += column * rows[np.uint64(i * WIDTH + k)]
            b += column * rows[np.uint64((i + 1) * WIDTH + k)]
            c += column * rows[np.uint64((i + 2) * WIDTH + k)]
            d += column * rows[np.uint64((i + 3) * WIDTH + k)]
        store(gram, i * LANES, a)
        store(gram, (i + 1) * LANES, b)
        store(gram, (i + 2) * LANES, c)
        store(gram, (i + 3) * LANES, d)


@helper
def _label_groups(links: I64x1, groups: I64x1, labels: F32x1) -> int:
    """Number the connected groups, the largest first, from each neighbour's bit mask of links."""
    count, left = 0, (1 << NEIGHBOURS) - 1
    while left:
        group, reached = 0, left & -left
        while reached != group:
            group = reached
            for j in range(NEIGHBOURS):
                reached |= links[j] * (group >> j & 1)
        left &= ~group
        size = 0
        for j in range(NEIGHBOURS):
            size += group >> j & 1
        place = count
        while place and groups[place - 1] >> LANES < size:
            groups[place] = groups[place - 1]
            place -= 1
        groups[place] = size << LANES | group
        count += 1
    for j in range(NEIGHBOURS):
        label = MOST - 1
        for number in range(min(count, MOST - 1)):
            label = number if groups[number] >> j & 1 else label
        labels[j] = label
    return min(count, MOST)


@kernel
def _embed(
    queries: I8x2, contrasts: F32x1, sites: I32x1, nearest: I32x2, keys: I8x2, details: I8x2, steps: F32x1,
    cells: I8x2, least_product: float, ridge: float, rows: Out[F32x1], columns: Out[F32x1], gram: Out[F32x1],
    inverse: Out[F32x1], labels: Out[F32x1], weights: Out[F32x1], links: Out[I64x1], groups: Out[I64x1],
    candidates: Out[I16x3], sizes: Out[F32x2], misfits: Out[F32x2], signs: Out[F32x2],
) -> None:  # fmt: skip
    for n in range(len(sites)):
        site, count = sites[n], 1
        if least_product >= 0:
            for j in range(NEIGHBOURS):
                for half in range(0, WIDTH, LANES):
                    store(rows, j * WIDTH + half, load(cells, nearest[n, j] * WIDTH + half))
            _products(rows, columns, gram)
            for j in range(NEIGHBOURS):
                links[j] = negative_lanes(least_product - absolute(load(gram, j * LANES)))
            count = _label_groups(links, groups, labels)

        low, high = load(queries, site * WIDTH), load(queries, site * WIDTH + LANES)
        for j in range(NEIGHBOURS):
            store(rows, j * WIDTH, load(keys, nearest[n, j] * WIDTH) - low)
            store(rows, j * WIDTH + LANES, load(keys, nearest[n, j] * WIDTH + LANES) - high)
        _products(rows, columns, gram)
        spread, products = np.float32(1), splat(0)
        for j in range(NEIGHBOURS):
            spread += gram[j * LANES + j] / np.float32(NEIGHBOURS)
            products += load(gram, j * LANES)

        # Invert A = G / spread + ridge I in place. It is positive definite, so it needs no pivoting.
        lane = load(_LANE_NUMBERS, 0)
        for j in range(NEIGHBOURS):
            diagonal = where_less(absolute(lane - j), 0.5, ridge, 0)
            store(inverse, j * LANES, load(gram, j * LANES) * (np.float32(1) / spread) + diagonal)
        for j in range(NEIGHBOURS):
            unit = where_less(absolute(lane - j), 0.5, 1, 0)
            pivot = (load(inverse, j * LANES) + unit) * (np.float32(1) / inverse[j * LANES + j])
            for i in range(NEIGHBOURS):
                store(inverse, i * LANES, load(inverse, i * LANES) - pivot * inverse[i * LANES + j])
            store(inverse, j * LANES, pivot - unit)

        joint = power = common_low = common_high = splat(0)
        for j in range(NEIGHBOURS):
            row = nearest[n, j]
            a, b = load(details, row * WIDTH) * steps[row], load(details, row * WIDTH + LANES) * steps[row]
            store(rows, j * WIDTH, a)
            store(rows, j * WIDTH + LANES, b)
            power, common_low, common_high = power + a * a + b * b, common_low + a, common_high + b
            joint += load(inverse, j * LANES)
        joint /= sum_lanes(joint)  # Chang's weights

        for group in range(count):
            # With u even over the group, w = ridge A^-1 u, and as much of `joint` as makes the sum one.
            own, size = splat(0), np.float32(0)
            for j in range(NEIGHBOURS):
                member = np.float32(labels[j] == group)
                own, size = own + load(inverse, j * LANES) * member, size + member
            own *= ridge / size
            own += joint * (1 - sum_lanes(own))
            store(weights, 0, own)
            detail_low = detail_high = misfit = splat(0)
            for j in range(NEIGHBOURS):
                detail_low += load(rows, j * WIDTH) * weights[j]
                detail_high += load(rows, j * WIDTH + LANES) * weights[j]
                misfit += load(gram, j * LANES) * weights[j]
            sizes[site, group], misfits[site, group] = size, sum_lanes(misfit * own) / spread
            at, factor = ((site + 1) * MOST + group) * WIDTH, contrasts[site] * STEPS_PER_LEVEL
            store(candidates, at, minimum(maximum(detail_low * factor, -32767), 32767))
            store(candidates, at + LANES, minimum(maximum(detail_high * factor, -32767), 32767))
        common = sum_lanes(common_low * common_low + common_high * common_high) / NEIGHBOURS
        signs[site, STRANGENESS] = sum_lanes(products) / (NEIGHBOURS * NEIGHBOURS * spread)
        signs[site, DISTANCE] = spread / (sum_lanes(low * low + high * high) + 1)
        signs[site, AGREEMENT] = common / (sum_lanes(power) + 1e-12)
