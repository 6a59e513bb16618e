import io
import os
import re
import struct
import sys
import zipfile

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from page_samples import coloured, enlarged, only_page, save, srgb_profile, text_page
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from toolkit.errors import TkError
from toolkit.pages import find_images, read_pages

GREY = text_page()
BILEVEL = GREY > 127
RGB = coloured(GREY)
DEEP = np.random.default_rng(0).integers(0, 65536, (20, 30, 3), np.uint16)


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt", "packbits", "tiff_lzw", "raw"])
@pytest.mark.parametrize("photometric", [0, 1])
def test_bilevel_tiff(tmp_path, compression, photometric):
    path = save(tmp_path / "a.tif", BILEVEL, compression=compression, tiffinfo={262: photometric})
    assert_array_equal(only_page(path).pixels, BILEVEL, strict=True)


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (GREY, {"compression": "lzw", "tile": (32, 32)}, GREY),
        (GREY, {"compression": "packbits", "bigtiff": True, "byteorder": ">"}, GREY),
        (255 - GREY, {"photometric": "miniswhite", "compression": "deflate"}, GREY),
        (GREY >> 4, {"bitspersample": 4}, (GREY >> 4) * 17),
        (np.uint16([[0, 4095]]), {"bitspersample": 12}, np.uint16([[0, 65535]])),
        (np.uint32([[0, 2**32 - 1]]), {}, np.uint16([[0, 65535]])),
        (np.int16([[-32768, 32767]]), {}, np.uint16([[0, 65535]])),
        (DEEP, {"byteorder": ">"}, DEEP),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
        (np.float64([[0.25, np.nan]]), {}, np.float32([[0.25, 0]])),
        (np.dstack([RGB, GREY]), {"photometric": "rgb", "extrasamples": [0]}, RGB),
        (
            np.uint8([[[50, 20, 0, 51]]]),
            {"photometric": "rgb", "extrasamples": [1]},
            np.uint8([[[250, 100, 0, 51]]]),
        ),
        (GREY, {"colormap": np.tile(np.arange(256, dtype="u2")[::-1] * 257, (3, 1))}, 255 - GREY),
        (GREY, {"colormap": coloured(np.arange(256)).T.astype("u2")}, RGB),
    ],
)
def test_tiff_samples_come_to_one_form(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_array_equal(only_page(tmp_path / "a.tif").pixels, expected, strict=True)


def test_lzw_keeps_cmyk_and_survives_a_code_that_is_in_no_table(tmp_path):
    path, cmyk = tmp_path / "a.tif", np.dstack([RGB, GREY])
    tifffile.imwrite(path, cmyk, photometric="separated", compression="lzw", predictor=True, byteorder=">")
    assert_array_equal(only_page(path).pixels, cmyk, strict=True)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.filehandle.seek(tiff.pages.first.dataoffsets[0])
        tiff.filehandle.write(b"\x80\x59\xe0")
    with pytest.raises(TkError, match="damaged"):
        only_page(path)


def test_jpeg_in_tiff_new_and_old(tmp_path):
    tifffile.imwrite(tmp_path / "new.tif", RGB, compression="jpeg", compressionargs={"level": 95})
    stream = io.BytesIO()
    Image.fromarray(RGB).save(stream, "JPEG", quality=95)
    old = tmp_path / "old.tif"
    tags = [(513, "I", 1, 0, False), (514, "I", 1, stream.tell(), False), (512, "H", 1, 1, False)]
    layout = {"shape": RGB.shape, "dtype": "u1", "rowsperstrip": len(RGB), "compression": "jpeg"}
    tifffile.imwrite(
        old, iter([stream.getvalue()]), extratags=[(65000 + c - 512, *r) for c, *r in tags], **layout
    )
    with tifffile.TiffFile(old, mode="r+") as tiff:
        page = tiff.pages.first
        page.tags[259].overwrite(6)
        page.tags[65001].overwrite(page.dataoffsets[0])
        for code, *_ in tags:  # tifffile refuses to write these tags under their own numbers
            tiff.filehandle.seek(page.tags[65000 + code - 512].offset)
            tiff.filehandle.write(code.to_bytes(2, sys.byteorder))
    for path in (tmp_path / "new.tif", old):
        assert np.abs(only_page(path).pixels.astype(int) - RGB).mean() < 8


def test_mixed_pages_are_all_read_and_thumbnails_are_not(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1)
        tiff.write(GREY, resolution=(204, 98), resolutionunit="inch", subifds=1)
        tiff.write(GREY[::2, ::2], subfiletype=1)
        tiff.write(DEEP, resolution=(100, 100), resolutionunit="centimeter")
        tiff.write(BILEVEL, photometric="minisblack")
    pages = list(read_pages(tmp_path / "a.tif"))
    assert [page.dpi for page in pages] == [(204, 98), (254, 254), None]
    for page, expected in zip(pages, (GREY, DEEP, BILEVEL), strict=True):
        assert_array_equal(page.pixels, expected, strict=True)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.tif", "ycbcr.tif", "a.png", "a.jpg", "a.webp", "a.avif"])
def test_orientation_is_applied_once_and_turns_the_dpi(tmp_path, name, orientation):
    image = Image.fromarray(RGB)
    image.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image).convert("L"))
    stored = image.convert("YCbCr") if name == "ycbcr.tif" else image
    stored.save(
        tmp_path / name,
        exif=image.getexif().tobytes(),
        dpi=(200, 100),
        **({} if "tif" in name else {"quality": 98}),
    )
    page = only_page(tmp_path / name)
    assert np.abs(page.grey().astype(int) - expected).mean() < 3
    if name not in ("a.webp", "a.avif"):
        assert page.dpi == ((100, 200) if orientation > 4 else (200, 100))


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        *[(name, BILEVEL) for name in ("a.png", "a.pbm", "a.bmp")],
        *[(name, GREY) for name in ("a.png", "a.pgm", "a.bmp", "a.jp2", "a.gif")],
        *[(name, RGB) for name in ("a.png", "a.ppm", "a.bmp", "a.jp2", "a.webp")],
        *[(name, DEEP[..., 0]) for name in ("a.png", "a.pgm", "a.jp2")],
        ("a.png", np.dstack([GREY, GREY[::-1]])),
    ],
)
def test_lossless_formats_are_exact(tmp_path, name, pixels):
    assert_array_equal(only_page(save(tmp_path / name, pixels, lossless=True)).pixels, pixels, strict=True)


