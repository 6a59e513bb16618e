"""Growing a store, through the API and the commands."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from specimens import BLURRED, coarse, complaint, rmse, saved, text_page, tk

import toolkit
from toolkit import Settings, build_graph, learn, load_model, load_store, super_resolve
from toolkit.banding import store_bands
from toolkit.embedding import CONSTANTS
from toolkit.store.grow import even_shares, new_store, remove_sources
from toolkit.store.harvest import harvest
from toolkit.store.teaching import passes_over
from toolkit.training.pages import TrainingPage

PAPER = Settings(3, "bilinear", 1.4)
QUICK = "--base", "bilinear", "--blur", "1.4"
FIXTURES = Path(__file__).parents[1] / "fixtures"


def facts(path):
    return json.loads(tk("info", path, "--json", "--verify").stdout)


def error_with(store, truth=None, **options):
    truth = text_page(99) if truth is None else truth
    return rmse(truth, super_resolve(coarse(truth, store.settings.scale), store=store, **options))


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_papers_method_halves_bilinears_error(scale):
    store = build_graph(
        learn([text_page(0), text_page(1)], Settings(scale, "bilinear", BLURRED.blur * scale))
    )
    assert max(error_with(store), error_with(store, method="chang")) < 0.5 * error_with(store, method="base")


@pytest.mark.parametrize("seed", range(20))
def test_shares_are_even_and_exact(seed):
    rng = np.random.default_rng(seed)
    supplies, total = rng.integers(100, size=rng.integers(1, 9)), int(rng.integers(500))
    shares = even_shares(supplies, total)
    assert shares.sum() == min(total, supplies.sum()) and (shares <= supplies).all()
    assert (shares[shares < supplies] >= shares.max() - 1).all()


def test_max_pairs_is_exact_and_even():
    small = text_page(2, shape=(90, 120))
    store = learn([text_page(0), text_page(1), small], PAPER, max_pairs=60_001)
    first, second, third = store.pairs_by_source()
    assert len(store.pairs) == 60_001 and abs(first - second) <= 1 and 0 < third < first
    with pytest.raises(toolkit.TkError, match="no room"):
        learn([text_page(3)], store, max_pairs=20_000)
    fuller = learn([text_page(3)], store, max_pairs=20_000, shrink=True)
    assert fuller.pairs_by_source().tolist() == [5000] * 4
    assert len(learn([text_page(4)], fuller).pairs) > 60_000
    assert learn([text_page(3)], fuller, max_pairs=10) is fuller


def test_near_duplicates_do_not_swamp_a_store():
    word = text_page(0, shape=(120, 144))
    once, repeated = (len(learn([page], PAPER).pairs) for page in (word, np.tile(word, (5, 5))))
    assert repeated < 8 * once


def test_the_store_does_not_depend_on_the_thread_count():
    stores = []
    for count in 1, 3:
        toolkit.set_threads(count)
        stores.append(build_graph(learn([text_page(0)], max_pairs=20_000, minutes=0)))
    toolkit.set_threads(None)
    for name, column in stores[0].pairs.columns().items():
        np.testing.assert_array_equal(column, getattr(stores[1].pairs, name))


def test_new_pairs_serve_at_once_and_the_graph_catches_up():
    old = build_graph(learn([text_page(0, bold=2, size=60)], PAPER, max_pairs=20_000))
    grown = learn([text_page(1)], old, max_pairs=80_000)
    waiting = grown.pairs.waiting == 1
    assert waiting.sum() == 60_000 and error_with(grown) < 0.85 * error_with(old)
    assert set(map(bytes, grown.pairs.cells[waiting])) <= set(map(bytes, old.pairs.cells))
    updated = build_graph(grown)
    assert not updated.pairs.waiting.any() and build_graph(updated) is updated
    np.testing.assert_array_equal(updated.pairs.cells[~waiting], grown.pairs.cells[~waiting])
    assert error_with(updated) == pytest.approx(error_with(build_graph(grown, rebuild=True)), rel=0.01)


def test_the_index_stays_balanced_through_fifty_additions():
    store = learn([text_page(0)], PAPER, max_pairs=25_000)
    for n in range(1, 51):
        store = learn([text_page(n, size=22 + n % 10, shape=(120, 120), bold=n % 2)], store)
    sizes = np.diff(store.index.leaf_starts)
    assert len(store.pairs) > 250_000 and 350 < sizes.mean() < 750 and sizes.max() < 6 * sizes.mean()
    np.testing.assert_array_equal(store.index.leaf_of(store.pairs.keys), np.repeat(range(len(sizes)), sizes))


def test_removing_a_source_leaves_the_others_their_own_pairs():
    store = learn([text_page(0), text_page(1), text_page(2, shape=(90, 120))], PAPER, max_pairs=30_000)
    smaller = remove_sources(store, {store.sources[0].digest})
    assert smaller.sources == store.sources[1:]
    for number in 0, 1:
        before, after = store.pairs.keys[store.pairs.sources == number + 1], smaller.pairs.keys
        assert sorted(map(bytes, after[smaller.pairs.sources == number])) == sorted(map(bytes, before))


@pytest.mark.parametrize("finish", [build_graph, lambda store: store], ids=["graph", "no graph"])
def test_a_store_comes_back_from_its_file_as_it_was(tmp_path, finish):
    store = finish(learn([text_page(0)], PAPER, max_pairs=3000))
    toolkit.save_store(store, tmp_path / "s.h5")

    def parts(store):
        return vars(store) | {"pairs": store.pairs.columns(), "index": vars(store.index)}

    np.testing.assert_equal(parts(load_store(tmp_path / "s.h5")), parts(store))


def test_where_a_captured_pair_does_not_fit_nothing_is_learnt():
    target, valid = text_page(0), np.tile(np.arange(480) < 240, (360, 1))
    other = np.hstack([target[:, :250], text_page(1)[:, 250:]])
    first, second = (
        harvest(
            new_store(PAPER),
            [TrainingPage(sharp, coarse(target), valid=valid)],
            10**6,
            np.random.default_rng(0),
        )
        for sharp in (target, other)
    )
    assert len(first) > 1000
    np.testing.assert_array_equal(first.details, second.details)


def test_oblong_pixels_are_made_square():
    squat = np.ascontiguousarray(text_page(0, size=60)[::2])
    assert passes_over(squat, (300, 150), Settings(for_dpi=100))[0].target.shape == (360, 480)


def test_without_a_size_more_than_one_is_learnt():
    widths = {page.target.shape[1] for page in passes_over(text_page(0, size=80), None, Settings())}
    assert {480, 240} <= widths


@pytest.mark.parametrize("option", ["--like", "--for-dpi"])
def test_a_capture_six_times_as_fine_teaches_the_right_size(tmp_path, option):
    def halved(page):
        return np.asarray(Image.fromarray(page).reduce(2))

    fine = [text_page(n, size=80, shape=(720, 960)) for n in (0, 1)]
    scan, truth = saved(tmp_path / "fine.tif", fine[0], dpi=(600, 600)), halved(fine[1])
    like = saved(tmp_path / "coarse.png", coarse(truth))
    tk("build-db", scan, "--db", tmp_path / "right.h5", *QUICK, option, like if option == "--like" else 100)
    tk("build-db", scan, "--db", tmp_path / "wrong.h5", *QUICK, "--for-dpi", 200)
    right, wrong = (error_with(load_store(tmp_path / f"{name}.h5"), truth) for name in ("right", "wrong"))
    assert right < 0.75 * wrong
    remembered = facts(tmp_path / "right.h5")
    assert remembered["for_dpi"] == 100 or 6 < remembered["text_height"] < 8.5


def test_a_stores_life_on_the_command_line(tmp_path):
    scans, db = tmp_path / "scans", tmp_path / "book.h5"
    saved(scans / "one.png", text_page(0))
    tk("build-db", scans, "--db", db, *QUICK, "--scale", 2)
    assert "mean degree" in tk("build-graph", "--db", db).stdout
    before = db.stat()
    shutil.copy(scans / "one.png", scans / "copy.png")
    assert "nothing new" in tk("build-db", scans, "--db", db, "--max-pairs", 5).stderr
    tk("build-graph", "--db", db)
    assert "--scale contradicts" in complaint(tk("build-db", scans, "--db", db, "--scale", 3, status=2))
    assert "--for-dpi contradicts" in complaint(tk("build-db", scans, "--db", db, "--for-dpi", 99, status=2))
    assert (db.stat().st_ino, db.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)

    saved(scans / "two\x1b.png", text_page(1))
    (scans / "broken.png").write_bytes((scans / "one.png").read_bytes()[:300])
    assert "broken.png" in tk("build-db", scans, "--db", db, status=1).stderr
    grown = facts(db)
    one, two = grown["sources"]
    assert (grown["scale"], grown["waiting"], grown["pairs"]) == (
        2,
        two["pairs"],
        one["pairs"] + two["pairs"],
    )
    assert str(tmp_path).encode() not in db.read_bytes() and "\x1b" not in tk("info", db).stdout
    assert grown["bytes"] < 130 * grown["pairs"]
    with h5py.File(db) as file:
        np.testing.assert_array_equal(file["pairs/keys"], load_store(db).pairs.keys)

    assert "not a source" in complaint(tk("build-db", "--remove", "three.png", "--db", db, status=1))
    tk("build-db", "--remove", scans / "copy.png", "--db", db)
    assert facts(db)["sources"] == [two]
    tk("build-db", "--remove", two["digest"][:12], "--db", db)
    tk("build-graph", "--db", db)
    tk("sr", scans / "one.png", tmp_path / "out.png", "--db", db)
    assert facts(db)["pairs"] == 0 and Image.open(tmp_path / "out.png").size == (960, 720)


def test_useless_captures_are_named_and_skipped(tmp_path):
    useless = {
        "no text": saved(tmp_path / "blank.png", np.full((300, 300), 240, np.uint8), dpi=(300, 300)),
        "too blurred": saved(
            tmp_path / "blurred.png", ndimage.gaussian_filter(text_page(1, 60), 5), dpi=(300, 300)
        ),
        "too coarse": saved(tmp_path / "coarse.png", coarse(text_page(2)), dpi=(100, 100)),
    }
    db, good = tmp_path / "s.h5", saved(tmp_path / "good.png", text_page(0), dpi=(300, 300))
    assert "text" in tk("build-db", useless["no text"], "--db", db, status=1).stderr and not db.exists()
    said = tk("build-db", good, *useless.values(), "--db", db, *QUICK, "--for-dpi", 100).stderr
    assert all(f"{path}: skipped: {reason}" in said for reason, path in useless.items())
    assert [source["name"] for source in facts(db)["sources"]] == ["good.png"]


def test_a_captured_pair_teaches_a_store_and_a_model(tmp_path):
    sheet = text_page(0, shape=(720, 960))
    high = saved(tmp_path / "high.png", np.asarray(Image.fromarray(sheet).rotate(2, 3, fillcolor=235)))
    low = saved(tmp_path / "low.png", coarse(sheet))
    tk("build-db", "--pair", low, high, "--db", tmp_path / "s.h5", "--base", "bilinear")
    store = load_store(tmp_path / "s.h5")
    assert error_with(store) < 0.7 * error_with(store, method="base")
    tk("train-nn", "--pair", low, high, "--model", tmp_path / "m.h5", "--scale=3", "--layers=1", "--steps=90")
    truth = text_page(99)
    result = toolkit.nn_resize(coarse(truth), model=load_model(tmp_path / "m.h5"))
    assert rmse(truth, result) < 0.7 * error_with(store, method="base")
    other = saved(tmp_path / "other.png", text_page(5, shape=(720, 960)))
    assert "other.png" in tk("build-db", "--pair", low, other, "--db", tmp_path / "s.h5", status=1).stderr


def test_files_of_format_version_1_open_whole():
    """These fixtures are never regenerated."""
    store, model = load_store(FIXTURES / "store-v1.h5"), load_model(FIXTURES / "model-v1.h5")
    assert (len(store.pairs), len(store.sources), store.settings.scale) == (1500, 1, 2)
    assert store.pairs.cells.any(1).all() and store.model.weight_count == model.weight_count
    small, by_model = (np.asarray(Image.open(FIXTURES / f"{name}-v1.png")) for name in ("input", "output"))
    np.testing.assert_allclose(toolkit.nn_resize(small, model=model), by_model, atol=3)
    np.testing.assert_allclose(super_resolve(small, store=store, method="base"), by_model, atol=3)
    (unguarded,) = store_bands(small, store, CONSTANTS["bilinear"])  # so few pairs would earn no trust
    assert 1 < rmse(by_model, unguarded.levels) < 15
