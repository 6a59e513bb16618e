"""How well a store knows a page: in a few probes if it does not, and otherwise site by site."""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I32x2
from toolkit.patches import trust
from toolkit.patches.primitives import BLOCK, at_sites, describe, find_sites, sites_in_rows
from toolkit.store.contents import Store

_PROBED = 8  # one site in so many
_GLANCED = 8  # one row of blocks in so many
_POOLS, _POOL = 32, 24  # at a glance: the most pools, and the probes in each
_NEGLIGIBLE = 0.025  # a mean trust below that of one familiar pool; it is worth about 0.3% of the error
# Of its correction, what a store applies to familiar print on a page that is not of its kind. Stores
# without samples for `likeness` have the second, and so give the pages that they always gave.
_LEAST_SHARE, _LEAST_SHARE_UNSAMPLED = 0.2, 0.35
_UNMISTAKABLE = 0.41, 0.46  # so little strangeness shows a store's own print, even scanned in other tones
_AKIN = 0.6, 0.7  # on a page like its own, the strangeness at which the refined network's use fades
_GOLDEN = 0.618034  # multiples of it fall into step with no spacing of lines


@dataclass(frozen=True)
class SiteTrust:
    sites: I32x2
    familiarity: F32x1  # of each site's print, from 0 to 1
    trust: F32x1  # the share of its correction that may be applied
    refinement: F32x2  # for each block, the weight of the refined network against the general one


def glance(base: F32x2, store: Store, sites_per_block: int, likeness: float | None = None) -> int | None:
    """If a few probes show that the store knows none of the print, about how many sites there are."""
    tops = [top for n, top in enumerate(range(0, len(base), BLOCK)) if n * _GOLDEN % 1 < 1 / _GLANCED]
    strips = [range(top, min(top + BLOCK, len(base))) for top in tops]
    sites = np.concatenate(
        [sites_in_rows(base, rows, store.settings.scale, sites_per_block) for rows in strips]
    )
    pools = min(_POOLS, len(sites) // (_POOL * _PROBED))
    if not pools:
        return None
    probes = sites[np.linspace(0, len(sites) - 1, pools * _POOL).astype(int)]
    _, *weights = _judge(_probe(base, probes, store).reshape(-1, pools, _POOL).mean(2), store, likeness)
    return len(sites) * _GLANCED if np.maximum(*weights).mean() < _NEGLIGIBLE else None


def examine(base: F32x2, store: Store, sites_per_block: int, likeness: float | None = None) -> SiteTrust:
    sites = find_sites(base, store.settings.scale, sites_per_block)
    if not len(sites):
        none = np.empty(0, np.float32)
        return SiteTrust(sites, none, none, np.zeros((1, 1), np.float32))
    # This sample follows no row or column, and does not depend on where a band starts.
    probes = sites[(sites[:, 0] * 3 + sites[:, 1]) % _PROBED == 0]
    pooled = trust.pool(base.shape, probes, _probe(base, probes, store))
    familiarity, trusted, refinement = _judge(pooled, store, likeness)
    return SiteTrust(sites, at_sites(familiarity, sites), at_sites(trusted, sites), refinement)


def _probe(base: F32x2, sites: I32x2, store: Store) -> Array:
    return trust.probe(describe(base, sites, store.projection).keys, store.index, store.pairs, store.taught)


def _judge(pools: Array, store: Store, likeness: float | None) -> Array:
    """Each pool's familiarity, the trust in the pairs there, and the weight of the refined network."""
    strangeness, log_distance, agreement, taught = pools
    familiarity, trusted = trust.judge(strangeness, log_distance, agreement)
    if likeness is None:
        share, akin = np.interp(store.unity, (0, 1), (_LEAST_SHARE_UNSAMPLED, 1)), np.zeros_like(strangeness)
    else:
        kinship = np.maximum(likeness, store.unity * np.interp(strangeness, _UNMISTAKABLE, (1, 0)))
        share = np.interp(kinship, (0, 1), (_LEAST_SHARE, 1))
        akin = kinship * np.interp(strangeness, _AKIN, (1, 0))
    return np.array([familiarity, trusted * share, taught * np.maximum(familiarity * share, akin)], "f4")
