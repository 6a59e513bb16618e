"""Where a store may be believed.

Every query has nearest pairs, but those from other print teach that print's faults: a store of crisp
type would harden soft type. Three statistics are taken at a sample of the sites, the *probes*, and
pooled, since one probe says little:

- *Strangeness* (see `Neighbours`). In familiar print a query lies amid its neighbours; in strange print
  they all lie to one side.
- *Distance*, the spread over the query's own square. In a sparse store, all queries are amid strangers.
- *Agreement* among the neighbours' details. It is low where they come from unlike sources.

A strange glyph amid familiar ones escapes that: a store that knows only 8s would close the gap in a 6.
So a site that is strange itself may be touched up, but not redrawn.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toolkit.compute.arrays import Array, F32x1, F32x2, I8x2, I32x1, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import LANES, load, splat, sum_lanes
from toolkit.patches.neighbours import NEIGHBOURS, find_neighbours
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import BLOCK, DETAIL, WIDTH
from toolkit.patches.search import Index

REACH = 5  # blocks, each way, over which probes are pooled
_DOUBT = 3  # imaginary strange probes in each such pool, so that a few chance matches earn no trust
# Between these, trust goes from whole to none; for agreement, from none to whole.
_STRANGENESS, _DISTANCE, _AGREEMENT = (0.5, 0.58), (0.1, 0.17), (0.11, 0.25)
# At these strangenesses, the root mean square that a detail may reach, over its contrast.
_STRONGEST = (0.35, 0.6), (1.0, 0.15)


def probe(queries: I8x2, index: Index, pairs: Pairs, taught: Array) -> Array:
    """(4, queries): strangeness, log distance, agreement, and the neighbours' share of `taught` sources."""
    neighbours = find_neighbours(queries, index, pairs.keys)
    distances = neighbours.spreads / (np.einsum("ij,ij->i", queries, queries, dtype=np.float32) + 1)
    agreements = np.empty(len(queries), np.float32)
    _agree(neighbours.order, neighbours.rows, pairs.details, pairs.quantisation_scales, agreements)
    shares = np.zeros_like(agreements)
    if taught.any():
        shares[neighbours.order] = taught[pairs.sources[neighbours.rows]].mean(1)
    return np.array([neighbours.strangeness, np.log(distances), agreements, shares])


def judge(strangeness: Array, log_distance: Array, agreement: Array) -> tuple[Array, Array]:
    """From 0 to 1, given the means of pools: how familiar each one's print is, and how far it is trusted."""
    familiarity = np.interp(strangeness, _STRANGENESS, (1, 0))
    familiarity *= np.interp(np.exp(log_distance), _DISTANCE, (1, 0))
    return familiarity, familiarity * np.interp(agreement, _AGREEMENT, (0, 1))


def pool(shape: tuple[int, ...], probes: I32x2, statistics: Array) -> Array:
    """The means of the statistics around each block of a base of this shape."""
    rows, columns = (math.ceil(length / BLOCK) for length in shape)
    blocks = probes[:, 0] // BLOCK * columns + probes[:, 1] // BLOCK
    count, strangeness, *others = (
        _pooled(np.bincount(blocks, values, rows * columns).reshape(rows, columns))
        for values in (None, *statistics)
    )
    return np.array([(strangeness + _DOUBT) / (count + _DOUBT), *(others / count.clip(1))])


def restraint(details: F32x2, gains: F32x1, contrasts: F32x1, strangeness: F32x1) -> F32x1:
    """For each site, the further factor that keeps its detail as weak as its own strangeness demands."""
    allowed = contrasts * np.interp(strangeness, *_STRONGEST).astype(np.float32)
    strength = gains * np.sqrt(np.einsum("ij,ij->i", details, details)) / DETAIL
    return allowed / np.maximum(strength, allowed)


def _pooled(blocks: Array) -> Array:
    pooled = np.pad(blocks, REACH)
    for axis in 0, 1:
        pooled = sliding_window_view(pooled, 2 * REACH + 1, axis).sum(-1)
    return pooled


@kernel
def _agree(order: I32x1, rows: I32x2, details: I8x2, scales: F32x1, agreements: Out[F32x1]) -> None:
    """The share of the power of each query's neighbouring details that lies in their mean."""
    for n, query in enumerate(order):
        power = common = splat(0)
        for half in range(0, WIDTH, LANES):
            total = splat(0)
            for row in rows[n]:
                detail = load(details, row * WIDTH + half) * scales[row]
                total += detail
                power += detail * detail
            common += total * total
        agreements[query] = sum_lanes(common) / (NEIGHBOURS * sum_lanes(power) + 1e-12)
