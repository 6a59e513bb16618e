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
_GOLDEN = 0.618034  # multiples of it fall into step with no spacing of lines


@dataclass(frozen=True)
class SiteTrust:
    sites: I32x2
    familiarity: F32x1  # of each site's print, from 0 to 1
    trust: F32x1  # the share of its correction that may be applied
    refinement: F32x2  # for each block, the weight of the refined network against the general one


def glance(base: F32x2, store: Store, sites_per_block: int) -> int | None:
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
    _, *weights = _judge(_probe(base, probes, store).reshape(-1, pools, _POOL).mean(2), store)
    return len(sites) * _GLANCED if np.maximum(*weights).mean() < _NEGLIGIBLE else None


def examine(base: F32x2, store: Store, sites_per_block: int) -> SiteTrust:
    sites = find_sites(base, store.settings.scale, sites_per_block)
    if not len(sites):
        none = np.empty(0, np.float32)
        return SiteTrust(sites, none, none, np.zeros((1, 1), np.float32))
    # This sample follows no row or column, and does not depend on where a band starts.
    probes = sites[(sites[:, 0] * 3 + sites[:, 1]) % _PROBED == 0]
    pooled = trust.pool(base.shape, probes, _probe(base, probes, store))
    familiarity, trusted, refinement = _judge(pooled, store)
    return SiteTrust(sites, at_sites(familiarity, sites), at_sites(trusted, sites), refinement)


def _probe(base: F32x2, sites: I32x2, store: Store) -> Array:
    return trust.probe(describe(base, sites, store.projection).keys, store.index, store.pairs, store.taught)


def _judge(pools: Array, store: Store) -> Array:
    """Each pool's familiarity, the trust in the pairs there, and the weight of the refined network."""
    strangeness, log_distance, agreement, taught = pools
    familiarity, trusted = trust.judge(strangeness, log_distance, agreement)
    refinement = taught * familiarity  # any laxer, and a store of crisp print hardens soft typescript
    share = _store_trust(store)
    return np.array([familiarity, trusted * share, refinement * share], "f4")


def _store_trust(store: Store) -> float:
    """Unlike books can share a typeface and differ in sharpness, which no probe tells apart."""
    return float(np.interp(store.homogeneity, (0.2, 0.8), (0.35, 1)))
