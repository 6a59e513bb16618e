"""Unusual PDF images, against what PDFium draws of them."""

import io

import imagecodecs
import numpy as np
import pikepdf
import pytest
import tifffile
from numpy.testing import assert_array_equal
from page_samples import coloured, enlarge, enlarged, only_page, pdf_image, rendered, text_page
from pikepdf import Name
from PIL import Image

from toolkit.pages import read_pages

GREY = text_page((96, 160))
RGB = coloured(GREY)
WIDE = text_page((96, 1728)) > 127


def sheet(path, draw, size=(160, 96)):
    """A page of one point for each pixel. `draw` gives its images by name, and its content."""
    with pikepdf.new() as pdf:
        images, content = draw(pdf)
        page = pdf.add_blank_page(page_size=size)
        page.Resources = pikepdf.Dictionary(XObject=images)
        page.Contents = pdf.make_stream(content.encode())
        pdf.save(path)
    return path


def coded(path, data, codec, shape=GREY.shape, **entries):
    def draw(pdf):
        usual = {"Width": shape[1], "Height": shape[0], "ColorSpace": Name.DeviceGray, "Filter": Name(codec)}
        bits = 1 if "Fax" in codec else 8
        stated = {"BitsPerComponent": bits, **usual, **entries}
        image = pdf.make_stream(bytes(data), Subtype=Name.Image, **{k: v for k, v in stated.items() if v})
        return {"/I": image}, f"{shape[1]} 0 0 {shape[0]} 0 0 cm /I Do"

    return sheet(path, draw, shape[::-1])


def fax(pixels, compression, options=0):
    file = io.BytesIO()
    tags = {278: len(pixels), 292: options} if options else {278: len(pixels)}
    Image.fromarray(~pixels).save(file, "TIFF", compression=compression, tiffinfo=tags)
    with tifffile.TiffFile(io.BytesIO(file.getvalue())) as tiff:
        return file.getvalue()[tiff.pages.first.dataoffsets[0] :][: tiff.pages.first.databytecounts[0]]


def jpeg(pixels, rows=None, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=90, **options)
    data = file.getvalue()
    if rows is None:
        return data
    frame = data.index(b"\xff\xc0") + 5
    late = b"" if rows else b"\xff\xdc\0\4" + len(pixels).to_bytes(2)
    return data[:frame] + rows.to_bytes(2) + data[frame + 2 : -2] + late + data[-2:]


def jpx(pixels, bits, **options):
    return imagecodecs.jpeg2k_encode(pixels, bitspersample=bits, codecformat="jp2", **options)


FAX, DCT, JPX = "/CCITTFaxDecode", "/DCTDecode", "/JPXDecode"
COLOUR = {"ColorSpace": Name.DeviceRGB}
PALETTE = [Name.Indexed, Name.DeviceRGB, 15, coloured(np.arange(16) * 17).tobytes()]
IMAGES = {
    "columns beyond width": (fax(GREY > 127, "group4"), FAX, (96, 157), {"/K": -1, "/Columns": 160}, {}),
    "black as 1": (
        fax(GREY < 127, "group4"),
        FAX,
        (96, 160),
        {"/K": -1, "/Columns": 160, "/BlackIs1": True},
        {},
    ),
    "fewer rows": (fax(GREY > 127, "group4"), FAX, (120, 160), {"/K": -1, "/Columns": 160}, {}),
    "default parameters": (fax(WIDE, "group3"), FAX, WIDE.shape, None, {}),
    "two-dimensional": (fax(WIDE, "group3", 1), FAX, WIDE.shape, {"/K": 4}, {}),
    "byte-aligned": (fax(WIDE, "tiff_ccitt"), FAX, WIDE.shape, {"/EncodedByteAlign": True}, {}),
    "no colour transform": (jpeg(RGB), DCT, (96, 160), {"/ColorTransform": 0}, COLOUR),
    "stored as RGB": (jpeg(RGB, keep_rgb=True), DCT, (96, 160), {"/ColorTransform": 1}, COLOUR),
    "height at its most": (jpeg(GREY, 65535), DCT, (96, 160), None, {}),
    "taller than stated": (jpeg(GREY), DCT, (60, 160), None, {}),
    "shorter than stated": (jpeg(GREY), DCT, (110, 160), None, {}),
    "wider than stated": (jpeg(GREY), DCT, (96, 150), None, {}),
    "indexed": (jpx(GREY >> 4, 4), JPX, (96, 160), None, {"ColorSpace": PALETTE, "BitsPerComponent": 4}),
    "larger than stated": (jpx(GREY, 8), JPX, (60, 150), None, {}),
    "no stated space": (jpx(RGB, 8), JPX, (96, 160), None, {"ColorSpace": None, "BitsPerComponent": None}),
}


