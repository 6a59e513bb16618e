"""The method from end to end: what the graph wins, where a store is trusted, and banding."""

from dataclasses import replace

import numpy as np
import pytest
from specimens import coarse, rmse, text_page

from toolkit import Settings, banding, build_graph, learn, super_resolve
from toolkit.banding import store_bands
from toolkit.embedding import CONSTANTS, neighbour_embedding
from toolkit.image import base
from toolkit.patches import belief, trust
from toolkit.patches.primitives import find_sites
from toolkit.store import probing

TRUTH = text_page(99)
WARY = replace(CONSTANTS["bilinear"], wary=True)  # the trust rule, whatever the shipped network is


@pytest.fixture(scope="module")
def store():
    return build_graph(learn([text_page(0), text_page(1)], Settings(3, "bilinear", 1.4)))


def enlarged(page, store, constants):
    return np.concatenate([band.levels for band in store_bands(page, store, constants)])


def strange(shape):
    """Blotches of noise: edges everywhere, and no letter."""
    return np.random.default_rng(0).integers(60, 200, shape, np.uint8)


def interpolated(page):
    return base.Bilinear(3).open(page)(0, 3 * len(page))


@pytest.mark.parametrize(("ambiguous", "most"), [(0, 0.99), (0.25, 0.85)])
def test_the_graph_and_belief_propagation_beat_changs_method(store, monkeypatch, ambiguous, most):
    """The paper's Figure 2: where like patches lack unlike details, Chang's method averages them."""
    rng, details = np.random.default_rng(0), store.pairs.details.copy()
    others = rng.random(len(details)) < ambiguous
    details[others] = rng.permutation(details[others])
    store = build_graph(replace(store, pairs=replace(store.pairs, details=details)), rebuild=True)

    def error(**options):
        return rmse(TRUTH, super_resolve(coarse(TRUTH), store=store, **options))

    full, chang = error(), error(method="chang")
    monkeypatch.setitem(CONSTANTS, "bilinear", replace(CONSTANTS["bilinear"], coupling=0))
    assert full < most * chang and full < 0.99 * error()


def test_familiar_print_is_corrected_and_strange_print_beside_it_is_not(store):
    page = np.hstack([coarse(TRUTH), strange((120, 160))])
    result, plain = enlarged(page, store, WARY), interpolated(page)
    assert rmse(TRUTH[:, :380], result[:, :380]) < 0.7 * rmse(TRUTH[:, :380], plain[:, :380])
    np.testing.assert_array_equal(result[:, 600:], plain[:, 600:])
    assert rmse(plain[:, 600:], enlarged(page, store, CONSTANTS["bilinear"])[:, 600:]) > 3


def test_half_the_trust_gives_half_the_correction(store):
    page = interpolated(coarse(TRUTH))
    sites = find_sites(page, 3, 40)
    whole, half = (
        neighbour_embedding(
            page, range(len(page)), sites, np.full(len(sites), share, "f4"), store, CONSTANTS["bilinear"]
        )
        - page
        for share in (1, 0.5)
    )
    assert abs(whole).max() > 50
    np.testing.assert_allclose(half, whole / 2, atol=1e-3)


def test_a_strange_page_is_dismissed_in_a_few_probes(store, monkeypatch):
    probed, probe = [], trust.probe
    monkeypatch.setattr(trust, "probe", lambda keys, *rest: probed.append(len(keys)) or probe(keys, *rest))
    monkeypatch.setattr(banding, "examine", pytest.fail)
    page = strange((600, 600))
    (band,) = store_bands(page, store, WARY)
    np.testing.assert_array_equal(band.levels, interpolated(page))
    assert sum(probed) < 1000 and band.primitives > 300_000 and not band.well_matched


def test_a_familiar_paragraph_on_a_strange_page_is_not_dismissed(store):
    page = strange((600, 320))
    page[240:360] = np.tile(coarse(TRUTH), 2)
    assert probing.glance(interpolated(page), store, 40) is None


def test_sources_that_teach_unlike_things_are_trusted_less(store, monkeypatch):
    contrary = np.where(store.pairs.sources == 1, -1, 1).astype("f4") * store.pairs.quantisation_scales
    divided = replace(store, pairs=replace(store.pairs, quantisation_scales=contrary))
    assert store.homogeneity > 0.9 and divided.homogeneity < 0.1
    page = interpolated(coarse(TRUTH))
    assert probing.examine(page, store, 40).trust.max() == 1
    monkeypatch.setitem(vars(store), "homogeneity", divided.homogeneity)
    assert 0 < probing.examine(page, store, 40).trust.max() < 0.4


def test_a_strange_mark_amid_familiar_print_is_not_redrawn(store, monkeypatch):
    page = coarse(TRUTH).copy()
    page[56:64, 76:84] = strange((8, 8))
    mark = np.s_[171:189, 231:249]
    restrained = rmse(interpolated(page)[mark], enlarged(page, store, WARY)[mark])
    monkeypatch.setattr(trust, "_STRONGEST", ((0, 1), (99, 99)))
    assert restrained < 0.5 * rmse(interpolated(page)[mark], enlarged(page, store, WARY)[mark])


@pytest.mark.parametrize("constants", [WARY, CONSTANTS["bilinear"]], ids=["wary", "bold"])
@pytest.mark.parametrize(
    ("module", "limit", "value"), [(base, "BAND_PIXELS", 99_999), (banding, "_SITES_AT_ONCE", 2000)]
)
def test_cuts_change_nothing(store, monkeypatch, constants, module, limit, value):
    page = coarse(np.vstack([TRUTH, text_page(98, size=30, bold=1)]))
    (whole,) = store_bands(page, store, constants)
    monkeypatch.setattr(module, limit, value)
    monkeypatch.setattr(belief, "_STRIP", 32)
    monkeypatch.setattr(banding, "glance", lambda *_: None)  # it samples each band on its own
    bands = list(store_bands(page, store, constants))
    assert len(bands) > 4 and [band.top for band in bands[1:]] == [b.top + len(b.levels) for b in bands[:-1]]
    np.testing.assert_allclose(np.concatenate([band.levels for band in bands]), whole.levels, atol=0.01)
    assert np.sum([(b.primitives, b.well_matched) for b in bands], 0).tolist() == [
        whole.primitives,
        whole.well_matched,
    ]
