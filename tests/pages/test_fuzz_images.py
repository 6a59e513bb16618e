"""Truncated and byte-flipped files either work or fail in one line, and leave nothing behind."""

import os

import imagecodecs
import numpy as np
import pytest
import tifffile
from page_samples import coloured, enlarge, save, scanned_pdf, srgb_profile, text_page
from PIL import Image

from toolkit.pages.metadata import xmp

ROUNDS = int(os.environ.get("TK_FUZZ_ROUNDS", "40"))
GREY = text_page((40, 48), 10)
RGB = coloured(GREY)
SECOND = {"save_all": True, "append_images": [Image.fromarray(RGB)]}
EXIF = Image.Exif()
EXIF.update({270: "words", 274: 6, 282: 100, 34665: {36867: "1999:05:06 07:08:09"}})
TAGS = {"exif": EXIF.tobytes(), "xmp": xmp.extended(b"", {"dc:title": ["words"]})}
MAKERS = {
    "g4.tif": lambda path: save(path, GREY > 127, compression="group4", dpi=(204, 98)),
    "g3.tif": lambda path: save(path, GREY > 127, compression="group3"),
    "pages.tif": lambda path: save(path, GREY, compression="tiff_lzw", description="words", **SECOND),
    "jpeg.tif": lambda path: tifffile.imwrite(path, RGB, compression="jpeg", tile=(32, 32)),
    "ycbcr.tif": lambda path: Image.fromarray(RGB).convert("YCbCr").save(path),
    "palette.tif": lambda path: Image.fromarray(RGB).quantize(16).save(path, compression="packbits"),
    "big.tif": lambda path: tifffile.imwrite(path, GREY / 255, bigtiff=True, compression="deflate"),
    "a.png": lambda path: save(path, RGB, dpi=(100, 100), icc_profile=srgb_profile()),
    "deep.png": lambda path: path.write_bytes(imagecodecs.png_encode(RGB * np.uint16(257))),
    "a.jpg": lambda path: save(path, RGB, dpi=(100, 100)),
    "a.jp2": lambda path: save(path, GREY * np.uint16(257)),
    "a.pgm": lambda path: save(path, GREY),
    "a.bmp": lambda path: save(path, GREY > 127),
    "a.webp": lambda path: save(path, RGB),
    "tagged.jpg": lambda path: save(path, GREY, **TAGS),
    "tagged.png": lambda path: save(path, GREY, **TAGS),
    "a.gif": lambda path: save(path, GREY, **SECOND),
    "a.avif": lambda path: save(path, RGB),
    "lossy.jp2": lambda path: save(path, RGB, irreversible=True),
    "flate.pdf": lambda path: scanned_pdf(path, GREY),
    "jpeg.pdf": lambda path: scanned_pdf(path, RGB, jpeg=True),
    "fax.pdf": lambda path: save(path, GREY > 127),
}


def damaged(data, random):
    if random.random() < 0.25:
        return data[: random.integers(len(data))]
    flipped = bytearray(data)
    for _ in range(random.integers(1, 4)):
        # Headers and directories lie near the ends, and matter most.
        flipped[int(random.beta(0.3, 0.3) * (len(data) - 1))] ^= int(random.integers(1, 256))
    return flipped


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MAKERS)
def test_damage_is_reported_in_one_line(tmp_path, capfd, name):
    source = tmp_path / name
    target = tmp_path / ("out" + (source.suffix if source.suffix in (".pdf", ".png", ".jpg") else ".tif"))
    MAKERS[name](source)
    data, random, failures = source.read_bytes(), np.random.default_rng(list(name.encode())), 0
    for _ in range(ROUNDS):
        source.write_bytes(damaged(data, random))
        outcome = enlarge(source, target, max_megapixels=4)
        if outcome.error:
            failures += 1
            assert outcome.error.startswith(f"{source}: ")
            assert "\n" not in outcome.error
            assert "cannot be enlarged" not in outcome.error  # which is how an unforeseen exception reads
        else:
            target.unlink()
        assert list(tmp_path.iterdir()) == [source]
    assert failures
    assert capfd.readouterr().err == ""
