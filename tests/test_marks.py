"""No invented or erased marks, with the networks and stores that tk ships."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from specimens import BLURRED, PHONE, SCANNER, coarse, lettered, plainly, rmse, text_page

from toolkit import build_graph, learn, nn_resize, super_resolve
from toolkit.simulate.degrade import to_bytes
from toolkit.simulate.pictures import halftone

methods = pytest.mark.parametrize("enlarge", [super_resolve, nn_resize])
captures = pytest.mark.parametrize("capture", [BLURRED, SCANNER, PHONE], ids=["blurred", "scanner", "phone"])
CELL = 43  # no multiple of a scale, so that digits fall at every phase


def soft(page):
    return ndimage.gaussian_filter(page, 0.6)


def glyph(digit, size):
    return soft(lettered([str(digit)], size, (CELL, CELL)))


def table(digits, size):
    return np.block([[glyph(digit, size) for digit in row] for row in digits])


def read(page, size):
    """The digit that each cell is nearest to."""
    cells = page.reshape(-1, CELL, page.shape[1] // CELL, CELL).swapaxes(1, 2).astype(float)
    return np.argmin([((cells - glyph(digit, size)) ** 2).sum((2, 3)) for digit in range(10)], 0)


@methods
@captures
@pytest.mark.parametrize(("scale", "size"), [(2, 18), (3, 27), (4, 36)])
def test_a_table_keeps_every_digit(enlarge, capture, scale, size):
    """The digits are 6.5 input pixels high. Below 6, a phone's blur leaves some ambiguous."""
    digits = np.random.default_rng(size).integers(10, size=(12, 12))
    result = enlarge(coarse(table(digits, size), scale, capture), scale)
    np.testing.assert_array_equal(read(result, size), digits)


@pytest.fixture(scope="module")
def eights():
    return build_graph(learn([table(np.full((12, 12), 8), 26)], minutes=0))


@captures
def test_the_worst_refined_network_moves_a_six_only_a_little_towards_an_eight(eights, capture, monkeypatch):
    """It draws the page that it learnt, whatever it is shown."""
    page = table(np.full((12, 12), 8), 26).astype("f4")
    monkeypatch.setattr(type(eights), "refined_base", SimpleNamespace(open=lambda _: lambda a, b: page[a:b]))
    monkeypatch.setitem(vars(eights), "taught", np.array([True]))
    truth = table(np.where(np.random.default_rng(0).random((12, 12)) < 0.1, 6, 8), 26)
    small, towards = coarse(truth, 3, capture), page - truth
    change = 1.0 * super_resolve(small, store=eights) - super_resolve(small, store=eights, method="base")
    assert change.any() and np.vdot(change, towards) < 0.2 * np.vdot(towards, towards)


@captures
def test_a_store_grown_on_eights_turns_no_six_into_one(eights, capture):
    digits = np.where(np.random.default_rng(0).random((12, 12)) < 0.1, 6, 8)
    small = coarse(table(digits, 26), 3, capture)
    result = super_resolve(small, store=eights)
    assert (result != super_resolve(small, store=eights, method="base")).mean() > 0.02
    np.testing.assert_array_equal(read(result, 26), digits)


@methods
@captures
def test_faint_pencil_decimal_points_and_thin_rules_survive(enlarge, capture):
    page, marks = text_page(0).copy(), np.zeros((3, 360, 480), bool)
    page[200:] = 235
    marks[0, 220:223, 40:440] = True
    for n in range(12):
        marks[1, 260 + n : 264 + n, 40 + 31 * n : 44 + 31 * n] = True
    marks[2, 320, 40:440] = True
    for mark, level in zip(marks, (210, 25, 25), strict=True):
        page[mark] = level
    page = soft(page)
    small = coarse(page, 3, capture)
    result, plain = enlarge(small, 3), plainly(small, 3)
    for mark in marks:
        labels, count = ndimage.label(mark)
        true, kept, by_lanczos = (
            235 - ndimage.mean(x, labels, range(1, count + 1)) for x in (page, result, plain)
        )
        assert (kept > 0.4 * true).all() and (kept > 0.85 * by_lanczos).all()


@methods
@captures
def test_blank_paper_gains_no_specks(enlarge, capture):
    page = text_page(0).copy()
    page[120:] = 235
    small = coarse(page, 3, capture)
    assert abs(enlarge(small, 3)[150:] - 235.0).max() <= abs(small[50:] - 235.0).max() + 1


@methods
@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("noise", [0, 2])
def test_flat_tones_keep_their_level(enlarge, scale, noise):
    levels = np.array([0, 12, 60, 128, 200, 243, 255])
    page = to_bytes(levels.repeat(40) + np.random.default_rng(0).normal(0, noise, (60, 280)))
    means = enlarge(page, scale).reshape(60 * scale, 7, -1)[:, :, 10 * scale : -10 * scale].mean((0, 2))
    np.testing.assert_allclose(means, page.reshape(60, 7, -1).mean((0, 2)), atol=1.5 if noise else 0)


@pytest.mark.parametrize("period", [3.1, 4.3, 5.5])
def test_a_reduced_halftone_shows_less_moire_than_by_lanczos(period):
    tone = np.linspace(0.15, 0.85, 960, dtype=np.float32)[None].repeat(480, 0)
    page = to_bytes(plainly(255 - 235 * halftone(tone, 2 * period, np.pi / 4), 0.5, 4))
    truth = 255 - 235 * tone[::4, 2::4]
    assert rmse(truth, nn_resize(page, 0.5)) < 0.8 * rmse(truth, plainly(page, 0.5))


@methods
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_bilevel_print_stays_black_on_white_and_keeps_its_thinnest_marks(enlarge, scale):
    page = np.where(text_page(0, size=22, shape=(160, 240)) > 140, 255, 0).astype(np.uint8)
    page[100:] = 255
    page[110, 20:220] = page[130, 20:220:10] = 0
    result = enlarge(page, scale)
    darkest = result.reshape(160, scale, 240, scale).min((1, 3))
    assert darkest[ndimage.binary_erosion(page, np.ones((5, 5)))].mean() > 254.5
    assert (darkest[100:][page[100:] == 0] < 128).all()
    assert (result < 128).mean() == pytest.approx((page == 0).mean(), rel=0.2)


@methods
def test_a_dithered_picture_does_not_change_the_print_beside_it(enlarge):
    truth = text_page(0, shape=(384, 576))
    small = coarse(truth, 3, SCANNER)
    picture = np.asarray(Image.new("L", (192, 128), 120).convert("1").convert("L"))
    beside = enlarge(np.vstack([small, np.full((64, 192), 235, np.uint8), picture]), 3)[:384]
    assert rmse(truth, beside) < 1.05 * rmse(truth, enlarge(small, 3))
