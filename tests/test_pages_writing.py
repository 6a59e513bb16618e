import csv
import hashlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from page_samples import coloured, enlarge, enlarged, only_page, save, srgb_profile, text_page
from PIL import Image, JpegImagePlugin
from plain_tk import Recipe

from toolkit import __version__
from toolkit.pages import Page, read_pages
from toolkit.pages.provenance import read_provenance
from toolkit.pages.write_png import write_png
from toolkit.pages.write_tiff import tiff_writer

GREY = text_page()
RGB = coloured(GREY)
KINDS = {
    "bilevel": GREY > 127,
    "grey": GREY,
    "grey16": GREY * np.uint16(256),
    "grey+alpha": np.dstack([GREY, GREY[::-1]]),
    "rgb": RGB,
    "rgb16": RGB * np.uint16(256),
    "rgba": np.dstack([RGB, GREY[::-1]]),
    "float": GREY / np.float32(255),
    "cmyk": np.dstack([0 * RGB, 255 - GREY]),
}
HELD = {
    ".tif": set(KINDS),
    ".png": set(KINDS) - {"float", "cmyk"},
    ".jpg": {"grey", "rgb", "cmyk"},
    ".pdf": {"bilevel", "grey", "grey16", "rgb", "rgb16", "cmyk"},
}


@pytest.mark.parametrize("suffix", HELD)
@pytest.mark.parametrize("kind", KINDS)
def test_the_same_kind_comes_out_or_the_change_is_noted(tmp_path, kind, suffix):
    pixels, source, target = KINDS[kind], tmp_path / "a.tif", tmp_path / f"b{suffix}"
    with tiff_writer(source, "", 0) as add:
        add(Page(pixels, (204, 98), cmyk=kind == "cmyk"))
    outcome = enlarge(source, target)
    before, after = only_page(source), only_page(target)
    assert_array_equal(before.pixels, pixels, strict=True)
    assert after.dpi == (408, 196)
    assert np.abs(np.asarray(Image.fromarray(after.grey()).reduce(2)).astype(int) - before.grey()).mean() < 10
    same = (after.pixels.dtype, after.channels, after.cmyk) == (pixels.dtype, before.channels, before.cmyk)
    assert same == (kind in HELD[suffix]) == (not outcome.notes)
    if suffix != ".pdf" and after.pixels.itemsize == 1 and not after.has_alpha:
        with Image.open(target) as image:
            assert np.abs(np.asarray(image.convert("L")).astype(int) - after.grey()).max() <= 1


def test_png_of_many_pieces_is_exact(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (900, 500, 3), np.uint16)
    write_png(tmp_path / "a.png", "", Page(pixels))
    assert_array_equal(imagecodecs.png_decode((tmp_path / "a.png").read_bytes()), pixels)


def test_mixed_pages_keep_their_kinds_and_bilevel_is_group_4(tmp_path):
    others = [Image.fromarray(KINDS[kind][:50]) for kind in ("rgb", "bilevel")]
    source = save(tmp_path / "a.tif", KINDS["bilevel"], save_all=True, append_images=others)
    with tifffile.TiffFile(enlarged(source)) as tiff:
        assert not tiff.is_bigtiff
        found = [(page.shape, page.compression) for page in tiff.pages]
    assert found == [((192, 256), 4), ((100, 256, 3), 8), ((100, 256), 4)]
    assert {page.pixels.dtype.name for page in read_pages(enlarged(source, grey=True))} == {"uint8"}
    assert "3 pages and PNG holds one" in enlarge(source, tmp_path / "b.png").error


def test_a_file_that_may_pass_four_gigabytes_is_bigtiff(tmp_path):
    with tiff_writer(tmp_path / "a.tif", "", 5e9) as add:
        add(Page(KINDS["bilevel"]))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.is_bigtiff
    assert_array_equal(only_page(tmp_path / "a.tif").pixels, KINDS["bilevel"])


def test_jpeg_is_of_quality_95_without_subsampling(tmp_path):
    source = save(tmp_path / "a.jpg", RGB, quality=95)
    with Image.open(enlarged(source)) as result, Image.open(source) as reference:
        assert JpegImagePlugin.get_sampling(result) == 0
        assert result.quantization == reference.quantization
        assert "dpi" not in result.info


@pytest.mark.parametrize("suffix", [".tif", ".png", ".jpg"])
def test_profile_and_descriptions_are_kept_but_no_place_or_path(tmp_path, suffix):
    exif = Image.Exif()
    exif.update({269: "C:\\Users\\secret\\deed.tif", 270: "Grundbuch Zürich 第1".encode(), 315: "A. Clerk"})
    exif.get_ifd(0x8825)[18] = "secret datum"
    profile = srgb_profile()
    source = save(tmp_path / "secret" / "a.jpg", RGB, exif=exif, icc_profile=profile)
    target = enlarged(source, suffix)
    page = only_page(target)
    assert page.icc == profile
    assert page.tags == {
        "DocumentName": "deed.tif",
        "Description": "Grundbuch Zürich 第1",
        "Artist": "A. Clerk",
    }
    assert page.dpi is None
    assert b"secret" not in target.read_bytes()


def test_a_description_of_the_old_shape_is_dropped(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY)
    assert not only_page(enlarged(tmp_path / "a.tif")).tags


@pytest.mark.parametrize("suffix", HELD)
def test_the_output_records_how_it_was_made(tmp_path, suffix):
    source = save(tmp_path / "a.png")
    target = enlarged(source, suffix, recipe=Recipe(method="chang"))
    record = read_provenance(target)
    assert record.input_sha256 == hashlib.sha256(source.read_bytes()).hexdigest()
    assert record.options == {"command": "sr", "method": "chang", "scale": 2}
    assert record.stores == [(2, Recipe().identity(2))]
    assert f"tk {__version__}".encode() in target.read_bytes()
    assert tmp_path.name.encode() not in target.read_bytes()
    assert read_provenance(source) is None


def test_real_files_come_out_as_their_manifest_implies(shared, tmp_path):
    with (shared / "formats/manifest.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in rows:
        source, count = shared / "formats" / row["file"], int(row["pages"])
        target = tmp_path / ("out.pdf" if source.suffix == ".pdf" else "out.tif")
        assert enlarge(source, target, force=True).error is None
        sides = [(row[side].split(";") * count)[:count] for side in ("height", "width")]
        dpi = (
            None
            if row["dpi"] == "none"
            else pytest.approx([2 * int(d) for d in row["dpi"].split("x")], abs=1)
        )
        found = [(page.pixels.shape[:2], page.dpi) for page in read_pages(target)]
        assert found == [((2 * int(h), 2 * int(w)), dpi) for h, w in zip(*sides, strict=True)], row["file"]