@pytest.mark.parametrize(
    "data",
    [
        imagecodecs.png_encode(DEEP),
        imagecodecs.jpeg2k_encode(DEEP, reversible=True),
        b"P6\n# scanimage\n30 20\n65535\n" + DEEP.astype(">u2").tobytes(),
        b"P3\n30 20\n65535\n" + " ".join(map(str, DEEP.ravel())).encode(),
    ],
    ids=["png", "jp2", "ppm", "plain ppm"],
)
def test_48_bit_colour_is_kept_whatever_the_name(tmp_path, data):
    (tmp_path / "scan").write_bytes(data)
    assert_array_equal(only_page(tmp_path / "scan").pixels, DEEP, strict=True)


def test_transparency_lies_over_white(tmp_path):
    Image.fromarray(GREY).convert("P").save(tmp_path / "a.png", transparency=0)
    assert_array_equal(only_page(tmp_path / "a.png").grey(), np.where(GREY == 0, 255, GREY))


def test_no_dpi_is_invented(tmp_path):
    exif = Image.Exif()
    exif[271] = "maker"
    paths = [save(tmp_path / "a.jpg", exif=exif), save(tmp_path / "a.tif"), save(tmp_path / "a.png")]
    assert [only_page(path).dpi for path in paths] == [None] * 3


def test_a_cameras_second_frame_is_not_a_page(tmp_path):
    path = save(tmp_path / "a.mpo", RGB, save_all=True, append_images=[Image.fromarray(RGB)])
    assert len(list(read_pages(path))) == 1


def test_heic_is_read_with_its_extra_and_refused_without(tmp_path, monkeypatch):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[274] = 6
    path = save(tmp_path / "a.heic", RGB, quality=95, exif=exif.tobytes())
    assert np.abs(only_page(path).pixels.astype(int) - np.rot90(RGB, -1)).mean() < 8
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(TkError, match=r"extra \[heic\]"):
        only_page(path)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.pgm", "a.bmp", "a.webp", "a.jp2", "a.pdf"])
