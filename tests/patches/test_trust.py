"""The trust rule, against plain references."""

import numpy as np
import pytest
from specimens import text_page

from toolkit import learn
from toolkit.patches import trust
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import at_sites
from toolkit.patches.search import build_index
from toolkit.store import probing

FAMILIAR = {"strangeness": 0.3, "log_distance": np.log(0.05), "agreement": 0.5}


def test_the_statistics_are_as_defined():
    rng = np.random.default_rng(0)
    keys, details, queries = (rng.integers(-60, 60, (n, 32), np.int8) for n in (15, 15, 20))
    pairs = Pairs.new(
        keys, details, rng.uniform(0.01, 0.1, 15).astype("f4")
    )  # all are every query's neighbours
    offsets, exact = keys - queries[:, None].astype(float), details * pairs.quantisation_scales[:, None]
    spread = (offsets**2).sum(2).mean(1)
    pairs.sources[:3] = 1
    found = trust.probe(queries, build_index(keys)[0], pairs, np.array([False, True]))
    strangeness, log_distance, agreement, taught = found
    np.testing.assert_allclose(taught, 0.2)
    np.testing.assert_allclose(strangeness, (offsets.mean(1) ** 2).sum(1) / spread, rtol=1e-3)
    np.testing.assert_allclose(np.exp(log_distance), spread / (queries.astype(float) ** 2).sum(1), rtol=1e-3)
    np.testing.assert_allclose(agreement, (exact.mean(0) ** 2).sum() / (exact**2).mean(0).sum(), rtol=1e-3)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({}, (1, 1)),
        ({"strangeness": 0.7}, (0, 0)),
        ({"log_distance": -1}, (0, 0)),
        ({"agreement": 0.07}, (1, 0)),
    ],
)
def test_any_one_statistic_withdraws_trust(fault, expected):
    assert trust.judge(**FAMILIAR | fault) == expected


@pytest.mark.parametrize(("count", "expected"), [(0, 0), (2, 0), (30, 1)])
def test_a_few_chance_matches_earn_no_trust_and_many_earn_it_only_nearby(count, expected):
    sites = np.array([(8, 8), (8, 90), (8, 100)], np.int32)
    statistics = np.array([*FAMILIAR.values()])[:, None].repeat(count, 1)
    _, blocks = trust.judge(*trust.pool((16, 110), sites[:1].repeat(count, 0), statistics))
    assert at_sites(blocks, sites).tolist() == [expected, expected, 0]


def test_restraint_caps_a_detail_by_its_strangeness_and_never_strengthens_one():
    details = np.pad(np.full((3, 25), 20, "f4"), ((0, 0), (0, 7)))
    gains, contrasts, strangeness = np.array([(1, 1, 0.1), (40, 40, 40), (0.2, 0.9, 0.9)], "f4")
    assert trust.restraint(details, gains, contrasts, strangeness) == pytest.approx([1, 0.3, 1])


def test_a_refined_network_is_used_only_where_the_pairs_find_the_print_familiar():
    store = learn([text_page(0)], max_pairs=2000, minutes=0)
    # Two near, agreeing pools: one lies amid its neighbours, and the other to one side of them.
    pools = np.array([[0.4, 0.65], [np.log(0.05)] * 2, [0.5, 0.5], [1, 1]])
    np.testing.assert_array_equal(probing._judge(pools, store, None)[2], [1, 0])
