import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from page_samples import save, text_page
from PIL import Image
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from typer.testing import CliRunner

import toolkit
from toolkit.cli import app
from toolkit.errors import TkError, UsageError
from toolkit.measure.classical import CLASSICAL, thin_plate
from toolkit.measure.curves import ERRORS, curves_of, find_matches
from toolkit.measure.ocr import word_error, words
from toolkit.patches.pairs import Pairs
from toolkit.simulate.degrade import to_bytes
from toolkit.store import captures

PAGE = ndimage.gaussian_filter(text_page((180, 300), 32), 0.7)
OTHER = ndimage.gaussian_filter(text_page((180, 300), 27), 0.7)
BILINEAR = toolkit.Settings(base="bilinear", blur=1.4)
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="no Tesseract")


@pytest.fixture(autouse=True)
def _with_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("page.png"), PAGE)


def tk(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def compared(arguments):
    result = tk(f"compare {arguments} --json")
    assert result.exit_code == 0
    return json.loads(result.stdout, parse_constant=pytest.fail)


def errors(found):
    return {name: row["rmse"] for name, row in found["methods"].items()}


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("name", [name for name in CLASSICAL if name != "nearest"])
def test_interpolators_keep_a_ramp_in_place(name, scale):
    ramp = np.add.outer(np.arange(16) * 4, np.arange(16) * 12).astype(np.uint8)
    places = (np.arange(16 * scale) + 0.5) / scale - 0.5
    inner = np.s_[5 * scale : -5 * scale, 5 * scale : -5 * scale]
    assert abs(CLASSICAL[name](ramp, scale) - np.add.outer(places * 4, places * 12))[inner].max() < 1.1


def test_the_windowed_plate_is_the_plate_through_the_whole_page():
    coarse = PAGE[20:80:3, 40:100:3]
    plate = RBFInterpolator(np.argwhere(np.ones((20, 20))), coarse.ravel(), smoothing=0.01)
    exact = to_bytes(plate((np.argwhere(np.ones((60, 60))) + 0.5) / 3 - 0.5)).reshape(60, 60)
    assert abs(thin_plate(coarse, 3) - exact.astype(int))[12:-12, 12:-12].max() <= 1


def test_every_method_is_scored_alike_on_every_run():
    found = compared("page.png")
    assert list(found["methods"]) == [*CLASSICAL, "network", "base", "chang", "consistent"]
    assert errors(found) == errors(compared("page.png --threads 1"))
    assert errors(found)["consistent"] < errors(found)["spline"] < errors(found)["bilinear"]
    assert (found["scale"], found["methods"]["spline"]["ratio"]) == (3, 1)
    lines = tk("compare page.png").stdout.splitlines()
    assert lines[0].split() == ["method", "RMSE", "RMSEB", "PSNR", "SSIM", "ratio", "seconds"]
    assert lines[4].split()[:3] == ["cubic", "spline", f"{errors(found)['spline']:.2f}"]


def test_the_figures_are_those_of_blurring_and_enlarging_by_hand():
    coarse = to_bytes(ndimage.gaussian_filter(PAGE.astype(float), 1.4)[1::3, 1::3])
    by_hand = toolkit.score(PAGE, toolkit.super_resolve(coarse, 3)).rmse
    assert errors(compared("page.png --blur 1.4"))["consistent"] == pytest.approx(by_hand, rel=0.02)


def test_a_store_sets_the_conditions_and_is_judged_against_the_shipped_one():
    toolkit.save_store(toolkit.learn([OTHER], replace(BILINEAR, scale=2, blur=1), max_pairs=5000), "own.h5")
    found = compared("page.png --db own.h5")
    assert (found["scale"], found["blur"], found["pages"][0]["left_out"]) == (2, 1, False)
    assert errors(found)["consistent"] < errors(found)["base"]
    assert errors(found)["starter"] == errors(compared("page.png --scale 2 --blur 1"))["consistent"]
    assert "With own.h5, RMSE is" in tk("compare page.png --db own.h5 --scale 3").stdout


@pytest.mark.parametrize("learnt_as", ["file", "array", "pair"])
def test_a_page_is_judged_without_its_own_pairs(learnt_as):
    if learnt_as == "array":
        toolkit.save_store(toolkit.learn([PAGE], BILINEAR, max_pairs=5000), "own.h5")
    else:
        assert tk("build-db page.png --db own.h5 --base bilinear --max-pairs 5000").exit_code == 0
    if learnt_as == "pair":
        store = toolkit.load_store("own.h5")
        source = replace(store.sources[0], digest=f"{'0' * 64}+{store.sources[0].digest}")
        toolkit.save_store(replace(store, sources=(source,)), "own.h5")
    Path("page.png").rename("renamed.png")
    save(Path("other.png"), OTHER)
    own, other = compared("renamed.png other.png --db own.h5")["pages"]
    assert (own["left_out"], other["left_out"]) == (True, False)
    assert own["methods"]["consistent"]["rmse"] == own["methods"]["base"]["rmse"]
    assert other["methods"]["consistent"]["rmse"] < other["methods"]["base"]["rmse"]


@pytest.mark.parametrize("count", [1, 2])
def test_a_file_is_decoded_once(monkeypatch, count):
    Image.fromarray(PAGE).save(
        "book.tif", save_all=True, append_images=[Image.fromarray(OTHER)] * (count - 1)
    )
    readings, read_pages = [], captures.read_pages
    monkeypatch.setattr(
        captures, "read_pages", lambda path, **how: readings.append(path) or read_pages(path, **how)
    )
    assert len(compared("book.tif")["pages"]) == count and len(readings) == 1


def test_a_store_for_smaller_text_is_judged_on_reduced_pages():
    Image.fromarray(PAGE).save("fine.png", dpi=(600, 600))
    save(Path("half.png"), np.asarray(Image.fromarray(PAGE).resize((150, 90), Image.Resampling.LANCZOS)))
    assert tk("build-db fine.png --db own.h5 --base bilinear --for-dpi 100 --max-pairs 2000").exit_code == 0
    reduced = errors(compared("half.png"))["spline"]
    assert errors(compared("fine.png --db own.h5"))["spline"] == pytest.approx(reduced, rel=0.02)


def test_blank_tiny_and_many_pages_are_ordinary():
    Image.new("L", (40, 31), 255).save("odd.tif", save_all=True, append_images=[Image.new("L", (3, 3))])
    found = compared("odd.tif --blur 1")
    assert [page["page"] for page in found["pages"]] == [1, 2]
    assert found["methods"]["spline"]["psnr"] is found["methods"]["spline"]["ratio"] is None


def test_bad_files_are_named_and_the_rest_are_judged(caplog):
    Path("bad.png").write_text("not an image")
    Image.new("L", (1, 1)).save("dot.png")
    result = tk("compare . --json")
    assert (result.exit_code, len(json.loads(result.stdout)["pages"])) == (1, 1)
    assert "bad.png: it is not an image" in caplog.text
    assert "dot.png: a page of 1x1 is too small" in caplog.text


@pytest.mark.parametrize("options", ["--blur 0", "--blur nan", "--language deu"])
def test_senseless_options_are_refused(options):
    with pytest.raises(UsageError):
        tk(f"compare page.png {options}")


def test_word_error_ignores_order_punctuation_and_broken_lines():
    assert word_error([(words("one, two three four"), words("thr-\nee two one five"))]) == 25
    assert word_error([(words(""), words(""))]) == 0


@needs_tesseract
def test_ocr_goes_by_the_transcription_or_else_by_the_original():
    save(Path("page.png"), PAGE[:108])
    found = compared("page.png --ocr")
    assert found["original_word_error"] == 0
    assert found["methods"]["consistent"]["word_error"] < 50
    Path("page.gt.txt").write_text("quite unrelated utterances")
    assert compared("page.png --ocr")["methods"]["consistent"]["word_error"] == 100


@needs_tesseract
def test_an_unknown_language_is_one_line():
    with pytest.raises(TkError, match=r"tesseract failed: .*nonesuch"):
        tk("compare page.png --ocr --language nonesuch")


def test_ocr_without_tesseract_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TkError, match="needs the program tesseract"):
        tk("compare page.png --ocr")


