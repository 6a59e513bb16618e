"""Sufficiency and predictability: Figure 3 of Fan et al.

Sufficiency is how closely a store matches one half of a test pair. Predictability is how closely the best
of those matches then gives the other half.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I8x2, I32x2
from toolkit.patches.cells import common_scale, requantised
from toolkit.patches.neighbours import NEIGHBOURS
from toolkit.patches.pairs import Pairs
from toolkit.patches.search import build_index, nearest_rows

FEWEST_PAIRS = 10 * NEIGHBOURS  # so that a tenth of a store can supply the neighbours
ERRORS = np.logspace(-3, 1, 41)  # at which hit rates are given


@dataclass(frozen=True)
class Matches:
    """Each test pair's errors, as |p - p'|² / |p|²."""

    direction: str  # "low-to-high" searches by the base's patch, "high-to-low" by the missing detail
    share: float  # of the store's pairs that were searched
    match: F32x1
    prediction: F32x1


@dataclass(frozen=True)
class Curve:
    """Hit rates: the percentage of test pairs with an error below each of ERRORS."""

    direction: str
    share: float
    sufficiency: list[float]
    predictability: list[float]


def find_matches(stored: Pairs, tests: Pairs) -> list[Matches]:
    """In both directions, in a random tenth of the store and in all of it."""
    tenth = np.sort(np.random.default_rng(0).choice(len(stored), len(stored) // 10, replace=False))
    scale = common_scale(stored)
    found = []
    for share, pairs in (0.1, stored.take(tenth)), (1, stored):
        by_key = _neighbours(pairs.keys, tests.keys)
        by_detail = _neighbours(requantised(pairs, scale), requantised(tests, scale))
        found += [
            Matches(
                "low-to-high", share, _key_error(pairs, tests, by_key), _detail_error(pairs, tests, by_key)
            ),
            Matches(
                "high-to-low",
                share,
                _detail_error(pairs, tests, by_detail),
                _key_error(pairs, tests, by_detail),
            ),
        ]
    return found


def curves_of(batches: Sequence[Sequence[Matches]]) -> list[Curve]:
    """From the results of `find_matches`. As in the paper, only pairs that matched well go on to predict."""
    curves = []
    for alike in zip(*batches, strict=True):
        match, prediction = np.concatenate([(one.match, one.prediction) for one in alike], axis=1)
        rates = _hit_rates(match), _hit_rates(prediction[match <= np.median(match)])
        curves.append(Curve(alike[0].direction, alike[0].share, *rates))
    return curves


def _neighbours(rows: I8x2, queries: I8x2) -> I32x2:
    index, order = build_index(rows)
    return order[nearest_rows(index, rows.take(order, 0), queries, NEIGHBOURS)]


def _key_error(pairs: Pairs, tests: Pairs, near: I32x2) -> F32x1:
    return _least_error(tests.keys.astype(np.float32), pairs.keys[near])


def _detail_error(pairs: Pairs, tests: Pairs, near: I32x2) -> F32x1:
    return _least_error(tests.dequantised(), pairs.dequantised(near))


def _least_error(wanted: F32x2, offered: Array) -> F32x1:
    """`wanted` is (tests, width), and `offered` is (tests, neighbours, width)."""
    return ((offered - wanted[:, None]) ** 2).sum(2).min(1) / np.maximum((wanted**2).sum(1), 1e-12)


def _hit_rates(errors: F32x1) -> list[float]:
    return (100 * np.searchsorted(np.sort(errors), ERRORS) / len(errors)).round(2).tolist()
