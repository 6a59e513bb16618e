import numpy as np
import pytest
from drawn import Oracle
from page_samples import coloured, text_page
from PIL import Image
from plain_tk import Lanczos

from toolkit.image.luminance import luminance
from toolkit.image.resample import resample
from toolkit.image.resize import resize_pixels

SHARP = text_page((240, 300), 30)


def reduced(pixels):
    rows, columns = pixels.shape[:2]
    return np.rint(pixels.reshape(rows // 3, 3, columns // 3, 3, -1).mean((1, 3))).astype(np.uint8)


def restored(truth, cmyk=False, rows=50):
    oracle = Oracle(luminance(truth, np.uint8, cmyk=cmyk), rows)
    return resize_pixels(reduced(truth), truth.shape[:2], oracle, cmyk=cmyk).pixels


def rmse(a, b):
    return np.sqrt(np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize(
    ("ink", "paper"),
    [
        ((220, 0, 0), (255, 255, 255)),
        ((0, 40, 200), (250, 240, 200)),
        ((0, 150, 60), (255, 255, 255)),
        ((255, 255, 0), (0, 0, 120)),
        ((0, 0, 0), (255, 120, 120)),
    ],
)
def test_coloured_text_gains_all_the_detail_of_the_luminance(ink, paper):
    truth = coloured(SHARP, ink, paper)
    chroma = (reduced(truth) - luminance(reduced(truth), np.uint8)[..., None].astype(np.float32)).T
    bicubic_chroma = np.array([resample(plane, SHARP.shape[::-1], "bicubic") for plane in chroma]).T
    usual = (luminance(truth, np.uint8)[..., None] + bicubic_chroma).clip(0, 255)
    result = restored(truth)
    assert rmse(result, truth) < min(1, rmse(usual, truth) / 5)
    assert np.abs(result.astype(int) - truth).max() < 16  # no fringe anywhere


def test_black_text_beside_red_gains_no_colour():
    truth = np.concatenate([coloured(SHARP, ink, (255, 255, 255)) for ink in ((220, 0, 0), (0, 0, 0))])
    assert np.ptp(restored(truth)[len(SHARP) :], axis=2).max() == 0


@pytest.mark.parametrize("ink", [0, 3])
def test_cmyk_text_keeps_to_its_one_ink(ink):
    truth = np.zeros((*SHARP.shape, 4), np.uint8)
    truth[..., ink] = 255 - SHARP
    result = restored(truth, cmyk=True)
    assert not np.delete(result, ink, axis=2).any()
    assert rmse(result[..., ink], truth[..., ink]) < 4


def test_text_in_alpha_is_sharp_and_hidden_colours_stay_hidden():
    truth = np.dstack([np.broadcast_to(np.uint8([0, 0, 160]), (*SHARP.shape, 3)), 255 - SHARP])
    coarse = reduced(truth)
    coarse[coarse[..., 3] == 0, :3] = (255, 0, 0)
    result = resize_pixels(coarse, SHARP.shape, Oracle(luminance(truth, np.uint8))).pixels
    assert rmse(result[..., 3], truth[..., 3]) < 2
    assert np.abs(result[result[..., 3] > 128, :3].astype(int) - (0, 0, 160)).max() < 16


def test_band_cuts_change_nothing():
    truth = np.random.default_rng(0).integers(0, 256, (240, 60, 3), np.uint8)
    np.testing.assert_array_equal(restored(truth, rows=7), restored(truth, rows=240))


@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,)])
@pytest.mark.parametrize(
    "value", [np.True_, np.uint8(77), np.uint16(40001), np.float32(0.3), np.float32(900)]
)
@pytest.mark.parametrize("shape", [(1, 1), (9, 5)])
def test_every_kind_comes_back_as_it_went_in(channels, value, shape):
    result = resize_pixels(np.full(shape + channels, value), (14, 11), Lanczos())
    assert (result.pixels.shape, result.pixels.dtype) == ((14, 11, *channels), value.dtype)
    np.testing.assert_allclose(result.pixels, np.full_like(result.pixels, value), rtol=1e-4)
    assert (result.primitives, result.well_matched) == (4, 3)


def test_bilevel_is_smoother_than_repeated_pixels_and_can_be_grey():
    truth = SHARP > 127
    coarse = reduced(SHARP)[..., 0] > 127
    smooth = resize_pixels(coarse, truth.shape, Lanczos()).pixels
    assert (smooth != truth).sum() < (coarse.repeat(3, 0).repeat(3, 1) != truth).sum()
    grey = resize_pixels(coarse, truth.shape, Lanczos(), grey=True).pixels
    assert len(np.unique(grey)) > 100
    assert ((grey > 127) != smooth).mean() < 0.005  # a threshold is held to the tone on its own


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_luminance_agrees_with_pillow(mode):
    pixels = np.random.default_rng(0).integers(0, 256, (70, 9, len(mode)), np.uint8)
    expected = np.asarray(Image.frombytes(mode, (9, 70), pixels.tobytes()).convert("L"))
    assert np.abs(luminance(pixels, np.uint8, cmyk=mode == "CMYK").astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    "pixels",
    [np.zeros((4, 4)), np.zeros((4, 4, 7), "u1"), np.zeros((0, 4), "u1"), np.full((2, 2), np.nan, "f4")],
)
def test_an_array_that_is_no_image_is_refused(pixels):
    with pytest.raises(ValueError, match=r"image|samples"):
        resize_pixels(pixels, (8, 8), Lanczos())
