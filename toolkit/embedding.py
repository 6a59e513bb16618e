"""The method of Fan et al.: neighbour embedding under a local consistency constraint."""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, I32x2
from toolkit.patches.belief import most_probable
from toolkit.patches.blend import blend
from toolkit.patches.candidates import find_candidates
from toolkit.patches.groups import connected_groups
from toolkit.patches.neighbours import find_neighbours
from toolkit.patches.primitives import at_sites, describe
from toolkit.patches.refinement import Refinement
from toolkit.patches.trust import restraint
from toolkit.store.contents import Store


@dataclass(frozen=True)
class Constants:
    """Chosen on pages that are never scored."""

    ridge: float  # see `candidates`
    sites_per_block: int  # at most; it bounds the time and memory that halftones and noise can take
    coupling: float  # the weight of neighbours' disagreement, against a candidate's own cost
    reserve: float  # see `blend`
    gain: float  # above 1, it restores what averaging over overlaps takes away
    wary: bool  # correct only familiar print; a bilinear base is so poor that any store helps it
    consistent: bool = True  # use the graph; without it, this is Chang's method


CONSTANTS = {  # by the store's base
    "bilinear": Constants(ridge=0.2, sites_per_block=48, coupling=0.1, reserve=0.05, gain=1.08, wary=False),
    "net": Constants(ridge=0.4, sites_per_block=40, coupling=0.1, reserve=0.1, gain=1.0, wary=True),
}
# What the refined network and the pairs each give up to the other. They keep more than one whole between
# them, because both are cautious, and err in different ways.
_NETWORK_YIELDS, _PAIRS_YIELD = 0.2, 0.7
_LEEWAY = 0.1  # strangeness forgiven to a refined network; at 0.3, one that knew only 8s closed some 6s


def neighbour_embedding(
    base: F32x2, rows: range, sites: I32x2, trust: F32x1, store: Store, constants: Constants,
    refinement: Refinement | None = None,
) -> F32x2:  # fmt: skip
    """These rows of the base, plus the detail that the store predicts at each site, as far as trusted."""
    widest_angle = store.widest_angle if constants.consistent else None
    primitives = describe(base, sites, store.projection)
    neighbours = find_neighbours(primitives.keys, store.index, store.pairs.keys)
    groups = connected_groups(neighbours, store.pairs.cells, widest_angle)
    candidates = find_candidates(primitives, neighbours, groups, store.pairs, constants.ridge)
    details = most_probable(primitives, candidates, constants.coupling)
    gains = trust * constants.gain
    if refinement:
        # Both tell what the general network lacks, so the pairs add only what the refined one has left.
        added, weights = refinement.details(base, sites), at_sites(refinement.weights, sites)
        details *= (gains * (1 - _PAIRS_YIELD * weights))[:, None]
        details += added * (1 - _NETWORK_YIELDS * trust)[:, None]
        gains, strangeness = np.ones_like(gains), neighbours.strangeness - _LEEWAY * weights
        details *= restraint(details, gains, primitives.contrasts, strangeness)[:, None]
        return blend(refinement.levels, rows, sites, details - added, gains, constants.reserve)
    if constants.wary:
        gains *= restraint(details, gains, primitives.contrasts, neighbours.strangeness)
    return blend(base, rows, sites, details, gains, constants.reserve)
