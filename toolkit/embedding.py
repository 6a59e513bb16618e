"""The whole of `tk sr`: a base enlargement, and on top of it the detail that a store knows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2
from toolkit.compute.threads import parallel_ranges
from toolkit.image.bands import Band
from toolkit.image.base import band_limits
from toolkit.patches.belief import link_sites, propagate
from toolkit.patches.blend import blend
from toolkit.patches.candidates import AGREEMENT, NEAREST, NEIGHBOURS, SPREAD, find_candidates
from toolkit.patches.primitives import BLOCK, find_primitives
from toolkit.store.contents import Store

# Rows beyond a piece on which it depends: a block for beliefs, and one more for the sites' windows.
_HALO = 2 * BLOCK
_STRIP = 12 * BLOCK


@dataclass(frozen=True)
class Tuning:
    """The method's constants, chosen on pages that are never scored."""

    ridge: float  # added to a Gram matrix's diagonal, as a share of its mean
    sites_per_block: int  # at most; it bounds the time and memory that halftones and noise can take
    fidelity: float  # the weight of a candidate's misfit
    coupling: float  # the weight of neighbours' disagreement
    temperature: float  # at 0 the MAP candidate is taken; above, its near rivals are mixed in
    reserve: float  # see `blend`
    gain: float
    doubt: float  # the relative distance of the matches at which a correction is halved
    unanimity: float  # the agreement among the matches at which it is halved


TUNINGS = {
    "bilinear": Tuning(0.3, 48, 1, 1, 1, 0.2, 1, np.inf, 0),
    "net": Tuning(3, 24, 1, 1, 1, 0.5, 1, 0.1, 0.1),
}
_WELL_MATCHED = 0.05


def enlarged_bands(plane: Array, store: Store, tuning: Tuning, consistent: bool = True) -> Iterator[Band]:
    """A uint8 or uint16 page at the store's scale. Without `consistent`, this is Chang's method."""
    scale = store.settings.scale
    height, rows = len(plane) * scale, store.base.open(plane)
    for top, bottom in band_limits(height, plane.shape[1] * scale):
        first = max(0, top - _HALO)
        levels = rows(first, min(height, bottom + _HALO))
        counts = add_detail(levels, range(top - first, bottom - first), store, tuning, consistent)
        yield Band(top, levels[top - first : bottom - first], *counts)


def add_detail(base: F32x2, wanted: range, store: Store, tuning: Tuning, consistent: bool) -> tuple[int, int]:
    """Correct the `wanted` rows in place. Returns how many primitives they hold, and how many matched well."""
    primitives = find_primitives(base, store.settings.scale, store.projection, tuning.sites_per_block)
    sites, pairs = primitives.sites, store.pairs
    if not len(sites) or not len(pairs):
        return 0, 0
    angle = store.widest_angle if consistent else 90
    found = find_candidates(
        primitives, store.index, pairs.keys, pairs.details, pairs.steps, pairs.cells, angle, tuning.ridge
    )
    block_rows = sites[:, 0] // BLOCK

    def finish(start: int, stop: int) -> None:
        top, bottom = wanted.start + start, wanted.start + stop
        first, last = np.searchsorted(
            block_rows, np.array([top // BLOCK - 1, (bottom - 1) // BLOCK + 2], np.int32)
        )
        if first < last:
            near, details = slice(first, last), found.details[first : last + 2]
            costs = _costs(found.sizes[near], found.misfits[near], tuning)
            links = link_sites(sites[near], details, costs, primitives.contrasts[near], tuning.coupling)
            shares = _shares(propagate(costs, *links), tuning) * trust(found.matches[near], tuning)[:, None]
            blend(base[top:bottom], top, sites[near], details, shares, tuning.reserve)

    parallel_ranges(finish, len(wanted), _STRIP)
    own = (sites[:, 0] >= wanted.start) & (sites[:, 0] < wanted.stop)
    return int(own.sum()), int((own & (found.matches[:, NEAREST] < _WELL_MATCHED)).sum())


def _costs(sizes: F32x2, misfits: F32x2, tuning: Tuning) -> F32x2:
    """A group is as likely as it is large, and as it fits the query."""
    with np.errstate(divide="ignore"):
        return tuning.fidelity * misfits - np.log(sizes / NEIGHBOURS)


def _shares(beliefs: F32x2, tuning: Tuning) -> F32x2:
    odds = np.exp(-beliefs / max(tuning.temperature, 1e-6))
    return odds / np.add.reduce(list(odds.T))[:, None]


def trust(matches: F32x2, tuning: Tuning) -> F32x1:
    """How much of a correction to apply: little, unless the matches are both close and of one mind."""
    closeness = 1 / (1 + (matches[:, SPREAD] / tuning.doubt) ** 2)
    return (
        tuning.gain * closeness * matches[:, AGREEMENT] / (matches[:, AGREEMENT] + (tuning.unanimity + 1e-6))
    )
