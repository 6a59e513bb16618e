"""Whether a page looks like a store's captures, and what follows from that."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from in_process import tk
from scipy import ndimage
from scipy.spatial.distance import mahalanobis
from specimens import SCANNER, coarse, rmse, saved, text_page

from toolkit import TkError, build_graph, hdf, learn, load_store, save_store, super_resolve
from toolkit.patches import trust
from toolkit.store import population, probing
from toolkit.store.grow import remove_sources
from toolkit.store.likeness import likeness

SHAPE = 960, 1440
TONES = {"paper": 170, "ink": 60}


@pytest.fixture(scope="module")
def store():
    return build_graph(learn([text_page(0, shape=SHAPE)], max_pairs=60_000, minutes=0))


def test_the_distance_is_mahalanobiss_over_its_usual_size(monkeypatch):
    monkeypatch.setattr(population, "_RIDGE", 0)
    rng = np.random.default_rng(0)
    *samples, point = rng.standard_normal((300, 5)) @ rng.standard_normal((5, 5))
    plain = mahalanobis(point, np.mean(samples, 0), np.linalg.inv(np.cov(np.transpose(samples))))
    assert population.Population.of(np.array(samples)).distance(point) == pytest.approx(
        plain / np.sqrt(5), rel=0.01
    )


def test_another_page_of_the_book_is_like_it_and_other_paper_is_not(store):
    assert likeness(store, coarse(text_page(1, shape=SHAPE), capture=SCANNER)) == 1
    assert likeness(store, coarse(text_page(1, shape=SHAPE, **TONES), capture=SCANNER)) == 0


def test_a_store_that_grows_by_another_book_still_knows_the_first(store, monkeypatch):
    grown = learn([text_page(2, shape=SHAPE, **TONES)], store, max_pairs=60_500, minutes=0)
    monkeypatch.setitem(vars(grown), "homogeneity", 0.1)
    books = {}, TONES, {"paper": 200, "ink": 42}  # the third lies between the two
    found = [likeness(grown, coarse(text_page(1, shape=SHAPE, **each), capture=SCANNER)) for each in books]
    assert found == [1, 1, 0]


def test_a_store_of_crisp_print_holds_back_on_a_soft_book_in_the_same_type(store, monkeypatch):
    monkeypatch.setattr(trust, "judge", lambda strangeness, *_: np.ones((2, *strangeness.shape)))
    page = coarse(ndimage.gaussian_filter(text_page(1, **TONES), 1.2), capture=SCANNER)

    def change(store):
        return rmse(*(super_resolve(page, store=store, method=each) for each in ("consistent", "base")))

    assert 0 < change(store) < 0.5 * change(replace(store, statistics={}))


@pytest.mark.parametrize(
    ("strangeness", "alike", "weight"),
    [(0.55, 1, 1), (0.75, 1, 0), (0.5, 0, 0.2), (0.6, 0, 0), (0.4, 0, 1), (0.5, None, 1), (0.6, None, 0)],
)
def test_likeness_decides_how_far_the_refined_network_is_used(store, strangeness, alike, weight):
    pool = np.array([[strangeness], [np.log(0.05)], [0.5], [1]])
    assert probing._judge(pool, store, alike)[2] == pytest.approx(weight)


def test_the_page_that_a_store_is_made_for_is_like_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(Path("sharp.png"), text_page(0, shape=SHAPE))
    saved(Path("coarse.png"), coarse(text_page(1, shape=SHAPE, **TONES), capture=SCANNER))
    tk("build-db sharp.png --db s.h5 --like coarse.png --max-pairs 500 --minutes 0")
    assert likeness(load_store("s.h5"), coarse(text_page(2, shape=SHAPE, **TONES), capture=SCANNER)) == 1


def test_samples_come_back_from_the_file_and_go_with_their_source(store, tmp_path):
    file, page = tmp_path / "s.h5", coarse(text_page(1))
    save_store(grown := learn([text_page(2)], store, max_pairs=60_500, minutes=0), file)
    np.testing.assert_equal(load_store(file).statistics, grown.statistics)
    np.testing.assert_equal(remove_sources(grown, {grown.sources[1].digest}).statistics, store.statistics)
    assert likeness(replace(grown, statistics=store.statistics), page) is None  # one source has none
    contents = hdf.read(file)
    narrower = {"statistics/values": contents.arrays["statistics/values"][:, 1:]}
    hdf.write(file, "store", contents.settings, contents.arrays | narrower)
    with pytest.raises(TkError, match="damaged"):
        load_store(file)