def test_a_truncated_file_is_refused(tmp_path, name):
    path = save(tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(TkError, match=rf"{name}: .*(truncated|damaged)"):
        list(read_pages(path))


def test_a_tiff_cut_between_pages_does_not_pass_for_a_shorter_one(tmp_path):
    path = save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(GREY)])
    with tifffile.TiffFile(path) as tiff:
        second = tiff.pages[1].offset
    os.truncate(path, second)
    with pytest.raises(TkError, match="page 2 is missing"):
        list(read_pages(path))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"some words", "not an image"),
        (b"P5 1 1 255 aP5 1 1 255 b", "several images"),
        (b"P5 90000 90000 255 a", "megapixels"),
    ],
)
def test_the_cause_is_named(tmp_path, data, cause):
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(TkError, match=cause):
        only_page(tmp_path / "a.png")


def test_finding_passes_over_clutter_but_not_over_bad_images(tmp_path):
    wanted = [tmp_path / name for name in ("a/z.png", "b.TIF", "book.djvu", "empty.jpg", "fax.001")]
    for path in (wanted[0], wanted[1], wanted[4], tmp_path / "._b.tif", tmp_path / ".thumbnails/b.png"):
        save(path, format="TIFF")
    for name in ("book.djvu", "Thumbs.db", "notes.txt", ".DS_Store"):
        (tmp_path / name).write_text("BMW P1 sales")
    wanted[3].touch()
    if os.name == "posix":
        (tmp_path / "a/loop").symlink_to(tmp_path)
        os.mkfifo(tmp_path / "pipe")
    assert find_images([tmp_path, tmp_path / "notes.txt"]) == [*wanted, tmp_path / "notes.txt"]
    with pytest.raises(TkError, match="absent: no such file"):
        find_images([tmp_path / "absent"])


def shapes(path):
    return [page.shape for page in read_pages(path)]


def test_pages_that_are_flagged_as_reduced_but_stand_for_no_other(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for pixels in (GREY, GREY[::2, ::2], GREY):
            tiff.write(pixels, subfiletype=3)
        tiff.write(GREY[::4, ::4], subfiletype=1)
    assert shapes(tmp_path / "a.tif") == [(96, 128), (48, 64), (96, 128)]
    with tifffile.TiffWriter(tmp_path / "b.tif") as tiff:
        tiff.write(GREY)
        tiff.write(GREY.T, subfiletype=1)
    assert shapes(tmp_path / "b.tif") == [(96, 128), (128, 96)]


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_the_full_image_may_lie_under_its_thumbnail(tmp_path, compression):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1, subifds=1, resolution=(72, 72))
        tiff.write(GREY, compression=compression, resolution=(200, 200))
    page = only_page(tmp_path / "a.tif")
    assert_array_equal(page.pixels, GREY)
    assert page.dpi == (200, 200)


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_under_one_directory(tmp_path, imagej):
    path, stack = tmp_path / "a.tif", np.stack([GREY, 255 - GREY, GREY[::-1]])
    tifffile.imwrite(path, stack, imagej=imagej, truncate=True, photometric="minisblack")
    assert_array_equal([page.pixels for page in read_pages(path)], stack)
    os.truncate(path, path.stat().st_size - GREY.size - 100)
    with pytest.raises(TkError, match="truncated"):
        shapes(path)


@pytest.mark.parametrize("dtype", [np.uint32, np.int32])
@pytest.mark.parametrize("pixels", [GREY, GREY * np.uint16(257)], ids=["8", "16"])
def test_few_bits_in_32(tmp_path, pixels, dtype):
    tifffile.imwrite(tmp_path / "a.tif", pixels.astype(dtype))
    assert_array_equal(only_page(tmp_path / "a.tif").pixels, pixels, strict=True)


@pytest.mark.parametrize("name", ["a.heic", "a.avif", "a.gif", "a.webp", "a.png"])
def test_each_image_is_a_page(tmp_path, name):
    if name == "a.heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    others = [255 - GREY, GREY[::-1] if name != "a.heic" else GREY[:64]]
    path = save(
        tmp_path / name, GREY, save_all=True, append_images=[*map(Image.fromarray, others)], quality=95
    )
    for page, expected in zip(read_pages(path), [GREY, *others], strict=True):
        assert np.abs(page.grey().astype(int) - expected).mean() < 3


def test_an_avif_of_several_still_images(tmp_path):
    """An alpha plane is an image like any other, once nothing says whose it is."""
    path = save(tmp_path / "a.avif", np.dstack([RGB, GREY[::-1]]), quality=95)
    assert only_page(path).has_alpha
    path.write_bytes(path.read_bytes().replace(b"auxl", b"none"))
    first, second = read_pages(path)
    assert np.abs(first.pixels.astype(int) - RGB).mean() < 8
    assert np.abs(second.grey().astype(int) - GREY[::-1]).mean() < 3


