import csv

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from page_samples import coloured, enlarge, enlarged, only_page, save, srgb_profile, text_page
from PIL import Image

from toolkit.pages import Page, read_pages
from toolkit.pages.document import open_document
from toolkit.pages.formats import WRITTEN
from toolkit.pages.output import Output
from toolkit.pages.png.write import write_page as write_png
from toolkit.pages.record import read_record
from toolkit.pages.settings import WriteSettings
from toolkit.pages.tiff.write import open_writer as tiff_writer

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
    ".jp2": set(KINDS) - {"bilevel", "float", "cmyk"},
    ".webp": {"grey", "grey+alpha", "rgb", "rgba"},
}


@pytest.mark.parametrize("suffix", HELD)
@pytest.mark.parametrize("kind", KINDS)
def test_the_same_kind_comes_out_or_the_change_is_noted(tmp_path, kind, suffix):
    pixels, source, target = KINDS[kind], tmp_path / "a.tif", tmp_path / f"b{suffix}"
    with tiff_writer(Output(source)) as add:
        add(Page(pixels, (204, 98), cmyk=kind == "cmyk"))
    outcome = enlarge(source, target)
    before, after = only_page(source), only_page(target)
    assert_array_equal(before.pixels, pixels, strict=True)
    assert after.dpi == (408, 196)
    assert np.abs(np.asarray(Image.fromarray(after.grey()).reduce(2)).astype(int) - before.grey()).mean() < 10
    channels = before.channels + 2 * (suffix == ".webp" and before.channels < 3)  # it holds grey as RGB
    same = (after.pixels.dtype, after.channels, after.cmyk) == (pixels.dtype, channels, before.cmyk)
    assert same == (kind in HELD[suffix]) == (not outcome.notes)
    if suffix != ".pdf" and after.pixels.itemsize == 1 and not after.has_alpha:
        with Image.open(target) as image:
            assert np.abs(np.asarray(image.convert("L")).astype(int) - after.grey()).max() <= 1


def test_png_of_many_pieces_is_exact(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (900, 500, 3), np.uint16)
    write_png(Output(tmp_path / "a.png"), Page(pixels))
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
    with tiff_writer(Output(tmp_path / "a.tif", raw_bytes=5e9)) as add:
        add(Page(KINDS["bilevel"]))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.is_bigtiff
    assert_array_equal(only_page(tmp_path / "a.tif").pixels, KINDS["bilevel"])


@pytest.mark.parametrize("suffix", HELD)
def test_the_record_is_stored_once_and_as_it_is(tmp_path, suffix):
    source, target, record = save(tmp_path / "a.png"), tmp_path / f"b{suffix}", 'tk 9 {"scale": [2.0]}'
    with open_document(source, WRITTEN[suffix]) as document, document.writer(target, record, [0], 0) as add:
        add(document.headers[0].load())
    assert read_record(target) == record
    assert not read_record(source)
    assert target.read_bytes().count(record.encode()) == 1
    assert record.encode() not in enlarged(target, write=WriteSettings(metadata="all")).read_bytes()


@pytest.mark.parametrize("suffix", [".webp", ".jp2"])
@pytest.mark.parametrize("kind", ["rgb", "rgba"])
def test_a_lossless_page_stays_lossless(tmp_path, suffix, kind):
    source = save(tmp_path / "a.png", np.maximum(KINDS[kind], 1))  # WebP keeps no colour where alpha is 0
    with Image.open(enlarged(source, suffix)) as result:
        assert_array_equal(result, only_page(enlarged(source)).pixels)


@pytest.mark.parametrize("suffix", HELD)
def test_the_profile_is_kept(tmp_path, suffix):
    profile = srgb_profile()
    assert only_page(enlarged(save(tmp_path / "a.jpg", RGB, icc_profile=profile), suffix)).icc == profile


@pytest.mark.parametrize("suffix", HELD)
def test_an_aspect_without_a_unit_is_kept(tmp_path, suffix):
    tifffile.imwrite(tmp_path / "a.tif", GREY, resolution=(204, 98), resolutionunit="none")
    page = only_page(enlarged(tmp_path / "a.tif", suffix))
    if suffix == ".pdf":
        assert page.dpi[0] / page.dpi[1] == pytest.approx(204 / 98, rel=1e-3)
    else:
        assert (page.dpi, page.aspect) == (None, pytest.approx(204 / 98, rel=1e-3))


@pytest.mark.parametrize("suffix", [".tif", ".png", ".pdf"])
def test_bilevel_keeps_text_in_shadow_solid_ink_and_clean_paper(tmp_path, suffix):
    ink = np.kron(text_page((120, 200)) < 128, np.ones((2, 2), bool))
    ink[:, 280:] = False
    ink[100:, 280:] = True
    light = np.linspace(0.55, 1, ink.shape[1])  # so that the paper at the left is darker than mid-grey
    grain = np.random.default_rng(0).normal(0, 4, ink.shape)
    photo = (np.where(ink, 40, 225) * light + grain).clip(0, 255).astype(np.uint8)
    source = save(tmp_path / "a.png", coloured(photo, (0, 0, 0), (255, 250, 240)), dpi=(300, 300))
    result = only_page(enlarged(source, suffix, dpi=300, write=WriteSettings(bilevel=True)))
    assert_array_equal(result.pixels, ~ink, strict=True)


def test_sizes_that_a_format_or_its_readers_cannot_take(tmp_path):
    source = save(tmp_path / "a.png", np.zeros((2, 9000), np.uint8))
    assert "a WebP is at most 16383" in enlarge(source, tmp_path / "b.webp").error
    assert (
        "cannot be lossless" in enlarge(source, tmp_path / "b.jpg", write=WriteSettings(lossless=True)).error
    )
    with open_document(source, "tiff") as document:
        document.check_room([(13000, 13000)])
        assert not document.notes
        document.check_room([(13400, 13400)])
        assert "179 megapixels" in document.notes[0]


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
