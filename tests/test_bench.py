"""The benchmark's corpus and figures, on drawn pages."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from specimens import coarse, saved, text_page


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bench")
    return importlib.import_module


def test_missing_pages_are_fetched_once_and_pairs_are_aligned(bench, tmp_path):
    pytest.importorskip("cv2")
    corpus, accuracy, sheet = bench("corpus"), bench("accuracy"), text_page(0, shape=(840, 900))
    saved(tmp_path / "host/a/b/1/flat scan.png", np.roll(sheet, (7, 11), (0, 1)))
    saved(tmp_path / "host/a/b/1/photo.png", coarse(sheet))
    origins = {"s.png": "flat scan", "real/pairs/p-x3.png": "photo", "real/pairs/p-x3.truth.png": "flat scan"}
    rows = [f"{file}\ta/b\t1\t{path}.png" for file, path in origins.items()]
    (tmp_path / "list").write_text("\n".join(["file\trepository\tcommit\tpath", *rows]))
    corpus.complete(tmp_path / "out", tmp_path / "list", (tmp_path / "host").as_uri())
    corpus.complete(tmp_path / "out", tmp_path / "list", (tmp_path / "nowhere").as_uri())
    assert (tmp_path / "out/s.png").read_bytes() == (tmp_path / "host/a/b/1/flat scan.png").read_bytes()
    ((truth, photo),) = accuracy.real_pairs(tmp_path / "out", "*-x3.png")
    assert truth.shape == (720, 720) and accuracy.unfitted(np.asarray(photo), coarse(truth)) < 5


def test_the_fitted_error_forgives_tone_alone(bench):
    fitted, truth = bench("accuracy").fitted, text_page(0)
    noise = np.random.default_rng(0).normal(0, 2, truth.shape)
    assert fitted(truth, truth / 2 + 40 + noise) == pytest.approx(4, rel=0.03)
