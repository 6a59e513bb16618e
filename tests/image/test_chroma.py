import io

import numpy as np
import pytest
from drawn import Oracle
from page_samples import coloured, text_page
from PIL import Image
from plain_tk import Lanczos
from scipy import ndimage
from specimens import plainly

from toolkit.image import guard
from toolkit.image.chroma import NOISE_VARIANCE, diagnose
from toolkit.image.luminance import Kind, luminance
from toolkit.image.resize import resize_pixels

SHARP = text_page((360, 540), 42)
RED, WHITE = (200, 20, 20), (255, 255, 255)


def reduced(pixels):
    return np.asarray(Image.fromarray(pixels).reduce(3))


def through_jpeg(pixels, subsampling="4:2:0"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80, subsampling=subsampling)
    return np.asarray(Image.open(file))


def on_a_screen(order=(0, 1, 2)):
    """Each channel sees the text through its own third of the pixel."""
    blurred = ndimage.uniform_filter(SHARP, 3)
    return np.dstack([blurred[1::3, third::3] for third in order])


def chroma(pixels):
    return pixels - luminance(pixels, np.uint8)[..., None].astype(float)


@pytest.mark.parametrize(("ink", "paper"), [(RED, WHITE), (RED, (246, 240, 224)), ((20, 40, 180), WHITE)])
def test_subsampled_ink_is_even_and_its_paper_clean(ink, paper):
    truth = coloured(SHARP, ink, paper)
    page = through_jpeg(reduced(truth))
    result = resize_pixels(page, SHARP.shape, Oracle(luminance(truth, np.uint8))).pixels
    inked, beside = result[SHARP == 0], (SHARP == 255) & ndimage.binary_dilation(SHARP == 0, iterations=4)
    np.testing.assert_allclose(np.median(inked, axis=0), ink, atol=20)
    assert inked.std(axis=0).max() < 15
    haze, plain_haze = (
        abs(chroma(x) - chroma(truth))[beside].mean() for x in (result, plainly_in_colour(page))
    )
    assert haze < plain_haze / 3


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)], ids=["RGB", "BGR"])
def test_subpixel_text_is_neutral_and_real_colour_beside_it_stays(order):
    page = np.vstack([on_a_screen(order), reduced(coloured(SHARP[:150], RED, WHITE))])
    page[150:, 100:140] = (0, 120, 255)
    result, plain = resize_pixels(page, (510, 540), Lanczos()).pixels, plainly_in_colour(page)
    assert np.ptp(plain[:330][SHARP[:330] < 255], axis=1).mean() > 30
    assert np.ptp(result[:330][SHARP[:330] < 255], axis=1).mean() < 4
    assert abs(chroma(result) - chroma(plain))[390:].mean() < 2


def plainly_in_colour(page):
    return np.dstack([plainly(channel, 3) for channel in page.transpose(2, 0, 1)])


def test_a_pale_highlight_on_a_subsampled_page_keeps_its_colour_and_its_edge():
    truth = np.vstack([coloured(SHARP[:180], RED, WHITE), coloured(SHARP[180:], (0, 0, 0), WHITE)])
    truth[240:300, 120:420] = truth[240:300, 120:420] * (1, 1, 0.75)
    page = through_jpeg(reduced(truth))
    results = (
        resize_pixels(page, SHARP.shape, Oracle(luminance(truth, np.uint8))).pixels,
        plainly_in_colour(page),
    )
    ours, plain = (abs(chroma(result) - chroma(truth))[210:].mean() for result in results)
    assert ours <= plain


def test_a_red_line_beside_a_blue_area_stays_red():
    truth = coloured(SHARP, RED, WHITE)
    truth[150:] = WHITE
    truth[210:270], truth[273:282] = (10, 120, 170), (220, 60, 10)
    page = through_jpeg(reduced(truth))
    results = resize_pixels(page, SHARP.shape, Lanczos()).pixels, plainly_in_colour(page)
    ours, plain = (chroma(result)[273:282, :, 0].mean() for result in results)
    assert ours > 0.95 * plain


def test_whole_colour_is_not_repaired():
    page = reduced(coloured(SHARP))
    soft = ndimage.gaussian_filter(page, 1.2, axes=(0, 1))
    for pixels in (
        page,
        soft,
        through_jpeg(page, "4:4:4"),
        through_jpeg(reduced(coloured(SHARP, (0,) * 3, WHITE))),
    ):
        assert not diagnose(pixels, Kind.of(pixels, False), NOISE_VARIANCE)


def test_strips_change_nothing(monkeypatch):
    page = through_jpeg(on_a_screen() // np.uint8([1, 1, 2]))
    whole = resize_pixels(page, SHARP.shape, Lanczos()).pixels
    monkeypatch.setattr(guard, "_STRIP_PIXELS", 1)
    monkeypatch.setattr(guard, "_STRIP_ROWS", 20)
    np.testing.assert_array_equal(resize_pixels(page, SHARP.shape, Lanczos()).pixels, whole)
