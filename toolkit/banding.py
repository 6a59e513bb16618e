"""`tk sr` on a page of any size: the base and the store's detail, a band at a time."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.embedding import CONSTANTS, Constants, neighbour_embedding
from toolkit.image.bands import Band
from toolkit.image.base import Rows, band_limits, base_bands
from toolkit.patches import trust
from toolkit.patches.primitives import BLOCK, at_sites, sites_near
from toolkit.patches.refinement import Refinement
from toolkit.store.contents import Store
from toolkit.store.likeness import likeness
from toolkit.store.probing import examine, glance

# Rows beyond a band on which it depends: a block for beliefs, those for trust, and one for patches.
_HALO = (trust.REACH + 2) * BLOCK
_SITES_AT_ONCE = 250_000  # at about 500 bytes each


def store_enlarger(store: Store, *, consistent: bool = True) -> Callable[[Array], Iterator[Band]]:
    """From a uint8 or uint16 page to its bands at the store's scale. Not `consistent` is Chang's method."""
    if not len(store.pairs):
        return partial(base_bands, base=store.base)
    if consistent and store.widest_angle is None:
        logging.getLogger("toolkit").warning(
            "the store has no graph yet, so a simpler method is used; run tk build-graph on it"
        )
    constants = replace(CONSTANTS[store.settings.base], consistent=consistent)
    return partial(store_bands, store=store, constants=constants)


def store_bands(plane: Array, store: Store, constants: Constants) -> Iterator[Band]:
    height, width = (side * store.settings.scale for side in plane.shape)
    base_rows = store.base.open(plane)
    alike = likeness(store, plane)
    opened = cache(lambda: store.refined_base.open(plane))  # only if some of the print is familiar

    def refined_rows(offset: int, top: int, bottom: int) -> F32x2:
        return opened()(offset + top, offset + bottom)

    shared = np.empty((0, width), np.float32)  # base rows that the last band needed too
    for top, bottom in band_limits(height, width):
        first, last = max(0, top - _HALO), min(height, bottom + _HALO)
        base = base_rows(first + len(shared), last) if first + len(shared) < last else shared[:0]
        base = np.concatenate([shared, base]) if len(shared) else base
        shared = base[max(0, bottom - _HALO) - first :].copy()
        wanted = range(top - first, bottom - first)
        for band in _corrected(base, partial(refined_rows, first), wanted, store, constants, alike):
            yield replace(band, top=band.top + first)


def _corrected(
    base: F32x2, refined: Rows, wanted: range, store: Store, constants: Constants, alike: float | None
) -> Iterator[Band]:
    """The `wanted` rows, in as many parts as the number of their sites demands."""
    if constants.wary and (count := glance(base, store, constants.sites_per_block, alike)):
        yield Band(wanted.start, base[wanted.start : wanted.stop], count)
        return
    known = examine(base, store, constants.sites_per_block, alike)
    trusted = known.trust if constants.wary else np.ones_like(known.trust)
    refinement = Refinement.of(base, refined, known.refinement) if known.refinement.any() else None
    changed = trusted + at_sites(known.refinement, known.sites) > 0
    sites, trusted = known.sites[changed], trusted[changed]
    parts = max(1, math.ceil(len(sites) / _SITES_AT_ONCE))
    step = math.ceil(len(wanted) / parts / BLOCK) * BLOCK
    for start in range(0, len(wanted), step):
        rows = wanted[start : start + step]
        near = sites_near(sites, rows)
        levels = (refinement.levels if refinement else base)[rows.start : rows.stop]
        if len(sites[near]):
            levels = neighbour_embedding(base, rows, sites[near], trusted[near], store, constants, refinement)
        familiarity = known.familiarity[sites_near(known.sites, rows, margin=0)]
        yield Band(rows.start, levels, len(familiarity), int((familiarity > 0.5).sum()))
