"""The groups into which the consistency graph divides each primitive's neighbours."""

import math

import numpy as np

from toolkit.compute.arrays import F32x2, I8x2, I32x2, I64x1, I64x2, Out, U8x1, U8x2
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import LANES, absolute, load, negative_lanes, store
from toolkit.compute.threads import parallel_ranges
from toolkit.patches.cells import UNIT
from toolkit.patches.gram import gram_matrix, matrices
from toolkit.patches.neighbours import NEIGHBOURS, QUERIES_A_TASK, Neighbours
from toolkit.patches.primitives import WIDTH

MOST = 4  # groups of one primitive; beyond the three largest, the rest count as one


def connected_groups(neighbours: Neighbours, cells: I8x2, widest_angle: float | None) -> U8x2:
    """The group of each of `neighbours.rows`, numbered from the largest.

    Pairs whose cells are within `widest_angle` degrees are joined. With no graph all are one group,
    as in Chang's method.
    """
    groups = np.zeros(neighbours.rows.shape, np.uint8)
    if widest_angle is None:
        return groups
    least_product = math.cos(math.radians(widest_angle)) * UNIT**2

    def divide(start: int, stop: int) -> None:
        masks = np.zeros((2, NEIGHBOURS), np.int64)
        _divide(neighbours.rows[start:stop], cells, least_product, matrices(3), masks, groups[start:stop])

    parallel_ranges(divide, len(groups), QUERIES_A_TASK)
    return groups


@kernel
def _divide(
    rows: I32x2, cells: I8x2, least_product: float, scratch: Out[F32x2], masks: Out[I64x2], groups: Out[U8x2]
) -> None:
    directions, products, edges, components = scratch[0], scratch[1], masks[0], masks[1]
    for n in range(len(rows)):
        for j in range(NEIGHBOURS):
            for half in range(0, WIDTH, LANES):
                store(directions, j * WIDTH + half, load(cells, rows[n, j] * WIDTH + half))
        gram_matrix(directions, scratch[2], products)
        for j in range(NEIGHBOURS):
            edges[j] = negative_lanes(least_product - absolute(load(products, j * LANES)))
        _number(components, _find_components(edges, components), groups[n])


@helper
def _find_components(edges: I64x1, components: I64x1) -> int:
    """List the connected components, the largest first, and count them.

    Sets of neighbours are bit masks. A listed component has its size in the bits above its mask.
    """
    count, left = 0, (1 << NEIGHBOURS) - 1
    while left:
        component, reached = 0, left & -left  # the lowest bit
        while reached != component:
            component = reached
            for j in range(NEIGHBOURS):
                reached |= edges[j] * (component >> j & 1)
        left &= ~component
        size = 0
        for j in range(NEIGHBOURS):
            size += component >> j & 1
        place = count
        while place and components[place - 1] >> NEIGHBOURS < size:
            components[place] = components[place - 1]
            place -= 1
        components[place] = size << NEIGHBOURS | component
        count += 1
    return count


@helper
def _number(components: I64x1, count: int, groups: U8x1) -> None:
    for j in range(NEIGHBOURS):
        group = MOST - 1
        for number in range(min(count, MOST - 1)):
            group = number if components[number] >> j & 1 else group
        groups[j] = group
