import numpy as np
import pytest
from page_samples import coloured, enlarge, enlarged, only_page, save, text_page
from PIL import Image
from plain_tk import Recipe

from toolkit.pages import read_pages

GREY = text_page()  # 96 rows of 128


def test_any_factor_keeps_the_sheets_size(tmp_path):
    page = only_page(enlarged(save(tmp_path / "a.tif", dpi=(204, 98)), scale=1.41))
    assert page.pixels.shape == (135, 180)
    assert (180 / page.dpi[0], 135 / page.dpi[1]) == pytest.approx((128 / 204, 96 / 98))


def test_dpi_makes_a_faxs_pixels_square(tmp_path):
    page = only_page(enlarged(save(tmp_path / "a.tif", GREY > 127, dpi=(204, 98)), dpi=300))
    assert (page.pixels.shape, page.dpi) == ((294, 188), (300, 300))


def test_dpi_picks_each_pages_factor_and_only_nn_resize_reduces(tmp_path):
    fine = Image.fromarray(GREY)
    fine.encoderinfo = {"dpi": (600, 600)}
    source = save(tmp_path / "a.tif", dpi=(100, 100), save_all=True, append_images=[fine])
    coarse, passed = read_pages(enlarged(source, dpi=300))
    assert (coarse.pixels.shape, coarse.dpi, passed.dpi) == ((288, 384), (300, 300), (600, 600))
    np.testing.assert_array_equal(passed.pixels, GREY)
    _, reduced = read_pages(enlarged(source, dpi=300, recipe=Recipe("nn-resize")))
    assert (reduced.pixels.shape, reduced.dpi) == ((48, 64), (300, 300))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_passes_through_loses_nothing_but_its_place(tmp_path, progressive):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[18] = "secret datum"
    source = save(tmp_path / "a.jpg", coloured(GREY), dpi=(300, 300), exif=exif, progressive=progressive)
    target = enlarged(source, dpi=300)
    np.testing.assert_array_equal(only_page(target).pixels, only_page(source).pixels)
    assert b"secret" not in target.read_bytes()


def test_input_dpi_fills_in_only_where_none_is_stated(tmp_path):
    bare, tagged = save(tmp_path / "a.png"), save(tmp_path / "b.png", dpi=(150, 150))
    assert [only_page(enlarged(path, input_dpi=100)).dpi for path in (bare, tagged)] == [
        (200, 200),
        (300, 300),
    ]
    assert only_page(enlarged(bare, dpi=300, input_dpi=100)).pixels.shape == (288, 384)


def test_a_wrong_tag_gives_way_to_assume_dpi_and_input_dpi_says_so(tmp_path):
    source = save(tmp_path / "a.tif", dpi=(300, 300))
    ignored = enlarge(source, tmp_path / "b.tif", dpi=300, input_dpi=75)
    assert ignored.pages[0].factor is None and "--input-dpi is not used; --assume-dpi" in ignored.notes[0]
    page = only_page(enlarged(source, dpi=300, assume_dpi=75))
    assert (page.pixels.shape, page.dpi) == ((384, 512), (300, 300))


def test_assume_dpi_keeps_the_shape_of_a_faxs_pixels(tmp_path):
    page = only_page(enlarged(save(tmp_path / "a.tif", dpi=(600, 300)), dpi=300, assume_dpi=200))
    assert page.pixels.shape == (288, 192)


@pytest.mark.parametrize("kind", ["untagged", "camera", "stripped photo"])
@pytest.mark.parametrize(("type_size", "factor"), [(19, 2), (48, None)])
def test_photos_and_untagged_pages_go_by_their_text(tmp_path, kind, type_size, factor):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x920A] = 4.2  # focal length
    options = {"untagged": {}, "camera": {"dpi": (72, 72), "exif": exif}, "stripped photo": {"dpi": (72, 72)}}
    shape = (1400 if kind == "stripped photo" else 400, 400)
    source = save(tmp_path / "a.jpg", text_page(shape, type_size), **options[kind])
    (sizing,) = enlarge(source, tmp_path / "b.jpg", dpi=300).pages
    assert (sizing.factor, sizing.dpi) == (factor, (300, 300))


def test_text_is_measured_in_ten_bits_of_sixteen(tmp_path):
    source = save(tmp_path / "a.png", text_page((400, 400), 19).astype(np.uint16) * 4)
    assert enlarge(source, tmp_path / "b.png", dpi=300).pages[0].factor == 2


def test_a_small_scan_at_72_dpi_is_believed(tmp_path):
    assert only_page(enlarged(save(tmp_path / "a.png", dpi=(72, 72)), dpi=288)).pixels.shape == (384, 512)


def test_what_dpi_cannot_do_is_noted(tmp_path):
    blank = enlarge(save(tmp_path / "a.png", GREY * 0), tmp_path / "b.png", dpi=300)
    assert "no dpi and no text" in blank.notes[0]
    distant = enlarge(save(tmp_path / "c.png", dpi=(20, 20)), tmp_path / "d.tif", dpi=300)
    assert "out of reach" in distant.notes[0]
    assert only_page(distant.target).dpi == (160, 160)


def test_a_huge_page_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 30000 30000 255 no pixels follow")
    assert (
        "3,600.0 megapixels, over the limit of 2,000" in enlarge(tmp_path / "a.pgm", tmp_path / "b.tif").error
    )
    assert (
        "--max-megapixels" in enlarge(save(tmp_path / "c.png"), tmp_path / "b.tif", max_megapixels=0.04).error
    )
    (tmp_path / "d.pgm").write_bytes(b"P5 1000000 1 255 no pixels follow")
    assert "over the limit of 500,000 pixels a side" in enlarge(tmp_path / "d.pgm", tmp_path / "b.tif").error
    assert not (tmp_path / "b.tif").exists()
