"""What the guard must let through. tests/test_promises.py has what it must stop."""

import numpy as np
import pytest
from drawn import BAD, Oracle, newspaper
from scipy import ndimage
from specimens import plainly, rmse, text_page

from toolkit.image import guard
from toolkit.image.resize import resize_pixels
from toolkit.simulate.degrade import through_jpeg, to_bytes


@pytest.mark.parametrize(("blur", "sharpening"), [(0.3, 0), (0.8, 1.5), (1.5, 1), (2.5, 0)])
def test_the_true_page_passes_though_its_photo_is_blurred_and_haloed(blur, sharpening):
    truth = ndimage.gaussian_filter(text_page(0, size=max(60, int(40 * blur)), paper=200, ink=10), 0.6)
    photo = ndimage.gaussian_filter(1.0 * truth, 3 * blur)[1::3, 1::3]
    photo += sharpening * (photo - ndimage.gaussian_filter(photo, 1.5))
    photo = through_jpeg(to_bytes(photo + np.random.default_rng(0).normal(0, 2, photo.shape)), 85)
    held = resize_pixels(photo, truth.shape, Oracle(truth)).pixels
    assert rmse(truth, held) < 0.15 * rmse(truth, plainly(photo, 3))  # 3% of a good method's error


def test_a_bilevel_page_keeps_the_smooth_edges_of_its_true_page():
    truth = text_page(0, size=60, paper=255, ink=0)
    page = truth.reshape(120, 3, 160, 3).mean((1, 3)) > 127
    held = resize_pixels(page, truth.shape, Oracle(truth)).pixels
    assert (held != (truth > 127)).sum() < 0.25 * (page.repeat(3, 0).repeat(3, 1) != (truth > 127)).sum()


@pytest.mark.parametrize("shape", [(450, 600), (211, 282), (100, 133), (300, 196)])
@pytest.mark.parametrize("bilevel", [False, True])
def test_strips_change_nothing(shape, bilevel, monkeypatch):
    page = newspaper(np.random.default_rng(0))
    page = page if bilevel else to_bytes(ndimage.gaussian_filter(255.0 * page, 0.7))
    whole = resize_pixels(page, shape, BAD["lightens"]).pixels
    monkeypatch.setattr(guard, "_STRIP_PIXELS", 1)
    monkeypatch.setattr(guard, "_STRIP_ROWS", 7)
    np.testing.assert_array_equal(resize_pixels(page, shape, BAD["lightens"]).pixels, whole)
