"""Where a store may be believed.

Every query has nearest pairs, but those from other print teach that print's faults: a store of crisp
type would harden soft type. What tells the two cases apart is where a query lies. In familiar print it
is amid its neighbours; in strange print they all lie to one side of it. Its *strangeness* is the
squared distance to their centroid over the mean squared distance to them, which depends neither on
the size of the store nor on that of the text. One query says little, so a neighbourhood is pooled.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toolkit.compute.arrays import Array, F32x1, I32x2
from toolkit.patches.primitives import BLOCK

REACH = 5  # blocks, each way, over which strangeness is pooled
_RAMP = (0.5, 0.58)  # pooled strangeness at which trust is whole, and at which it is gone
_PROBED = 8  # one site in so many
_DOUBT = 3  # imaginary strange sites in each pool, so that a few chance matches earn no trust


def probes(sites: I32x2) -> I32x2:
    """A sample that follows no row or column, and does not depend on where a band starts."""
    return sites[(sites[:, 0] * 3 + sites[:, 1]) % _PROBED == 0]


def familiarity(sites: I32x2, probed: I32x2, strangeness: F32x1) -> F32x1:
    """From 0 to 1 for each site, given the strangeness of the probes."""
    shape = sites.max(0) // BLOCK + 1
    blocks = np.ravel_multi_index(tuple(probed.T // BLOCK), shape)
    total, count = (
        _pooled(np.bincount(blocks, each, shape.prod()).reshape(shape)) for each in (strangeness, None)
    )
    trust = np.interp((total + _DOUBT) / (count + _DOUBT), _RAMP, (1, 0)).astype(np.float32)
    return trust[*(sites.T // BLOCK)]


def _pooled(blocks: Array) -> Array:
    pooled = np.pad(blocks, REACH)
    for axis in 0, 1:
        pooled = sliding_window_view(pooled, 2 * REACH + 1, axis).sum(-1)
    return pooled
