"""From PDF to an image, the result is what a viewer shows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pikepdf
import pytest
from numpy.testing import assert_array_equal
from page_samples import (
    coloured,
    enlarge,
    enlarged,
    only_page,
    pdf_image,
    pdf_page,
    rendered,
    save,
    text_page,
)
from pikepdf import Dictionary, Name

from toolkit.pages import read_pages
from toolkit.pages.reading import open_pages

GREY = text_page()
SCAN = "q 96 0 0 72 0 0 cm /Scan Do Q "
BOX = "12 18 60 36 re "


def drawn(content, pixels=GREY, **entries):
    return lambda pdf: pdf_page(pdf, pdf_image(pdf, pixels), content, **entries)


def annotated(pdf):
    look = pdf.make_stream(b"1 0 0 rg 0 0 1 1 re f", Subtype=Name.Form, BBox=[0, 0, 1, 1])
    stamp = Dictionary(Subtype=Name.Stamp, Rect=[12, 18, 72, 54], AP={"/N": look})
    drawn(SCAN, Annots=[pdf.make_indirect(stamp)])(pdf)


def filled_in(pdf):
    annotated(pdf)
    field = pdf.pages[0].Annots[0]
    field.Subtype, field.FT, field.T = Name.Widget, Name.Tx, "name"
    pdf.Root.AcroForm = Dictionary(Fields=[field])


def switched_off(pdf):
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Scan"))
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D={"/OFF": [layer]})
    drawn(f"{BOX} f /OC /Layer BDC {SCAN} EMC")(pdf).Resources.Properties = Dictionary(Layer=layer)


def faded(pdf):
    drawn(f"/Pale gs {SCAN}")(pdf).Resources.ExtGState = Dictionary(Pale={"/ca": 0.3})


def bounded(pdf):
    form = pdf.make_stream(SCAN.encode(), Subtype=Name.Form, BBox=[0, 0, 48, 72])
    form.Resources = Dictionary(XObject={"/Scan": pdf_image(pdf, GREY)})
    pdf_page(pdf, form, "/Scan Do")


def masked(pdf):
    ink = np.full((12, 16, 3), (0, 0, 150), np.uint8)
    pdf_page(pdf, pdf_image(pdf, ink, SMask=pdf_image(pdf, 255 - GREY)))


def stencilled(pdf):
    pdf_page(pdf, pdf_image(pdf, GREY > 127, ImageMask=True, ColorSpace=None), f"0 0.5 0 rg {SCAN}")


PAGES = {
    "blacked out": drawn(f"{SCAN} {BOX} f"),
    "whited out": drawn(f"{SCAN} 1 g {BOX} f"),
    "clipped": drawn(f"{BOX} W n {SCAN}"),
    "clipped by a path": drawn(f"0 0 m 96 0 l 0 72 l h W n {SCAN}"),
    "cropped": drawn(SCAN, CropBox=[24, 18, 72, 72]),
    "cropped and turned": drawn(SCAN, CropBox=[24, 18, 72, 72], Rotate=90),
    "cut by the sheet": drawn(SCAN, MediaBox=[0, 0, 48, 72]),
    "covered by an image": drawn(f"{SCAN} q 48 0 0 36 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q"),
    "numbered": drawn(f"{SCAN} BT /F 30 Tf 5 30 Td (123) Tj ET"),
    **{
        make.__name__: make
        for make in (annotated, filled_in, switched_off, faded, bounded, masked, stencilled)
    },
}


def made(path, *makers):
    with pikepdf.new() as pdf:
        for make in makers:
            make(pdf)
        pdf.save(path)
    return path


def levels(page):
    return np.atleast_3d(page.pixels * 255 if page.pixels.dtype == bool else page.pixels).astype(int)


@pytest.mark.parametrize("name", PAGES)
def test_the_result_is_the_enlarged_pdf_as_it_is_shown(tmp_path, name):
    source = made(tmp_path / "a.pdf", PAGES[name])
    result, (seen,) = only_page(enlarged(source, ".png", scale=3)), rendered(enlarged(source, scale=3), 4, 1)
    assert result.dpi == (288, 288)
    assert (np.abs(levels(result) - seen) > 40).mean() < 0.002
    assert np.abs(levels(only_page(source)) - rendered(source)[0]).mean() < 6


@pytest.mark.parametrize("pixels", [GREY, GREY > 127, coloured(GREY)], ids=["grey", "bilevel", "colour"])
def test_a_scan_off_the_pixel_grid_is_not_resampled_again(tmp_path, pixels):
    source = made(tmp_path / "a.pdf", drawn(SCAN, pixels, CropBox=[12.1, 0.1, 84.1, 54.1]))
    whole = only_page(enlarged(save(tmp_path / "whole.png", pixels))).pixels
    assert_array_equal(only_page(enlarged(source, ".png")).pixels, whole[48:, 32:224], strict=True)


def test_a_lone_scan_keeps_its_depth_over_hidden_text(tmp_path):
    deep = coloured(GREY) * np.uint16(256)
    source = made(tmp_path / "a.pdf", drawn(f"BT /F 9 Tf (under) Tj ET {SCAN} BT 3 Tr (over) Tj ET", deep))
    assert_array_equal(only_page(source).pixels, deep, strict=True)


def test_a_page_without_a_scan_is_drawn_at_the_dpi_wanted(tmp_path):
    logo = drawn("q 9 0 0 9 0 0 cm /Scan Do Q BT /F 30 Tf 5 30 Td (typeset) Tj ET")
    source = made(tmp_path / "a.pdf", logo, drawn(SCAN))
    with open_pages(source, vector_dpi=144) as headers:
        assert [(header.vector, header.dpi) for header in headers] == [(True, (144, 144)), (False, (96, 96))]
        assert_array_equal(headers[0].load().pixels, rendered(source, 2, 1)[0][..., 0])
    typeset, scanned = read_pages(enlarged(source, ".tif", dpi=288))
    assert typeset.shape == pytest.approx(scanned.shape, abs=1)
    assert typeset.dpi == scanned.dpi == (288, 288)


def test_many_threads_may_draw_at_once(tmp_path):
    source = made(tmp_path / "a.pdf", PAGES["numbered"])
    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(only_page, [source] * 40))
    assert all((page.pixels == pages[0].pixels).all() for page in pages)


def layered(pdf):
    """Text at 288 dpi in a mask, over a background at 96 dpi, with its colour at 12."""
    text = pdf_image(pdf, text_page((288, 384), 40) > 127, ImageMask=True, ColorSpace=None)
    paper = pdf_image(pdf, coloured(np.full_like(GREY, 255)), jpeg=True)
    page = pdf_page(pdf, paper, SCAN + SCAN.replace("Scan", "Ink"))
    page.Resources.XObject.Ink = pdf_image(pdf, np.zeros((12, 16, 3), np.uint8), jpeg=True, Mask=text)


def test_the_text_mask_decides_for_a_layered_page(tmp_path):
    source = made(tmp_path / "a.pdf", layered)
    assert [page.factor for page in enlarge(source, tmp_path / "fine.pdf", dpi=288).pages] == [None] * 3
    assert (tmp_path / "fine.pdf").stat().st_size < source.stat().st_size + 1000
    assert [page.factor for page in enlarge(source, tmp_path / "finer.pdf", dpi=576).pages] == [2] * 3
    assert only_page(enlarged(source, ".png", dpi=288)).shape == (288, 384)


def test_a_small_fine_stamp_does_not(tmp_path):
    def stamped(pdf):
        page = drawn(f"{SCAN} 12 0 0 9 0 0 cm /Stamp Do")(pdf)
        page.Resources.XObject.Stamp = pdf_image(pdf, GREY > 127, ImageMask=True, ColorSpace=None)

    source = made(tmp_path / "a.pdf", stamped)
    assert [page.factor for page in enlarge(source, tmp_path / "b.pdf", dpi=288).pages] == [3, None]
    assert only_page(source).dpi == (96, 96)
