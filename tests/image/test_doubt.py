import runpy
from pathlib import Path

import numpy as np
import pytest
from drawn import Oracle
from PIL import ImageFont
from specimens import PHONE, SCANNER, coarse, lettered, plainly, rmse, text_page

from toolkit import nn_resize, super_resolve
from toolkit.image.resize import resize_pixels
from toolkit.simulate.degrade import Degradation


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
