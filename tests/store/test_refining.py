"""A store's refined network. A toy one stands in, which starts as bilinear interpolation."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from in_process import tk
from scipy import ndimage
from specimens import coarse, rmse, saved, text_page

from toolkit import Settings, TkError, banding, build_graph, hdf, learn, load_store, refining, save_store
from toolkit.embedding import CONSTANTS
from toolkit.image import base
from toolkit.network.model import Architecture, Model
from toolkit.patches import trust
from toolkit.patches.refinement import Refinement
from toolkit.store import grow, probing, rendered
from toolkit.store.tiles import Tiling
from toolkit.training.pages import TrainingPage
from toolkit.training.train import Schedule

TOY = Model.untrained(Architecture(3, 16, 1, has_encoder=False))
EMPTY = grow.new_store(Settings(blur=1.4), TOY)
TRUTH = text_page(99)
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module", autouse=True)
def _a_toys_schedule():
    """By steps alone, so that a busy machine changes nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(refining, "_RATE", 0.03)
        patch.setattr(refining, "Schedule", lambda *_, **__: Schedule(50, batch=2))
        yield


@pytest.fixture(scope="module")
def store():
    return build_graph(learn([text_page(0), text_page(1)], EMPTY, max_pairs=80_000))


@pytest.fixture
def db(tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    save_store(store, "s.h5")
    return Path("s.h5")


@pytest.fixture
def runs(monkeypatch):
    """The start, pages and schedule of each training, which then gives the start back."""
    seen = []
    monkeypatch.setattr(refining, "_trained", lambda *given: seen.append(given[:3]) or given[0])
    return seen


def enlarged(page, store):
    return np.concatenate([band.levels for band in banding.store_bands(page, store, CONSTANTS["net"])])


def general(page):
    return EMPTY.base.open(page)(0, 3 * len(page))


def test_the_refined_network_adds_to_the_pairs_and_they_to_it(store, monkeypatch):
    def error(store):
        return rmse(TRUTH, enlarged(coarse(TRUTH), store))

    assert error(store) < 0.95 * error(replace(store, refined=None))
    monkeypatch.setattr(trust, "_STRONGEST", ((0, 1), (99, 99)))  # bilinear lacks more than restraint allows
    alone = rmse(TRUTH, store.refined_base.open(coarse(TRUTH))(0, len(TRUTH)))
    assert error(store) < alone < 0.8 * rmse(TRUTH, general(coarse(TRUTH)))


def test_strange_print_gets_the_general_networks_result(store):
    noise = np.random.default_rng(0).integers(60, 200, (120, 160), np.uint8)
    page = np.hstack([coarse(TRUTH), noise])
    np.testing.assert_array_equal(enlarged(page, store)[:, 620:], general(page)[:, 620:])
    assert rmse(general(page)[:, 620:], store.refined_base.open(page)(0, 360)[:, 620:]) > 3


def test_a_store_of_unlike_sources_holds_its_network_back_too(store, monkeypatch):
    page = general(coarse(TRUTH))
    assert probing.examine(page, store, 40).refinement.max() > 0.9
    monkeypatch.setitem(vars(store), "homogeneity", 0.1)
    assert 0 < probing.examine(page, store, 40).refinement.max() < 0.4


def test_a_source_that_the_network_has_not_learnt_is_left_to_its_pairs(store):
    def negative(seed):
        return text_page(seed, paper=25, ink=235)

    grown = learn([negative(2)], store, max_pairs=130_000, minutes=0)
    assert grown.refined is store.refined and grown.tiles == store.tiles
    page = coarse(negative(3))
    by_pairs = enlarged(page, replace(grown, refined=None))
    assert rmse(by_pairs, enlarged(page, grown)) < 0.1 * rmse(by_pairs, general(page))


def test_cuts_change_nothing_with_a_refined_network(store, monkeypatch):
    page = coarse(np.vstack([TRUTH, np.full((300, 480), 235, np.uint8), TRUTH[:120]]))
    whole = enlarged(page, store)
    monkeypatch.setattr(base, "BAND_PIXELS", 200_000)
    monkeypatch.setattr(banding, "_SITES_AT_ONCE", 4000)
    monkeypatch.setattr(banding, "glance", lambda *_: None)
    np.testing.assert_allclose(enlarged(page, store), whole, atol=0.01)


def test_the_two_networks_are_mixed_without_seams_and_within_limits():
    rng = np.random.default_rng(0)
    plain = rng.choice((0, 100), (110, 75)).astype("f4")
    refined = plain + rng.uniform(-40, 40, plain.shape).astype("f4")
    weights = np.pad(rng.random((2, 5), "f4"), ((3, 2), (0, 0)))
    mixed = Refinement.of(plain, lambda top, bottom: refined[top:bottom], weights)
    smooth = ndimage.zoom(weights, 16, order=1, mode="nearest", grid_mode=True)[:110, :75]
    np.testing.assert_allclose(mixed.levels, plain + smooth * (refined - plain).clip(-26, 26), atol=0.01)
    sites = np.array([(50, 30), (60, 0)], np.int32)
    added = np.pad(mixed.levels - plain, 2, "edge")
    wanted = [added[y : y + 5, x : x + 5].ravel() for y, x in sites]
    np.testing.assert_array_equal(mixed.details(plain, sites)[:, :25], wanted)


def test_what_is_held_aside_is_not_learnt_and_a_long_file_leaves_few_tiles():
    page = np.vstack([text_page(0), np.full((900, 480), 235, np.uint8)])
    page[:, 0] = np.arange(len(page)) // 12  # numbers the rows
    tiling = Tiling(3, refining=True)
    sample = tiling.sampler("a", 0)
    learnt = [*sample([TrainingPage(page)] * 2), *(tile.page for tile in tiling.tiles if not tile.aside)]
    (aside,) = [tile.page.target for tile in tiling.tiles if tile.aside]
    assert aside.std() > 30 and not {*aside[:, 0]} & {n for part in learnt for n in part.target[:, 0]}
    for _ in range(20):
        sample([TrainingPage(page)])
    assert len(tiling.tiles) == 12


def test_growth_goes_on_from_what_was_learnt_and_nothing_new_touches_nothing(db, store, runs, caplog):
    saved(Path("new.png"), text_page(2, shape=(300, 300)))
    tk("build-db new.png --db s.h5 --max-pairs 85000")
    ((start, pages, _),) = runs
    np.testing.assert_equal(start.parameters, store.refined.parameters)
    new, old = ([page for page in pages if page.target.shape[1] == width] for width in (300, 480))
    assert (
        sum(page.target.size * page.weight for page in new) >= sum(p.target.size * p.weight for p in old) > 0
    )
    assert 20 < int(re.search(r"(\d+)% less error on your pages", caplog.messages[-1])[1]) < 80
    before = db.stat().st_ino
    tk("build-db new.png --db s.h5 --minutes 5")
    assert db.stat().st_ino == before and len(runs) == 1


def test_removing_a_source_starts_again_without_its_tiles(db, store, runs):
    tk(f"build-db --remove {store.sources[0].digest} --db s.h5")
    ((start, pages, _),) = runs
    np.testing.assert_equal(start.parameters, TOY.parameters)
    staying = [tile for tile in store.tiles if tile.digest == store.sources[1].digest]
    np.testing.assert_equal([page.target for page in pages], [t.page.target for t in staying if not t.aside])
    smaller = load_store(db)
    assert len(smaller.tiles) == len(staying)
    np.testing.assert_equal(smaller.refined_base.model.parameters, TOY.parameters)


def test_the_default_budget_follows_the_amount_of_print(runs, monkeypatch):
    monkeypatch.setattr(refining, "Schedule", Schedule)
    for copies, minutes in (1, None), (3, None), (1, 2), (1, 0):
        made = learn([np.tile(text_page(0), copies)], EMPTY, max_pairs=500, minutes=minutes)
    small, large, bought = (schedule for *_, schedule in runs)
    assert 2 * small.steps < large.steps and large.seconds < 60
    assert (bought.steps, bought.seconds) == (None, 120) and not made.tiles
    with pytest.raises(TkError, match="minutes"):
        learn([text_page(0)], EMPTY, minutes=float("nan"))


@pytest.mark.parametrize(("rows", "said"), [(360, "no measurable gain"), (100, "too little print")])
def test_no_gain_is_said_with_what_would_help(db, runs, caplog, rows, said):
    save_store(EMPTY, db)
    saved(Path("new.png"), text_page(2, shape=(rows, 480)))
    tk("build-db new.png --db s.h5 --max-pairs 30")
    assert re.search(f"{said}.*; add", caplog.messages[-1]) and load_store(db).refined is None


def test_tiles_and_the_refined_network_come_back_from_the_file(db, store):
    tiling, valid = Tiling(3, refining=True), np.tile(np.arange(480) < 300, (360, 1))
    tiling.sampler(store.sources[1].digest, 0)([TrainingPage(TRUTH, coarse(TRUTH), valid=valid)])
    store = replace(store, tiles=(*tiling.tiles, *store.tiles))
    save_store(store, db)

    def parts(store):
        return [(t.digest, t.aside, vars(t.page)) for t in store.tiles], store.refined.parameters

    np.testing.assert_equal(parts(load_store(db)), parts(store))
    contents = hdf.read(db)
    for name, values in ("tiles/table", contents.arrays["tiles/table"] + 2), ("tiles/pixels", TRUTH[0]):
        hdf.write(Path("bad.h5"), "store", contents.settings, contents.arrays | {name: values})
        with pytest.raises(TkError, match="damaged"):
            load_store("bad.h5")


def test_a_store_of_version_1_grows_and_can_be_renewed_but_not_at_a_loss(db, runs):
    shutil.copyfile(FIXTURES / "store-v1.h5", db)
    old = load_store(db)
    saved(Path("new.png"), text_page(2))
    tk("build-db new.png --db s.h5 --max-pairs 3000")
    grown = load_store(db)
    assert grown.pairs_by_source().tolist() == [1500, 1500] and grown.tiles and len(runs) == 1
    np.testing.assert_equal(grown.model.parameters, old.model.parameters)
    before = db.read_bytes()
    with pytest.raises(TkError, match=f"not renewed, since {old.sources[0].name} would be lost"):
        tk("build-db new.png --db s.h5 --renew")
    assert db.read_bytes() == before
    tk(f"build-db --remove {old.sources[0].digest} --db s.h5 --minutes 0")
    tk("build-db new.png --db s.h5 --renew --max-pairs 500 --minutes 0")
    renewed = load_store(db)
    assert renewed.settings == old.settings and renewed.sources == grown.sources[1:]
    np.testing.assert_equal(renewed.model.parameters, grow.new_store(old.settings).model.parameters)


def test_a_store_can_be_built_from_rendered_pages(db, monkeypatch):
    monkeypatch.setattr(rendered, "_SQUARES", 2)
    save_store(EMPTY, db)
    tk("build-db --rendered 1 --db s.h5 --max-pairs 1000")
    tk("build-db --rendered 2 --db s.h5 --max-pairs 1500")
    assert load_store(db).pairs_by_source().tolist() == [1000, 500] and not load_store(db).tiles