@pytest.mark.parametrize("name", IMAGES)
def test_an_image_is_read_as_it_is_drawn(tmp_path, name):
    data, codec, shape, parameters, entries = IMAGES[name]
    source = coded(tmp_path / "a.pdf", data, codec, shape, DecodeParms=parameters, **entries)
    (seen,) = rendered(source, 1, 1)
    assert seen.std() > 20
    page = only_page(source)
    if page.shape == shape:
        assert np.abs(np.atleast_3d(page.pixels * 255 if page.bits == 1 else page.pixels) - seen).max() <= 2
    else:
        assert page.shape == GREY.shape
    assert np.abs(rendered(enlarged(source), 2, 2)[0] - seen).mean() < 8


@pytest.mark.parametrize("rows", [0, 3508])
def test_a_jpeg_whose_height_was_not_yet_known(tmp_path, rows):
    expected = only_page(coded(tmp_path / "known.pdf", jpeg(GREY), DCT)).pixels
    assert_array_equal(only_page(coded(tmp_path / "a.pdf", jpeg(GREY, rows), DCT)).pixels, expected)
    (tmp_path / "a.jpg").write_bytes(jpeg(GREY, 0))
    assert_array_equal(only_page(tmp_path / "a.jpg").pixels, expected)


def test_one_bit_jpeg_2000_is_black_and_white(tmp_path):
    source = coded(tmp_path / "a.pdf", jpx(GREY >> 7, 1), JPX, BitsPerComponent=1)
    assert_array_equal(only_page(source).pixels, GREY > 127, strict=True)
    assert_array_equal(rendered(source, 1, 1)[0][..., 0] > 64, GREY > 127)


@pytest.mark.parametrize("suffix", [".pdf", ".png"])
@pytest.mark.parametrize(
    "name", ["columns beyond width", "default parameters", "two-dimensional", "stored as RGB"]
)
def test_damage_is_a_failure(tmp_path, name, suffix):
    data, codec, shape, parameters, entries = IMAGES[name]
    half = data[: len(data) // 2] + data[-2:]
    source = coded(tmp_path / "a.pdf", half, codec, shape, DecodeParms=parameters, **entries)
    with pikepdf.open(source, allow_overwriting_input=True) as pdf:
        pdf.pages[0].contents_add(b" 0 0 0.1 0.1 re f")  # so that the page is drawn
        pdf.save()
    assert "a.pdf: truncated or damaged" in enlarge(source, tmp_path / f"b{suffix}").error


def tiled(rows, columns, clip=False, pixels=GREY, gap=0):
    def draw(pdf):
        images, content, shared = {}, "", {}
        for top in range(0, 96, rows):
            for left in range(0, 160, columns):
                tile, name = pixels[top : top + rows, left : left + columns], f"/T{top}.{left}"
                images[name] = shared.setdefault(tile.tobytes(), pdf_image(pdf, tile))
                height, width = tile.shape[:2]
                x, y = left, 96 - top - height - gap * top / rows
                content += f"q {f'{x} {y} {width} {height} re W n' * clip} {width} 0 0 {height} {x} {y} cm "
                content += f"{name} Do Q "
        return images, content

    return draw


@pytest.mark.parametrize("suffix", [".pdf", ".tif"])
@pytest.mark.parametrize("layout", [(4, 160), (40, 64), (7, 160, True), (96, 50, False, RGB)])
def test_strips_and_tiles_are_one_image(tmp_path, layout, suffix):
    whole = enlarged(sheet(tmp_path / "whole.pdf", tiled(96, 160, *layout[2:])), suffix)
    target = enlarged(sheet(tmp_path / "a.pdf", tiled(*layout)), suffix)
    assert_array_equal(only_page(target).pixels, only_page(whole).pixels, strict=True)
    if suffix == ".pdf":
        assert_array_equal(rendered(target, 2, 1), rendered(whole, 2, 1))
        with pikepdf.open(target) as pdf:
            assert len(pdf.pages[0].Resources.XObject) == 1
            assert not pdf.check_pdf_syntax()


def test_images_that_lie_apart_stay_apart(tmp_path):
    source = sheet(tmp_path / "a.pdf", tiled(32, 160, gap=2))
    assert len(enlarge(source, tmp_path / "b.pdf").pages) == 3
    assert len(list(read_pages(source))) == 1


def test_a_form_that_is_drawn_twice_is_no_pair_of_tiles(tmp_path):
    def draw(pdf):
        form = pdf.make_stream(b"160 0 0 48 0 0 cm /I Do", Subtype=Name.Form, BBox=[0, 0, 160, 96])
        form.Resources = pikepdf.Dictionary(XObject={"/I": pdf_image(pdf, GREY[:48])})
        return {"/F": form}, "/F Do 1 0 0 1 0 48 cm /F Do"

    source = sheet(tmp_path / "a.pdf", draw)
    assert [page.shape for page in enlarge(source, tmp_path / "b.pdf").pages] == [(96, 320)]
