"""The whole of `tk sr`: a base enlargement, and on top of it the detail that a store knows."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I32x2
from toolkit.compute.threads import parallel_ranges
from toolkit.image.bands import Band
from toolkit.image.base import band_limits
from toolkit.patches import trust
from toolkit.patches.belief import link_sites, propagate
from toolkit.patches.blend import blend
from toolkit.patches.candidates import STEPS_PER_LEVEL, Candidates, find_candidates
from toolkit.patches.primitives import BLOCK, Primitives, describe, find_sites
from toolkit.store.contents import Store

# Rows beyond a band on which it depends: a block for beliefs, those for trust, and one for patches.
_HALO = (trust.REACH + 2) * BLOCK
_STRIP = 12 * BLOCK
_SITES_A_BAND = 250_000  # at most, at about 350 bytes each


@dataclass(frozen=True)
class Tuning:
    """The method's constants, chosen on pages that are never scored."""

    ridge: float  # see `candidates`
    sites_per_block: int  # at most; it bounds the time and memory that halftones and noise can take
    coupling: float  # the weight of neighbours' disagreement, against a candidate's own cost
    reserve: float  # see `blend`
    gain: float  # above 1, it restores what averaging over overlaps takes away
    wary: bool  # correct only familiar print; a bilinear base is so poor that any store helps it


TUNINGS = {
    "bilinear": Tuning(0.2, 48, 0.1, 0.05, 1.08, wary=False),
    "net": Tuning(0.4, 40, 0.1, 0.1, 1.0, wary=True),
}


def enlarged_bands(plane: Array, store: Store, tuning: Tuning, consistent: bool = True) -> Iterator[Band]:
    """A uint8 or uint16 page at the store's scale. Without `consistent`, this is Chang's method."""
    scale = store.settings.scale
    height, rows = len(plane) * scale, store.base.open(plane)
    kept = np.empty((0, plane.shape[1] * scale), np.float32)  # base rows that two bands share, uncorrected
    for top, bottom in band_limits(height, kept.shape[1]):
        first, last = max(0, top - _HALO), min(height, bottom + _HALO)
        levels = rows(first + len(kept), last) if first + len(kept) < last else kept[:0]
        levels = np.concatenate([kept, levels]) if len(kept) else levels
        kept = levels[max(0, bottom - _HALO) - first :].copy()
        counts = add_detail(levels, range(top - first, bottom - first), store, tuning, consistent)
        yield Band(top, levels[top - first : bottom - first], *counts)


def add_detail(base: F32x2, wanted: range, store: Store, tuning: Tuning, consistent: bool) -> tuple[int, int]:
    """Correct the `wanted` rows in place. Returns their counts of primitives, and of familiar ones."""
    sites = find_sites(base, store.settings.scale, tuning.sites_per_block)
    own = (sites[:, 0] >= wanted.start) & (sites[:, 0] < wanted.stop)
    if not len(sites) or not len(store.pairs):
        return int(own.sum()), 0
    probes = describe(base, trust.probes(sites), store.projection)
    familiarity, trusted = trust.judge(
        sites, probes.sites, _candidates(probes, store, 90, tuning.ridge).signs
    )
    weights = tuning.gain * (
        trusted * trust.store_trust(store.concord) if tuning.wary else np.ones_like(trusted)
    )
    primitives, weights = describe(base, sites[weights > 0], store.projection), weights[weights > 0]
    step = -(-len(wanted) // max(1, -(-len(weights) // _SITES_A_BAND)) // BLOCK) * BLOCK
    for top in range(wanted.start, wanted.stop, step):
        rows = range(top, min(top + step, wanted.stop))
        near = _near(primitives.sites, rows)
        _correct(base, rows, primitives[near], weights[near], store, tuning, consistent)
    return int(own.sum()), int((own & (familiarity > 0.5)).sum())


def _correct(
    base: F32x2,
    rows: range,
    primitives: Primitives,
    weights: F32x1,
    store: Store,
    tuning: Tuning,
    consistent: bool,
) -> None:
    """The paper's method: candidates, the MAP choice among them, and blending."""
    found = _candidates(primitives, store, store.widest_angle if consistent else 90, tuning.ridge)

    def finish(start: int, stop: int) -> None:
        strip = rows[start:stop]
        near = _near(primitives.sites, strip)
        if near.start == near.stop:
            return
        sites, details = primitives.sites[near], found.details[near.start : near.stop + 2]
        with np.errstate(divide="ignore"):  # a candidate is as likely as its group is large and it fits
            costs = found.misfits[near] - np.log(found.sizes[near])
        beliefs = propagate(
            costs, *link_sites(sites, details, costs, primitives.contrasts[near], tuning.coupling)
        )
        chosen = details[np.arange(1, len(sites) + 1), beliefs.argmin(1)] * (
            weights[near, None] / STEPS_PER_LEVEL
        )
        if tuning.wary:
            chosen = trust.restrained(chosen, primitives.contrasts[near], found.signs[near])
        blend(base[strip.start : strip.stop], strip.start, sites, chosen, tuning.reserve)

    parallel_ranges(finish, len(rows), _STRIP)


def _candidates(primitives: Primitives, store: Store, widest_angle: float, ridge: float) -> Candidates:
    pairs = store.pairs
    return find_candidates(
        primitives, store.index, pairs.keys, pairs.details, pairs.steps, pairs.cells, widest_angle, ridge
    )


def _near(sites: I32x2, rows: range) -> slice:
    """The sites within a block of these rows, on which alone their detail depends."""
    limits = rows.start // BLOCK - 1, (rows.stop - 1) // BLOCK + 2
    return slice(*(bisect_left(sites, limit, key=lambda site: site[0] // BLOCK) for limit in limits))