def random_pairs(count, seed):
    keys, details = np.random.default_rng(seed).integers(-100, 100, (2, count, 32), np.int8)
    return Pairs.new(keys, details, np.full(count, 0.01, np.float32))


def test_matches_are_those_of_an_exhaustive_search():
    stored, tests = random_pairs(400, 0), random_pairs(50, 1)  # one leaf, so the search is exact
    keys, details = (
        ((1.0 * wanted[:, None] - held) ** 2).sum(2) / ((1.0 * wanted) ** 2).sum(1, keepdims=True)
        for wanted, held in ((tests.keys, stored.keys), (tests.details, stored.details))
    )
    for found, searched, other in zip(
        find_matches(stored, tests)[2:], (keys, details), (details, keys), strict=True
    ):
        assert found.match == pytest.approx(searched.min(1), rel=1e-3)
        best = np.take_along_axis(other, searched.argsort(1)[:, :15], 1).min(1)
        assert np.isclose(found.prediction, best).mean() > 0.9  # near ties may swap the last neighbour


def test_a_store_suffices_for_its_own_pairs_and_a_tenth_of_it_does_not():
    stored = random_pairs(400, 0)
    curves = curves_of([find_matches(stored, stored)])
    assert [(curve.share, curve.sufficiency[0]) for curve in curves] == [(0.1, 10)] * 2 + [(1, 100)] * 2
    assert curves[-1].predictability == [100] * len(ERRORS)
