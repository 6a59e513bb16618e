"""The Markov network over sites, and belief propagation on it.

Costs are negative logarithms of the paper's compatibilities, so its product becomes a sum to minimise.
"""

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, F32x3, I16x3, I32x2, Out
from toolkit.compute.jit import helper, kernel
from toolkit.compute.lanes import LANES, load, splat, sum_lanes
from toolkit.compute.threads import parallel_ranges
from toolkit.patches.candidates import UNITS_PER_LEVEL, Candidates
from toolkit.patches.groups import MOST
from toolkit.patches.primitives import BLOCK, DETAIL, WIDTH, Primitives, sites_near

REACH = 2  # pixels, each way, within which two sites are neighbours: they then share a third or more
ROUNDS = 3  # so a belief depends on no site beyond REACH * ROUNDS pixels
_MOST_LINKS = REACH * (2 * REACH + 2)  # from a site to later pixels
_STRIP = 12 * BLOCK  # rows that are solved together, with a block more each way


def _overlaps() -> F32x3:
    """[dy, dx + REACH]: which elements of a detail row lie under a patch that is so far down and right."""
    masks = np.zeros((REACH + 1, 2 * REACH + 1, WIDTH), np.float32)
    y, x = np.divmod(np.arange(DETAIL * DETAIL), DETAIL)
    for dy, dx in np.ndindex(masks.shape[:2]):
        masks[dy, dx, : len(y)] = (y >= dy) & (x >= dx - REACH) & (x < DETAIL + dx - REACH)
    return masks


_OVERLAPS = _overlaps()


def most_probable(primitives: Primitives, candidates: Candidates, coupling: float) -> F32x2:
    """Equation 4: each site's detail in the MAP labelling, in grey levels."""
    sites, details = primitives.sites, np.empty((len(primitives.sites), WIDTH), np.float32)

    def solve(top: int, bottom: int) -> None:
        own, near = (sites_near(sites, range(top, bottom), margin) for margin in (0, 1))
        if own.start < own.stop:
            links, tables = link_sites(primitives[near], candidates[near], coupling)
            choices = propagate(candidates.costs[near], links, tables).argmin(1)
            details[own] = candidates[own].chosen(choices[own.start - near.start : own.stop - near.start])

    parallel_ranges(solve, sites[-1, 0] + 1, _STRIP)
    return details


def link_sites(primitives: Primitives, candidates: Candidates, coupling: float) -> tuple[I32x2, F32x3]:
    """The links between neighbouring sites, and for each the paper's -log psi of every two candidates.

    That is `coupling` times the SSD where the details overlap, over the two sites' contrasts.
    """
    sites, contrasts = primitives.sites, primitives.contrasts
    details, costs = candidates.details, candidates.costs
    places = sites - sites.min(0) + np.array([0, REACH], np.int32)
    numbers = np.full(places.max(0) + REACH + 1, -1, np.int32)
    numbers[*places.T] = np.arange(len(sites))
    links = np.empty((len(sites) * _MOST_LINKS, 2), np.int32)
    tables = np.empty((len(links), MOST, MOST), np.float32)
    count = _link(places, numbers, details, costs, contrasts, _OVERLAPS, coupling, links, tables)
    return links[:count], tables[:count]


def propagate(costs: F32x2, links: I32x2, tables: F32x3, rounds: int = ROUNDS) -> F32x2:
    """For each candidate, the least cost of a whole labelling that uses it, less that of the best.

    Zero thus marks the MAP choice. On a tree no deeper than `rounds`, the result is exact.
    """
    beliefs, messages = costs.copy(), np.zeros((len(links), 2, MOST), np.float32)
    for _ in range(rounds):
        before, beliefs = beliefs, costs.copy()
        _pass_messages(before, links, tables, messages, np.empty((2, MOST), np.float32), beliefs)
    return beliefs - np.minimum.reduce(list(beliefs.T))[:, None]


@kernel
def _link(
    places: I32x2, numbers: I32x2, details: I16x3, costs: F32x2, contrasts: F32x1, overlaps: F32x3,
    coupling: float, links: Out[I32x2], tables: Out[F32x3],
) -> int:  # fmt: skip
    count = 0
    for i in range(len(places)):
        for dy in range(REACH + 1):
            for dx in range(-REACH if dy else 1, REACH + 1):
                j = numbers[places[i, 0] + dy, places[i, 1] + dx]
                if j < 0 or (costs[i, 1] == np.inf and costs[j, 1] == np.inf):  # no choice to make
                    continue
                mask = (dy * overlaps.shape[1] + dx + REACH) * WIDTH
                weight = coupling / (contrasts[i] * contrasts[j] * np.float32(UNITS_PER_LEVEL**2))
                for a in range(MOST):
                    for b in range(MOST):
                        ssd = np.float32(0)
                        if costs[i, a] < np.inf and costs[j, b] < np.inf:
                            first, second = ((i + 1) * MOST + a) * WIDTH, ((j + 1) * MOST + b) * WIDTH
                            ssd = _overlap_ssd(details, first, second - dy * DETAIL - dx, overlaps, mask)
                        tables[count, a, b] = ssd * weight
                links[count, 0], links[count, 1] = i, j
                count += 1
    return count


@helper
def _overlap_ssd(details: I16x3, first: int, second: int, overlaps: F32x3, mask: int) -> np.float32:
    squares = splat(0)
    for half in range(0, WIDTH, LANES):
        difference = (load(details, first + half) - load(details, second + half)) * load(
            overlaps, mask + half
        )
        squares += difference * difference
    return sum_lanes(squares)


@kernel
def _pass_messages(
    before: F32x2, links: I32x2, tables: F32x3, messages: Out[F32x3], sent: Out[F32x2], beliefs: Out[F32x2]
) -> None:
    """message to j (b) = min over a of table(a, b) + belief of i (a) - message to i (a), and back."""
    for n in range(len(links)):
        i, j = np.uint64(links[n, 0]), np.uint64(links[n, 1])
        for b in range(MOST):
            to_i = to_j = np.float32(np.inf)
            for a in range(MOST):
                to_i = min(to_i, tables[n, b, a] + (before[j, a] - messages[n, 1, a]))
                to_j = min(to_j, tables[n, a, b] + (before[i, a] - messages[n, 0, a]))
            sent[0, b], sent[1, b] = to_i, to_j
        for b in range(MOST):  # relative to the first candidate, so that messages stay small
            messages[n, 0, b], messages[n, 1, b] = sent[0, b] - sent[0, 0], sent[1, b] - sent[1, 0]
            beliefs[i, b] += messages[n, 0, b]
            beliefs[j, b] += messages[n, 1, b]
