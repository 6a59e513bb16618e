"""Damage that decoders only warn of is a failure, and harmless oddities are not."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from page_samples import coloured, only_page, save, text_page

from toolkit.errors import TkError

GREY = text_page((400, 320))
RGB = coloured(GREY)


def overwrite(path, new):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        page = tiff.pages.first
        tiff.filehandle.seek(page.dataoffsets[0] + page.databytecounts[0] // 2)
        tiff.filehandle.write(new)


@pytest.mark.parametrize("noise", [bytes(40), b"\x01\x02\x80\x00\x13" * 4], ids=["zeros", "noise"])
def test_group_4(tmp_path, capfd, noise):
    overwrite(path := save(tmp_path / "a.tif", GREY > 127, compression="group4"), noise)
    with pytest.raises(TkError, match=r"a\.tif: truncated or damaged"):
        only_page(path)
    assert not capfd.readouterr().err


def test_a_received_fax_may_have_a_bad_row_but_not_many(tmp_path):
    overwrite(path := save(tmp_path / "a.tif", GREY > 127, compression="group3"), b"\xaa\xaa")
    pixels = only_page(path).pixels
    assert (pixels != (GREY > 127)).any()
    assert_array_equal(pixels[:150], GREY[:150] > 127)
    overwrite(path, b"\x00\x1a\xaa" * 300)
    with pytest.raises(TkError, match="damaged"):
        only_page(path)


def test_jpeg_in_tiff(tmp_path):
    overwrite(path := save(tmp_path / "a.tif", RGB, compression="jpeg"), b"\xff\xd9")
    with pytest.raises(TkError, match="damaged"):
        only_page(path)


def halved(data):
    return data[: len(data) // 2] + data[-2:]


def zeroed(data):
    """As a download leaves a file whose room was set aside."""
    return data[: len(data) // 2].ljust(4 * len(data), b"\0")


def holed(data):
    return data[: len(data) // 2] + data[len(data) * 5 // 8 :]


@pytest.mark.parametrize("harm", [halved, holed, zeroed, lambda data: data[: data.rindex(b"\xff\xda")]])
@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (GREY, {}),
        (RGB, {}),
        (RGB, {"subsampling": 0, "keep_rgb": True}),
        (RGB, {"progressive": True}),
        (RGB, {"restart_marker_rows": 1}),
    ],
)
def test_jpeg(tmp_path, pixels, options, harm):
    path = save(tmp_path / "a.jpg", pixels, **options)
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(TkError, match=r"a\.jpg: truncated or damaged"):
        only_page(path)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (GREY * np.uint16(16), {"bitspersample": 12}),
        (np.dstack([RGB, GREY]), {"colorspace": "cmyk", "outcolorspace": "ycck", "subsampling": "420"}),
    ],
)
def test_rarer_kinds_of_jpeg(tmp_path, pixels, options):
    path, data = tmp_path / "a.jpg", imagecodecs.jpeg8_encode(pixels, 90, **options)
    path.write_bytes(data)
    assert only_page(path).shape == GREY.shape
    path.write_bytes(halved(data))
    with pytest.raises(TkError, match="damaged"):
        only_page(path)


ODDITIES = {
    "stray bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "stray bytes at the end": lambda data: data[:-2] + b"\1\2\3\4\5\6\7\x08\x09\x0a\x0b" + data[-2:],
    "padding": lambda data: data[:-2] + bytes(500) + data[-2:],
    "no last marker": lambda data: data[:-2],
    "a video after it": lambda data: data + np.random.default_rng(0).bytes(999),
    "zeros in the scan's header": lambda data: data.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\0\0\0", 1),
    "an unknown JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
}


@pytest.mark.parametrize("name", ODDITIES)
def test_an_oddity_is_no_damage_and_hides_none(tmp_path, name):
    path = save(tmp_path / "a.jpg", RGB)
    data, expected = path.read_bytes(), only_page(path).pixels
    path.write_bytes(ODDITIES[name](data))
    assert path.read_bytes() != data
    assert_array_equal(only_page(path).pixels, expected)
    path.write_bytes(ODDITIES[name](halved(data)))
    with pytest.raises(TkError, match="damaged"):
        only_page(path)
