import zlib

import numpy as np
import pikepdf
import pytest
from page_samples import (
    coloured,
    enlarge,
    enlarged,
    only_page,
    pdf_image,
    pdf_page,
    rendered,
    save,
    scanned_pdf,
    srgb_profile,
    text_page,
)
from pikepdf import Name
from PIL import Image

from toolkit.pages import read_pages

GREY = text_page()
RGB = coloured(GREY)
HIDDEN_TEXT = "BT 3 Tr /F 9 Tf 5 30 Td (found by OCR) Tj ET"
VISIBLE_TEXT = "BT /F 9 Tf 5 30 Td (typeset) Tj ET"


def assert_look_alike(before, after):
    for old, new in zip(rendered(before), rendered(after), strict=True):
        # The renderer blurs a coarse image more than a fine one, but less than a slip of one pixel would.
        assert np.abs(old - new).mean() < 0.5 * np.abs(old - np.roll(old, 1, axis=1)).mean()


def images_of(path):
    with pikepdf.open(path) as pdf:
        found = [each for each in pdf.objects if isinstance(each, pikepdf.Stream) and "/Width" in each]
        return [(int(each.Width), int(each.BitsPerComponent), str(each.Filter)) for each in found]


PALETTE = [Name.Indexed, Name.DeviceRGB, 255, coloured(np.arange(256)).tobytes()]
FAX, FLATE, JPEG = (1, "/CCITTFaxDecode"), (8, "/FlateDecode"), (8, "/DCTDecode")


@pytest.mark.parametrize(
    ("pixels", "options", "expected"),
    [
        (GREY > 127, {}, FAX),
        (GREY < 127, {"Decode": [1, 0]}, FAX),
        (GREY > 127, {"ImageMask": True, "ColorSpace": None}, FAX),
        (GREY < 127, {"ColorSpace": [Name.Indexed, Name.DeviceRGB, 1, b"\xff\xff\xff\0\0\0"]}, FAX),
        (255 - GREY, {"Decode": [1, 0]}, FLATE),
        (GREY, {"ColorSpace": PALETTE}, FLATE),
        (RGB, {}, FLATE),
        (RGB * np.uint16(257), {}, (16, "/FlateDecode")),
        (GREY, {"jpeg": True}, JPEG),
        (RGB, {"jpeg": True}, JPEG),
        (np.dstack([0 * RGB, 255 - GREY]), {"jpeg": True, "Decode": [1, 0] * 4}, JPEG),
    ],
)
def test_each_kind_of_image_keeps_its_kind_and_its_look(tmp_path, pixels, options, expected):
    source = scanned_pdf(tmp_path / "a.pdf", pixels, **options)
    target = enlarged(source)
    assert images_of(target) == [(256, *expected)]
    assert only_page(target).dpi == (192, 192)
    assert_look_alike(source, target)


@pytest.mark.parametrize("pixels", [GREY > 127, np.dstack([RGB, GREY[::-1]])], ids=["fax", "jpeg 2000"])
def test_pdfs_from_another_writer(tmp_path, pixels):
    source = save(tmp_path / "a.pdf", pixels, resolution=96)
    if pixels.ndim == 3:
        assert "transparency" in enlarge(source, tmp_path / "b.pdf").notes[0]
        with pikepdf.open(source, allow_overwriting_input=True) as pdf:
            del pdf.pages[0].Resources.XObject.image["/SMaskInData"]
            pdf.save()
    np.testing.assert_array_equal(only_page(source).pixels, pixels if pixels.ndim == 2 else RGB)
    assert images_of(enlarged(source)) == [(256, *(FAX if pixels.ndim == 2 else FLATE))]


