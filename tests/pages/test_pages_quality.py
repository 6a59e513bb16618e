"""A lossy page is written about as its source was."""

import io

import numpy as np
import pikepdf
import pytest
import tifffile
from numpy.testing import assert_array_equal
from page_samples import coloured, enlarged, only_page, save, text_page
from PIL import Image, JpegImagePlugin

from toolkit.pages.quality import Lossy, compress
from toolkit.pages.settings import WriteSettings

GRAIN = np.random.default_rng(0).normal(0, 3, (240, 320, 1))
RGB = (coloured(text_page((240, 320)), paper=(240, 235, 215)) + GRAIN).clip(0, 255).astype(np.uint8)
SOURCES = {
    "a.jpg": {"quality": 60},
    "fine.jpg": {"quality": 95, "subsampling": 0},
    "coarse.jpg": {"quality": 25, "optimize": True},
    "a.pdf": {"quality": 60},
    "a.tif": {"compression": "jpeg", "quality": 70},
    "a.webp": {"quality": 70},
    "a.jp2": {"irreversible": True, "quality_layers": [12], "mct": 1},
    "reversible.jp2": {"quality_layers": [12], "mct": 1},
}


def error(path, truth):
    return np.sqrt(np.mean((only_page(path).pixels.astype(float) - only_page(truth).pixels) ** 2))


def coding(file):
    with Image.open(file) as image:
        return image.quantization, JpegImagePlugin.get_sampling(image)


@pytest.mark.parametrize("name", SOURCES)
def test_it_grows_seven_times_at_most_and_loses_no_more_than_its_source_did(tmp_path, name):
    source = save(tmp_path / name, RGB, **SOURCES[name])
    target = enlarged(source, scale=3)
    assert target.stat().st_size <= 7 * source.stat().st_size
    assert error(target, enlarged(source, ".png", scale=3)) < error(source, save(tmp_path / "truth.png", RGB))


@pytest.mark.parametrize(("quality", "subsampling"), [(40, 2), (75, 1), (92, 0)])
def test_jpeg_keeps_its_quality_and_subsampling(tmp_path, quality, subsampling):
    source = save(tmp_path / "a.jpg", RGB, quality=quality, subsampling=subsampling)
    assert coding(enlarged(source)) == coding(source)
    with pikepdf.open(enlarged(source, ".pdf")) as pdf:
        assert coding(io.BytesIO(pdf.pages[0].Resources.XObject.Scan.read_raw_bytes())) == coding(source)


def test_a_lossless_page_becomes_a_jpeg_of_quality_95_without_subsampling(tmp_path):
    reference = save(tmp_path / "reference.jpg", RGB, quality=95, subsampling=0)
    assert coding(enlarged(save(tmp_path / "a.png", RGB), ".jpg")) == coding(reference)


@pytest.mark.parametrize("suffix", [".jpg", ".pdf", ".tif", ".webp", ".jp2"])
def test_quality_and_lossless_override_the_source(tmp_path, suffix):
    source = save(tmp_path / "a.jpg", RGB[:100], quality=70, subsampling=0)
    truth, results = enlarged(source, ".png"), []
    for quality in (30, 90):
        target = enlarged(source, suffix, write=WriteSettings(quality=quality))
        results.append((target.stat().st_size, error(target, truth)))
    (small, rough), (large, fine) = results
    assert small < 0.7 * large
    assert rough > fine > 0
    if suffix != ".jpg":
        assert error(enlarged(source, suffix, write=WriteSettings(lossless=True)), truth) == 0


@pytest.mark.parametrize("pixels", [RGB[:99, :77], RGB[:99, :77, 0]], ids=["colour", "grey"])
def test_libtiff_reads_the_jpeg_in_a_tiff(tmp_path, pixels):
    source = save(tmp_path / "a.jpg", pixels)
    target = enlarged(source, ".tif", scale=3, write=WriteSettings(quality=80))
    with Image.open(target) as image:
        assert image.info["compression"] == "jpeg"
        assert np.abs(np.asarray(image).astype(int) - only_page(target).pixels).max() <= 1


def test_another_formats_lossy_page_loses_nothing_more_as_a_tiff(tmp_path):
    with tifffile.TiffFile(enlarged(save(tmp_path / "a.jpg", RGB), ".tif")) as tiff:
        assert tiff.pages.first.compression == tifffile.COMPRESSION.ADOBE_DEFLATE


@pytest.mark.parametrize(
    ("name", "suffix"), [("a.jpg", None), ("a.jpg", ".pdf"), ("a.webp", None), ("a.jp2", None)]
)
def test_a_page_that_passes_through_is_not_compressed_again(tmp_path, name, suffix):
    source = save(tmp_path / name, RGB, **SOURCES[name])
    assert_array_equal(
        only_page(enlarged(source, suffix, dpi=300, input_dpi=300)).pixels, only_page(source).pixels
    )


@pytest.mark.parametrize(
    ("known", "size", "expected"),
    [(80, 9000, 80), (80, 1030, 68), (80, 1, 38), (20, 1, 20), (None, 1500, 85), (None, 9000, 95)],
)
def test_quality_gives_way_to_size_but_only_so_far(known, size, expected):
    source = Lossy("jpeg", size, 100, known)
    assert len(compress(lambda level: bytes(100 * level), 900, source, WriteSettings())) == 100 * expected
