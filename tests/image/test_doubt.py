import runpy
from pathlib import Path

import numpy as np
import pytest
from drawn import Oracle
from PIL import ImageFont
from specimens import PHONE, SCANNER, coarse, lettered, plainly, rmse, text_page

from toolkit import nn_resize, super_resolve
from toolkit.image.doubt import assess, was_compressed
from toolkit.image.resize import resize_pixels
from toolkit.simulate.degrade import Degradation, through_jpeg


def perfectly(truth, capture):
    return resize_pixels(coarse(truth, 3, capture), truth.shape, Oracle(truth))


@pytest.mark.parametrize("enlarge", [super_resolve, nn_resize])
def test_no_tiny_digit_is_clearly_another(enlarge):
    digits = runpy.run_path(Path(__file__).parents[2] / "bench" / "digits.py")
    ratios = digits["nearness"](enlarge, ImageFont.load_default(10), 3, digits["HEIGHTS"] * 4, seed=0)
    assert sum(map(len, ratios.values())) > 1000
    assert min(found.min() for found in ratios.values()) >= 0.6


@pytest.mark.parametrize(
    ("size", "capture", "doubtful"),
    [(40, SCANNER, False), (40, PHONE, False), (20, PHONE, True), (50, Degradation(2, noise=1), True)],
)
def test_print_that_is_too_small_or_blurred_is_flagged(size, capture, doubtful):
    resized = perfectly(text_page(0, size), capture)
    assert resized.doubtful is doubtful
    if not doubtful:
        assert resized.text_height == pytest.approx(0.53 * size / 3, rel=0.1)


def test_a_page_with_no_text_is_not_in_doubt():
    resized = perfectly(np.full((90, 90), 230, np.uint8), PHONE)
    assert (resized.text_height, resized.doubtful) == (None, False)


@pytest.mark.parametrize("turn", [0, 1], ids=["upright", "sideways"])
def test_only_tiny_blurred_lines_are_softened(turn):
    figures = lettered(["5068 3956 8603 6589 " * 3] * 6, 17, (150, 480))
    truth = np.ascontiguousarray(np.rot90(np.vstack([figures, text_page(0, shape=(210, 480))]), turn))

    def softness(capture, part):
        images = truth, perfectly(truth, capture).pixels, plainly(coarse(truth, 3, capture), 3)
        true, result, plain = (np.rot90(image, -turn)[part] for image in images)
        return rmse(true, result) / rmse(true, plain)

    assert softness(PHONE, np.s_[:150]) > 0.4
    assert softness(PHONE, np.s_[150:]) < 0.1
    assert softness(SCANNER, np.s_[:150]) < 0.1


FIGURES, WORDS = "5068 3956 8603 6589 " * 4, "a shy dog by the quay kept jumping " * 3


def softened(text, size, capture):
    """The share of interpolation in the typical line."""
    page = lettered([text[n:] for n in range(12)], size, (300, 600))
    found = assess(coarse(page, 3, capture)).softness
    return 0 if found is None else np.median(found)


def test_figures_are_softened_from_a_larger_size_than_words_which_have_context():
    assert softened(FIGURES, 21, PHONE) > 0.25 > 0.05 > softened(WORDS, 21, PHONE)


def test_a_wider_blur_softens_larger_figures():
    assert softened(FIGURES, 25, Degradation(1.3, noise=3)) > 0.5 > 0.1 > softened(FIGURES, 25, PHONE)


def test_jpeg_makes_doubtful_what_a_slight_blur_alone_does_not():
    lossy, lossless = Degradation(0.42, jpeg=80), Degradation(0.42)
    assert softened(FIGURES, 19, lossy) > 0.5 > 0.1 > softened(FIGURES, 19, lossless)


@pytest.mark.parametrize("paper", [235, 255])
@pytest.mark.parametrize("quality", [0, 30, 60, 80])
def test_compression_is_found_on_the_grid_of_its_blocks(quality, paper):
    page = coarse(text_page(0, 24, paper=paper), 3, SCANNER)
    assert was_compressed((through_jpeg(page, quality) if quality else page)[3:, 5:]) is bool(quality)


@pytest.mark.parametrize("pitch", [8, 15, 16])
def test_evenly_spaced_lines_are_no_jpeg(pitch):
    lines = [coarse(lettered([WORDS[n:]], 20, (3 * pitch, 600)), 3, SCANNER, n) for n in range(8)]
    assert not was_compressed(np.vstack(lines))
