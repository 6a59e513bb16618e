"""Each step of the first paper against an independent reference."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from scipy.linalg import subspace_angles
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from specimens import coarse, text_page

from toolkit import Settings, build_graph, learn
from toolkit.image.base import Bilinear
from toolkit.patches import cells
from toolkit.patches.belief import link_sites, propagate
from toolkit.patches.blend import blend
from toolkit.patches.candidates import UNITS_PER_LEVEL, Candidates, find_candidates
from toolkit.patches.groups import MOST, connected_groups
from toolkit.patches.neighbours import find_neighbours
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import Primitives, cut_details, describe, find_sites, make_projection
from toolkit.patches.search import build_index, nearest_rows

PROJECTION = make_projection(15, 32)


def primitives_of(seed, most=256):
    page = text_page(seed)
    base = Bilinear(3).open(coarse(page))(0, len(page))
    return page, base, describe(base, find_sites(base, 3, most), PROJECTION)


def test_sites_trace_a_discs_boundary_and_nothing_else():
    radius = np.hypot(*np.indices((90, 100)) - 45.3)
    base = ndimage.gaussian_filter(np.where(radius < 25, 30, 230).astype("f4"), 1.5)
    sites = find_sites(base, 3)
    assert abs(radius[*sites.T] - 25).max() < 1
    assert 2 * np.pi * 25 * 0.85 < len(sites) < 2 * np.pi * 25 * 1.5


def test_no_block_has_more_sites_than_allowed():
    sites = primitives_of(0, most=10)[2].sites
    assert np.unique(sites // 16, axis=0, return_counts=True)[1].max() == 10


def test_keys_and_details_are_normalised_by_the_patchs_contrast():
    page, base, found = primitives_of(0)
    found = found[(found.sites > 1).all(1) & (found.sites < np.array(base.shape) - 2).all(1)]
    details, scales = cut_details(page - base, found)
    for n in range(0, len(scales), 97):
        y, x = found.sites[n]
        around = np.pad(base, 7, "edge")[y : y + 15, x : x + 15]
        patch = around[4:11, 4:11]
        contrast = max(abs(patch - patch.mean()).mean(), 4)
        key = np.append((around - patch.mean()) / contrast, np.log(contrast / 24)) @ PROJECTION
        np.testing.assert_allclose(found.keys[n], key.clip(-127, 127), atol=0.51)
        missing = (page - base)[y - 2 : y + 3, x - 2 : x + 3].ravel()
        np.testing.assert_allclose(details[n, :25] * scales[n], missing / contrast, atol=scales[n] * 0.51)


@pytest.mark.parametrize("count", [1, 7, 15, 301])
def test_nearest_rows_are_exact_within_one_leaf(count):
    rng = np.random.default_rng(count)
    rows, queries = (rng.integers(-127, 128, (n, 32), np.int8) for n in (count, 37))
    index, order = build_index(rows)
    distances = cdist(queries, rows[order])
    found = np.take_along_axis(distances, nearest_rows(index, rows[order], queries, 15), 1)
    np.testing.assert_allclose(found[:, :count], np.sort(distances)[:, :15], rtol=3e-4)


def test_search_comes_close_to_exact_neighbours():
    rows, queries = (
        np.concatenate([primitives_of(n)[2].keys for n in range(3)]),
        primitives_of(9)[2].keys[::40].copy(),
    )
    index, order = build_index(rows)
    assert len(index.leaves) > 30 and sorted(order) == list(range(len(rows)))
    distances = cdist(queries, rows[order])
    found = np.take_along_axis(distances, nearest_rows(index, rows[order], queries, 15), 1)
    exact = np.sort(distances)[:, :15]
    assert (found <= exact[:, -1:]).mean() > 0.75
    assert found.mean() < 1.15 * exact.mean()


def clustered(rng, count):
    points = np.zeros((count, 32), np.int8)
    centres = rng.normal(0, 30, (count // 8, 25)).repeat(8, 0)
    points[:, :25] = (centres + rng.normal(0, 10, (count, 25))).clip(-127, 127)
    return points


def test_angles_match_scipy():
    points = clustered(np.random.default_rng(0), 160)
    members = np.arange(160, dtype=np.int32).reshape(20, 8)
    found = cells.leading_directions(points, members)
    leading = [np.linalg.svd(points[cell].T.astype(float))[0][:, :1] for cell in members]
    for i, j in itertools.combinations(range(20), 2):
        expected = np.degrees(subspace_angles(leading[i], leading[j]).max())
        assert cells.canonical_angles(found[i], found[j]) == pytest.approx(expected, abs=0.8)


def test_nn_descent_finds_the_cells_that_the_leaves_hide(monkeypatch):
    store = learn([text_page(0)], Settings(3, "bilinear", 1.4), max_pairs=6000)
    points = cells.requantised(store.pairs, cells.common_scale(store.pairs))
    members = np.argsort(cdist(points[::10], points), 1)[:, : cells.CELL_SIZE].astype(np.int32)
    exact = cells.leading_directions(points, members)

    def share_missed():
        found = build_graph(store).pairs.cells[::10]
        return (abs(found.astype(int) - exact).max(1) > 2).mean()

    by_leaves = share_missed()
    monkeypatch.setattr(cells, "DESCENT_ROWS", 1000)
    assert share_missed() < 0.7 * by_leaves


@pytest.mark.parametrize("angle", [None, 75, 60])
def test_candidates_match_a_direct_solve(angle):
    rng, ridge = np.random.default_rng(angle or 0), 0.3
    keys, queries = (rng.integers(-40, 41, (n, 32), np.int8) for n in (200, 30))
    details, scales = clustered(rng, 200), rng.uniform(0.005, 0.02, 200).astype("f4")
    directions = cells.leading_directions(details, np.arange(200, dtype=np.int32)[:, None])
    index, _ = build_index(keys)
    contrasts = rng.uniform(5, 60, 30).astype("f4")
    neighbours = find_neighbours(queries, index, keys)
    groups = connected_groups(neighbours, directions, angle)
    primitives, pairs = Primitives(None, queries, contrasts), Pairs.new(keys, details, scales)
    found = find_candidates(primitives, neighbours, groups, pairs, ridge)
    for n, nearest in enumerate(nearest_rows(index, keys, queries, 15)):
        joined = cells.canonical_angles(directions[nearest, None], directions[nearest]) <= (angle or 90)
        count, labels = connected_components(joined)
        rank = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        labels = np.minimum(rank[labels], MOST - 1)
        assert np.isfinite(found.costs[n]).sum() == min(count, MOST)
        offsets = keys[nearest].astype(float) - queries[n]
        spread = (offsets**2).sum(1).mean() + 1
        system = np.pad(offsets @ offsets.T + ridge * spread * np.eye(15), (0, 1), constant_values=1)
        system[-1, -1] = 0
        for group in range(labels.max() + 1):
            even = (labels == group) / (labels == group).sum()
            weights = np.linalg.solve(system, np.append(ridge * spread * even, 1))[:15]
            expected = weights @ (details[nearest] * scales[nearest, None]) * contrasts[n]
            np.testing.assert_allclose(found.details[n + 1, group] / UNITS_PER_LEVEL, expected, atol=0.02)
            cost = ((weights @ offsets) ** 2).sum() / spread - np.log((labels == group).sum())
            assert found.costs[n, group] == pytest.approx(cost, abs=2e-4)


@pytest.mark.parametrize("seed", range(10))
def test_belief_propagation_matches_brute_force_on_trees(seed):
    rng, count = np.random.default_rng(seed), 6
    links = np.array([rng.permutation([n, rng.integers(n)]) for n in range(1, count)], np.int32)
    costs, tables = rng.random((count, MOST), "f4"), 2 * rng.random((count - 1, MOST, MOST), "f4")
    costs[np.arange(MOST) > rng.integers(MOST, size=(count, 1))] = np.inf
    choices = np.array(list(itertools.product(range(MOST), repeat=count)))
    total = costs[range(count), choices].sum(1) + tables[
        range(count - 1), *choices[:, links].transpose(2, 0, 1)
    ].sum(1)
    best = [[total[choices[:, n] == a].min() for a in range(MOST)] for n in range(count)]
    np.testing.assert_allclose(propagate(costs, links, tables, rounds=count), best - total.min(), atol=1e-4)


def test_links_cost_the_ssd_where_details_overlap():
    rng = np.random.default_rng(0)
    sites = np.argwhere(rng.random((9, 9)) < 0.3).astype(np.int32, order="C")
    details = rng.integers(-999, 999, (len(sites) + 2, MOST, 32), np.int16)
    contrasts = rng.uniform(5, 50, len(sites)).astype("f4")
    candidates = Candidates(details, np.zeros((len(sites), MOST), "f4"))
    links, tables = link_sites(Primitives(sites, None, contrasts), candidates, 2.0)
    near = [
        [i, j] for i, j in itertools.combinations(range(len(sites)), 2) if abs(sites[i] - sites[j]).max() <= 2
    ]
    assert sorted(links.tolist()) == near
    placed = np.full((len(sites), MOST, 13, 13), np.nan)
    for n, (y, x) in enumerate(sites):
        placed[n, :, y : y + 5, x : x + 5] = details[n + 1, :, :25].reshape(-1, 5, 5) / UNITS_PER_LEVEL
    for (i, j), table in zip(links, tables, strict=True):
        ssd = np.nansum((placed[i, :, None] - placed[j]) ** 2, (2, 3))
        np.testing.assert_allclose(table, 2 * ssd / contrasts[i] / contrasts[j], rtol=1e-4)


def test_blended_detail_fades_out_instead_of_ending_in_a_seam():
    rows, sites = np.zeros((11, 20), "f4"), np.array([[5, x] for x in range(20)], np.int32)
    across = blend(rows, range(11), sites, np.full((20, 32), 20, "f4"), np.full(20, 0.5, "f4"), reserve=0.5)[
        :, 10
    ]
    assert not across[:3].any() and 0 < across[3] < across[4] < across[5] < 10
    np.testing.assert_array_equal(across, across[::-1])
