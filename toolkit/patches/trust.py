"""Where a store may be believed.

Every query has nearest pairs, but those from other print teach that print's faults: a store of crisp
type would harden soft type. Three signs are read from a sample of the sites, and pooled over a
neighbourhood, since one query says little:

- *Strangeness.* In familiar print a query lies amid its neighbours; in strange print they all lie to
  one side. This is the squared distance to their centroid over the mean squared distance to them.
- *Distance*, that mean over the query's own square. In a sparse store, all queries are amid strangers.
- *Agreement* among the neighbours' details. It is low where they come from unlike sources.

A strange glyph amid familiar ones escapes that: a store that knows only 8s would close the gap in a 6.
So a site that is strange itself may be touched up, but not redrawn.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toolkit.compute.arrays import Array, F32x1, F32x2, I32x2
from toolkit.patches.candidates import AGREEMENT, DISTANCE, STRANGENESS
from toolkit.patches.primitives import BLOCK, DETAIL

REACH = 5  # blocks, each way, over which the signs are pooled
_PROBED = 8  # one site in so many
_DOUBT = 3  # imaginary strange probes in each pool, so that a few chance matches earn no trust
# Between these, trust goes from whole to none; for agreement, from none to whole.
_STRANGENESS, _DISTANCE, _AGREEMENT = (0.5, 0.58), (0.1, 0.17), (0.11, 0.25)
# At these strangenesses, the root mean square that a detail may reach, over its contrast.
_STRONGEST = (0.35, 0.6), (1.0, 0.15)


def probes(sites: I32x2) -> I32x2:
    """A sample that follows no row or column, and does not depend on where a band starts."""
    return sites[(sites[:, 0] * 3 + sites[:, 1]) % _PROBED == 0]


def judge(sites: I32x2, probed: I32x2, signs: F32x2) -> tuple[F32x1, F32x1]:
    """For each site, from 0 to 1: how familiar its print is, and how far its correction is trusted."""
    shape = sites[:, 0].max() // BLOCK + 1, sites[:, 1].max() // BLOCK + 1
    blocks = np.ravel_multi_index(tuple(probed.T // BLOCK), shape)
    count, strangeness, log_distance, agreement = (
        _pooled(np.bincount(blocks, sign, shape[0] * shape[1]).reshape(shape))
        for sign in (None, signs[:, STRANGENESS], np.log(signs[:, DISTANCE]), signs[:, AGREEMENT])
    )
    familiar = np.interp((strangeness + _DOUBT) / (count + _DOUBT), _STRANGENESS, (1, 0))
    familiar *= np.interp(np.exp(log_distance / count.clip(1)), _DISTANCE, (1, 0))
    trusted = familiar * np.interp(agreement / count.clip(1), _AGREEMENT, (0, 1))
    places = sites[:, 0] // BLOCK * shape[1] + sites[:, 1] // BLOCK
    return familiar.astype(np.float32).take(places), trusted.astype(np.float32).take(places)


def store_trust(concord: float) -> float:
    """Unlike books can share a typeface and differ in sharpness, which no sign tells apart."""
    return float(np.interp(concord, (0.2, 0.8), (0.35, 1)))


def restrained(details: F32x2, contrasts: F32x1, signs: F32x2) -> F32x2:
    """Each site's detail, scaled down if it is stronger than the site's own strangeness allows."""
    allowed = contrasts * np.interp(signs[:, STRANGENESS], *_STRONGEST).astype(np.float32)
    strength = np.sqrt(np.einsum("ij,ij->i", details, details)) / DETAIL
    return details * (allowed / np.maximum(strength, allowed))[:, None]


def _pooled(blocks: Array) -> Array:
    pooled = np.pad(blocks, REACH)
    for axis in 0, 1:
        pooled = sliding_window_view(pooled, 2 * REACH + 1, axis).sum(-1)
    return pooled