def test_all_but_the_scans_stays(tmp_path):
    source = tmp_path / "a.pdf"
    with pikepdf.new() as pdf:
        scan, logo = pdf_image(pdf, GREY), pdf_image(pdf, RGB[:30, :40])
        pdf_page(pdf, scan, f"q 96 0 0 72 0 0 cm /Scan Do Q {HIDDEN_TEXT}")
        pdf_page(pdf, scan, Rotate=90)
        pdf_page(pdf, logo, f"q 20 0 0 15 0 0 cm /Scan Do Q {VISIBLE_TEXT}")
        pdf_page(pdf, None, "10 10 40 40 re f")
        with pdf.open_outline() as outline:
            outline.root.append(pikepdf.OutlineItem("Chapter", 1))
        pdf.docinfo.Title = "Minutes"
        pdf.save(source, object_stream_mode=pikepdf.ObjectStreamMode.generate)
    outcome = enlarge(source, tmp_path / "b.pdf")
    assert len(outcome.pages) == 1
    assert sorted(width for width, *_ in images_of(outcome.target)) == [40, 256]
    assert_look_alike(source, outcome.target)
    with pikepdf.open(source) as old, pikepdf.open(outcome.target) as new:
        assert not new.check_pdf_syntax()
        assert [p.Contents.read_bytes() for p in new.pages] == [p.Contents.read_bytes() for p in old.pages]
        assert new.pages[1].Rotate == 90
        assert new.docinfo.Title == "Minutes"
        assert new.Root.Outlines.First.Dest[0] == new.pages[1].obj


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["96 0 0 72 0 0", "96 0 0 -72 0 72", "0 72 -96 0 96 0", "0 72 96 0 0 0"])
def test_images_are_read_as_they_are_seen_and_put_back_as_they_were(tmp_path, rotation, matrix):
    source = tmp_path / "a.pdf"
    with pikepdf.new() as pdf:
        stored = GREY.T if matrix.startswith("0") else GREY
        form = pdf.make_stream(b"/Inner Do", Subtype=Name.Form, BBox=[0, 0, 1, 1])
        form.Resources = pikepdf.Dictionary(XObject={"/Inner": pdf_image(pdf, stored)})
        pdf_page(pdf, form, f"q {matrix} cm /Scan Do Q", Rotate=rotation)
        pdf.save(source)
    assert np.abs(only_page(source).grey() - rendered(source)[0][..., 0]).mean() < 8
    assert_look_alike(source, enlarged(source))


def test_dpi_comes_from_the_placement_and_fine_images_keep_their_bytes(tmp_path):
    source = tmp_path / "a.pdf"
    with pikepdf.new() as pdf:
        pdf_page(pdf, pdf_image(pdf, GREY[:48]))
        pdf_page(pdf, pdf_image(pdf, text_page((300, 400)), jpeg=True))
        pdf.save(source)
    assert [page.dpi for page in read_pages(source)] == [(96, 48), (300, 300)]
    target = enlarged(source, dpi=200)
    assert [page.pixels.shape for page in read_pages(target)] == [(200, 267), (300, 400)]
    with pikepdf.open(source) as old, pikepdf.open(target) as new:
        old_bytes, new_bytes = (pdf.pages[1].Resources.XObject.Scan.read_raw_bytes() for pdf in (old, new))
    assert old_bytes == new_bytes


@pytest.mark.parametrize("grey", [False, True])
def test_masks_are_enlarged_with_their_images(tmp_path, grey):
    source = tmp_path / "a.pdf"
    with pikepdf.new() as pdf:
        ink = np.full((12, 16, 3), (0, 0, 150), np.uint8)
        pdf_page(pdf, pdf_image(pdf, ink, SMask=pdf_image(pdf, 255 - GREY)))
        pdf_page(pdf, pdf_image(pdf, ink, Mask=pdf_image(pdf, GREY > 127, ImageMask=True, ColorSpace=None)))
        pdf.save(source)
    target = enlarged(source, grey=grey)
    assert sorted(images_of(target)) == [(32, *FLATE), (32, *FLATE), (256, *FAX), (256, *FLATE)]
    assert_look_alike(source, target)


def test_a_jpeg_behind_another_filter(tmp_path):
    source = scanned_pdf(tmp_path / "a.pdf", jpeg=True)
    with pikepdf.open(source, allow_overwriting_input=True) as pdf:
        image = pdf.pages[0].Resources.XObject.Scan
        image.write(zlib.compress(image.read_raw_bytes()), filter=[Name.FlateDecode, Name.DCTDecode])
        pdf.save()
    assert images_of(enlarged(source)) == [(256, *JPEG)]


def test_what_is_left_alone_is_noted(tmp_path):
    with pikepdf.new() as pdf:
        pdf_page(pdf, None, VISIBLE_TEXT)
        pdf.save(tmp_path / "typeset.pdf")
        pdf_page(pdf, None, "96 0 0 72 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G ID az EI")
        pdf_page(pdf, pdf_image(pdf, GREY, Mask=[255, 255]))
        pdf.save(tmp_path / "odd.pdf")
    assert "no scanned page" in enlarge(tmp_path / "typeset.pdf", tmp_path / "a.pdf").notes[0]
    inline, keyed = enlarge(tmp_path / "odd.pdf", tmp_path / "b.pdf").notes
    assert "page 2" in inline and "inline" in inline
    assert "page 3" in keyed and "transparency" in keyed