def test_each_frame_of_a_gif_is_decoded_once(tmp_path, monkeypatch):
    frames = [Image.fromarray(np.roll(GREY, shift)) for shift in range(1, 30)]
    path, decoded = save(tmp_path / "a.gif", GREY, save_all=True, append_images=frames), []
    make_decoder = Image._getdecoder
    monkeypatch.setattr(Image, "_getdecoder", lambda *given: decoded.append(1) or make_decoder(*given))
    assert len(shapes(path)) == len(decoded) == 30


def test_an_archive_of_pages_is_found_and_named(tmp_path):
    for name, member in {"a.cbz": "1.pgm", "b.zip": "scans/1.TIF", "c.zip": "notes.txt"}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, b"P5 1 1 255 a")
    found = find_images([tmp_path])
    assert [path.name for path in found] == ["a.cbz", "b.zip"]
    for path in found:
        with pytest.raises(TkError, match=f"{path.name}: it is an archive"):
            shapes(path)


def test_large_png_chunks(tmp_path):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("History", "edit " * 500_000, zip=True)
    profile = srgb_profile() + bytes(2_000_000)
    assert only_page(save(tmp_path / "a.png", RGB, pnginfo=texts, icc_profile=profile)).icc == profile


def test_12_bit_jpeg(tmp_path):
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(GREY * np.uint16(16), 98, bitspersample=12))
    assert np.abs(only_page(tmp_path / "a.jpg").pixels / 256 - GREY).max() < 2


@pytest.mark.parametrize("bits", [1, 4, 12])
def test_jpeg_2000_of_any_depth(tmp_path, bits):
    stored = (GREY * np.uint16(257) >> 16 - bits).astype(np.uint8 if bits < 8 else np.uint16)
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(stored, bitspersample=bits))
    assert np.abs(only_page(tmp_path / "a.jp2").grey() - stored * (255 / (2**bits - 1))).max() < 1


def test_jpeg_2000s_profile_and_display_resolution(tmp_path):
    def box(kind, data):
        return (len(data) + 8).to_bytes(4) + kind + data

    data, profile = save(tmp_path / "a.jp2", RGB).read_bytes(), srgb_profile()
    start = data.index(b"jp2h") - 4
    resolution = box(b"res ", box(b"resd", struct.pack(">4H2b", 100, 254, 30000, 254, 4, 2)))
    header = box(b"jp2h", data[start + 8 : start + 30] + box(b"colr", b"\2\0\0" + profile) + resolution)
    (tmp_path / "a.jp2").write_bytes(data[:start] + header + data[data.index(b"jp2c") - 4 :])
    page = only_page(tmp_path / "a.jp2")
    assert (page.icc, page.dpi) == (profile, (300, 100))


def in_srgb(colour, profile):
    image = Image.new("RGB", (1, 1), colour)
    return ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB")).getpixel(
        (0, 0)
    )


def png_with(path, **chunks):
    info = PngImagePlugin.PngInfo()
    for kind, data in chunks.items():
        info.add(kind.encode(), data)
    return save(path, RGB, pnginfo=info)


def test_colours_stated_in_numbers_become_a_profile(tmp_path):
    points = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    avif = save(tmp_path / "a.avif", RGB)
    avif.write_bytes(re.sub(rb"nclx....", b"nclx\0\x0c\0\x0d", avif.read_bytes(), flags=re.DOTALL))
    paths = [
        avif,
        png_with(tmp_path / "a.png", cICP=b"\x0c\x0d\0\1"),
        png_with(tmp_path / "b.png", cHRM=points),
    ]
    pytest.importorskip("pillow_heif").register_heif_opener()
    paths.append(save(tmp_path / "a.heic", RGB, color_primaries=12, transfer_characteristics=13))
    for path in paths:  # sRGB's red, in Display P3
        assert in_srgb((234, 51, 35), only_page(path).icc) == pytest.approx((255, 0, 0), abs=3), path.name
    linear = png_with(tmp_path / "c.png", gAMA=(100000).to_bytes(4))
    assert in_srgb((55, 55, 55), only_page(linear).icc) == pytest.approx((128,) * 3, abs=1)
    with Image.open(enlarged(linear)) as result:
        assert result.info["gamma"] == 1
    assert only_page(png_with(tmp_path / "d.png", gAMA=(45455).to_bytes(4))).icc is None
