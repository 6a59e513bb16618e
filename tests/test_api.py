"""Enlarging arrays."""

import os

import numpy as np
import pytest
from page_samples import coloured
from PIL import Image
from scipy import ndimage
from specimens import SCANNER, coarse, plainly, rmse, saved, text_page, tk

import toolkit
from toolkit import Settings, build_graph, learn, nn_resize, super_resolve
from toolkit.image import base
from toolkit.limits import MAX_SIDE
from toolkit.simulate.render import render_original, render_scan


def worn(seed):
    """Type with a look of its own, which no shipped network knows."""
    page = text_page(seed, shape=(480, 600)).astype(np.float32)
    return (page - 1.5 * (ndimage.gaussian_filter(page, 1.2) - page) * 0.8).clip(0, 255).astype(
        np.uint8
    ) // 2 + 60


@pytest.fixture(scope="module")
def own():
    return build_graph(learn([worn(0), worn(1)], max_pairs=300_000, minutes=0))


@pytest.mark.parametrize("enlarge", [super_resolve, nn_resize])
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_shipped_methods_are_far_better_than_lanczos(enlarge, scale):
    truth = ndimage.gaussian_filter(text_page(0), 0.6)
    small = coarse(truth, scale)
    assert rmse(truth, enlarge(small, scale)) < 0.55 * rmse(truth, plainly(small, scale))


def test_a_store_helps_its_own_print_and_leaves_other_print_alone(own):
    def ratio(truth):
        full, plain = (super_resolve(coarse(truth), store=own, method=m) for m in ("consistent", "base"))
        return rmse(truth, full) / rmse(truth, plain)

    assert ratio(worn(2)) < 0.88
    assert ratio(ndimage.gaussian_filter(text_page(3, size=55, bold=1), 1.5)) < 1.01


@pytest.mark.parametrize("bilinear", [False, True])
def test_threads_and_bands_change_nothing(own, bilinear, monkeypatch):
    store = build_graph(learn([worn(0)], Settings(3, "bilinear"), max_pairs=50_000)) if bilinear else own
    page = coarse(np.vstack([worn(2), worn(3)]), 3, SCANNER)
    whole = super_resolve(page, store=store)
    assert (whole != super_resolve(page, store=store, method="base")).mean() > 0.05
    monkeypatch.setattr(base, "BAND_PIXELS", 100_000)
    toolkit.set_threads(1)
    cut = super_resolve(page, store=store)
    toolkit.set_threads(None)
    np.testing.assert_array_equal(cut, whole)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3, 3), (70, 33)])
@pytest.mark.parametrize(
    ("enlarge", "scale"), [(super_resolve, 3), (super_resolve, 1.41), (nn_resize, 0.25), (nn_resize, 8)]
)
def test_blank_and_tiny_pages_are_ordinary(shape, enlarge, scale):
    result = enlarge(np.full(shape, 200, np.uint8), scale)
    assert result.shape == (*(max(1, int(n * scale + 0.5)) for n in shape[:2]), *shape[2:])
    assert (result == 200).all()


@pytest.mark.parametrize("scale", [0.25, 0.5, 0.7, 1, 1.41, 2.5, 5])
def test_any_factor_keeps_the_picture_in_place(scale):
    page = np.full((101, 83), 230, np.uint8)
    page[40:61, 30:45] = 20
    result = nn_resize(page, scale)
    centre = np.add(ndimage.center_of_mass((228.0 - result).clip(0)), 0.5) / result.shape * page.shape
    np.testing.assert_allclose(centre, (50.5, 37.5), atol=0.15)


def test_sixteen_bits_give_the_same_picture_in_finer_steps():
    page = coarse(text_page(0))
    deep = super_resolve(page.astype(np.uint16) * 257, 3)
    assert deep.dtype == np.uint16 and len(np.unique(deep)) > 5000
    assert rmse(deep / 257, super_resolve(page, 3)) < 0.5


@pytest.mark.parametrize(
    ("mode", "shown"),
    [("L", "L"), ("1", "1"), ("RGBA", "RGBA"), ("P", "RGB"), ("CMYK", "RGB"), ("YCbCr", "RGB")],
)
def test_a_pillow_image_is_taken_as_it_looks(mode, shown):
    image = Image.fromarray(coloured(coarse(text_page(0, shape=(90, 120))))).convert(mode)
    np.testing.assert_array_equal(nn_resize(image), nn_resize(np.asarray(image.convert(shown))))


def test_lists_views_and_either_byte_order_are_arrays_too():
    page = coarse(text_page(0, shape=(90, 120)))
    np.testing.assert_array_equal(nn_resize(page.tolist()), nn_resize(page))
    np.testing.assert_array_equal(nn_resize(page.T[::-1]), nn_resize(page.T[::-1].copy()))
    deep = page * np.uint16(256)
    np.testing.assert_array_equal(nn_resize(deep.astype(">u2")), nn_resize(deep))


@pytest.mark.parametrize("shape", [(6, 40_000), (1, 100_000), (100_000, 1)])
def test_a_long_strip_keeps_its_marks_in_place(shape):
    page = np.full(shape, 230, np.uint8)
    np.moveaxis(page, np.argmax(shape), 0)[30_000:30_010] = 20
    np.testing.assert_array_equal(nn_resize(page) < 125, (page < 125).repeat(2, 0).repeat(2, 1))


def test_the_command_and_the_api_agree(tmp_path):
    page = coarse(text_page(0))
    tk("sr", saved(tmp_path / "in.tif", page, dpi=(100, 100)), tmp_path / "out.tif", "--scale", 3)
    with Image.open(tmp_path / "out.tif") as result:
        assert result.info["dpi"] == (300, 300)
        np.testing.assert_array_equal(result, super_resolve(page))


def test_enlarging_does_not_wait_for_scipy(tmp_path):
    source = saved(tmp_path / "in.png", coarse(text_page(0)))
    tk("sr", source, tmp_path / "first.png")  # Numba's compiler does import it
    imports = tk("sr", source, tmp_path / "out.png", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "toolkit.banding" in imports and "scipy.ndimage" not in imports


def test_wrong_arguments_are_refused():
    page = np.zeros((4, 4), np.uint8)
    for call in lambda: super_resolve(page, 1), lambda: nn_resize(page, 9):
        with pytest.raises(ValueError, match="scale"):
            call()
    for image in page[0], page[:0], page + 1j, "page.png", None, np.zeros((1, MAX_SIDE + 1), np.uint8):
        with pytest.raises(ValueError, match="image"):
            nn_resize(image)


def test_rendered_pages_follow_their_seed():
    assert (render_scan(1, 128) == render_scan(1, 128)).all() and (
        render_scan(1, 128) != render_scan(2, 128)
    ).any()
    original, target = render_original(1, 128)
    assert original.shape == (128, 128) and target.shape == (64, 64)
    assert abs(original.mean() - target.mean()) < 5