@pytest.mark.parametrize("password", ["", "needed"])
def test_an_encrypted_file_is_refused(tmp_path, password):
    with pikepdf.open(scanned_pdf(tmp_path / "plain.pdf")) as pdf:
        pdf.save(tmp_path / "a.pdf", encryption=pikepdf.Encryption(owner="owner", user=password))
    assert "a.pdf: it is encrypted" in enlarge(tmp_path / "a.pdf", tmp_path / "b.pdf").error
    assert not (tmp_path / "b.pdf").exists()


def test_a_signed_file_is_refused_but_an_empty_signature_field_is_no_signature(tmp_path):
    with pikepdf.open(scanned_pdf(tmp_path / "plain.pdf")) as pdf:
        field = pdf.make_indirect(pikepdf.Dictionary(FT=Name.Sig, T="Signature"))
        pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[field], SigFlags=1)
        pdf.save(tmp_path / "unsigned.pdf")
        field.V = pikepdf.Dictionary(Type=Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"\0")
        pdf.save(tmp_path / "signed.pdf")
    assert enlarge(tmp_path / "unsigned.pdf", tmp_path / "a.pdf").status == "done"
    assert "signed.pdf: it is digitally signed" in enlarge(tmp_path / "signed.pdf", tmp_path / "b.pdf").error


def test_images_become_a_pdf_of_the_same_sheets_and_back(tmp_path):
    second = Image.fromarray(GREY > 127)
    source = save(tmp_path / "a.tif", RGB, dpi=(96, 96), save_all=True, append_images=[second])
    pdf = enlarged(source, ".pdf")
    for seen, expected in zip(rendered(pdf), (RGB, np.dstack([GREY > 127] * 3) * 255), strict=True):
        assert np.abs(seen - expected).mean() < 6
    assert [page.dpi for page in read_pages(enlarged(pdf, ".tif"))] == [(384, 384)] * 2


@pytest.mark.parametrize("pixels", [GREY, GREY > 127], ids=["grey", "bilevel"])
def test_a_palette_of_greys_keeps_its_profile(tmp_path, pixels):
    with pikepdf.new() as pdf:
        top = 1 if pixels.dtype == bool else 255
        greys = np.linspace(0, 255, top + 1).astype(np.uint8).repeat(3).tobytes()
        space = [Name.Indexed, [Name.ICCBased, pdf.make_stream(srgb_profile(), N=3)], top, greys]
        pdf_page(pdf, pdf_image(pdf, pixels, ColorSpace=space))
        pdf.save(tmp_path / "a.pdf")
    target = enlarged(tmp_path / "a.pdf")
    assert_look_alike(tmp_path / "a.pdf", target)
    with pikepdf.open(target) as pdf:
        assert pdf.pages[0].Resources.XObject.Scan.ColorSpace[1][0] == Name.ICCBased


def test_new_pdfs_keep_to_the_standard(tmp_path):
    poster = save(tmp_path / "poster.tif", GREY[:8].repeat(20, axis=1) * np.uint16(257), dpi=(10, 10))
    deep = scanned_pdf(tmp_path / "deep.pdf", GREY * np.uint16(257))
    with pikepdf.open(enlarged(poster, ".pdf")) as new, pikepdf.open(enlarged(deep)) as edited:
        assert not new.check_pdf_syntax() + edited.check_pdf_syntax()
        assert new.pdf_version >= "1.6"
        assert edited.pdf_version == "1.5"
        page = new.pages[0]
        assert page.MediaBox[2] <= 14400
        assert page.MediaBox[2] * page.UserUnit == 256 * 72
    assert only_page(enlarged(poster, ".pdf", scale=3)).dpi == (30, 30)


def test_lossy_jpeg_2000_stays_so(tmp_path):
    source = save(tmp_path / "a.jp2", RGB, irreversible=True, quality_layers=[8])
    first = enlarged(source, ".pdf", input_dpi=96)
    assert images_of(enlarged(first)) == [(512, 8, "/JPXDecode")]
    assert np.abs(rendered(first)[0] - RGB).mean() < 10
