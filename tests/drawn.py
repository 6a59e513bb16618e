"""Seeded pages of the kinds that a network is apt to spoil, and methods that spoil them on purpose."""

from dataclasses import dataclass

import numpy as np
import zxingcpp
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from specimens import text_page

from toolkit.image.bands import Band, to_levels
from toolkit.image.resample import resample

PATCH = 48  # pixels a side, of an area of one tone
SCREENS = ("flat", "ordered", "diffused", "screened")


def toned(kind, tones, rng):
    """A row of patches as uint8; all but flat ones are of 0 and 255."""
    page = np.repeat(tones, PATCH)[None].repeat(PATCH, 0).astype(np.uint8)
    if kind == "flat":
        return page
    if kind == "diffused":
        return np.asarray(Image.fromarray(page).convert("1").convert("L"))
    if kind == "ordered":
        bayer = np.zeros((1, 1))
        for _ in range(3):
            bayer = np.block([[4 * bayer, 4 * bayer + 2], [4 * bayer + 3, 4 * bayer + 1]])
        thresholds = np.tile(4 * bayer + 2, (PATCH // 8, len(tones) * PATCH // 8))
    else:
        y, x = np.indices(page.shape) * np.pi * np.sqrt(2) / rng.uniform(3.5, 6)
        thresholds = 127.5 + 63.75 * (np.cos(x + y) + np.cos(x - y))
    return (page > thresholds) * np.uint8(255)


def patch_means(page, count):
    """Of the middle half of each patch in the page's top row, under a window that no screen beats with."""
    side = page.shape[1] / count
    line = ndimage.gaussian_filter1d(as_grey(page)[: round(side)].astype(float), side / 10, 0)[
        round(side / 2)
    ]
    return ndimage.gaussian_filter1d(line, side / 10)[np.rint((np.arange(count) + 0.5) * side).astype(int)]


def as_grey(page):
    return page * np.uint8(255) if page.dtype == bool else page


def newspaper(rng):
    """Bilevel: a headline, a black box, bullets, thin lines, music and specks, over small print."""
    page = Image.fromarray(text_page(int(rng.integers(99)), size=11, shape=(150, 200), paper=255, ink=0))
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 200, 90), 255)
    draw.text((2, -4), "NEWS", 0, ImageFont.load_default(int(rng.integers(30, 44))), stroke_width=1)
    draw.rectangle((135, 4, int(rng.integers(160, 198)), 40), 0)
    for y in range(50, 70, 4):
        draw.line((5, y, 110, y), 0)
    for x, y in rng.integers((5, 48), (110, 85), (8, 2)).tolist():
        draw.ellipse((x, y, x + 5, y + 4), 0)
    for ends in rng.integers((115, 45) * 2, (198, 88) * 2, (5, 4)).tolist():
        draw.line(ends, 0)
    return (np.asarray(page) > 140) ^ (rng.random((150, 200)) < 0.003)


def code(text, format, module):
    """A barcode or QR code whose modules are `module` pixels wide, as uint8 on white."""
    bars = np.asarray(zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(text, format), scale=8))
    size = [round(side * module / 8) for side in bars.shape[::-1]]
    return np.pad(Image.fromarray(bars).resize(size, Image.Resampling.BOX), 6, constant_values=255)[:90]


def codes_in(page):
    return {found.text for found in zxingcpp.read_barcodes(as_grey(page))}


@dataclass
class Oracle:
    """A perfect method, which knows the truth."""

    truth: np.ndarray
    rows: int = 50

    def bands(self, plane, shape):
        for top in range(0, shape[0], self.rows):
            yield Band(top, to_levels(self.truth[top : top + self.rows]))


def _letters(levels):
    return np.resize(text_page(0, size=12, shape=(60, levels.shape[1] + 12))[:, 12:], levels.shape) < 130


_SPOILERS = {
    "carves": lambda levels: np.where(_letters(levels), 255 - levels, levels),
    "inverts": lambda levels: 255 - levels,
    "lightens": lambda levels: 255 * (levels.clip(0) / 255) ** 0.6,
    "darkens": lambda levels: levels - 20,
    "thresholds": lambda levels: 255.0 * (ndimage.gaussian_filter(levels, 2) > 128),
    "erases": lambda levels: np.full_like(levels, np.median(levels)),
    "fades": lambda levels: (levels + np.median(levels)) / 2,
    "hisses": lambda levels: np.random.default_rng(0).uniform(-100, 355, levels.shape),
    "overflows": lambda levels: np.where(_letters(levels), np.nan, np.inf),
}


@dataclass(frozen=True)
class Bad:
    """A method with one vice."""

    vice: str

    def bands(self, plane, shape):
        yield Band(0, _SPOILERS[self.vice](resample(to_levels(plane), shape, "bicubic")).astype(np.float32))


BAD = {vice: Bad(vice) for vice in _SPOILERS}
