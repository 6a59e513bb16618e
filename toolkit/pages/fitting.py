"""Converting a page for a format that cannot hold its kind."""

import io
from dataclasses import replace

import numpy as np

from toolkit.image.luminance import Kind
from toolkit.pages.formats import NAMES
from toolkit.pages.page import Page

_ROWS_AT_ONCE = 256


def fit(page: Page, format: str) -> tuple[Page, list[str]]:
    """The page as `format` can hold it, and a note of each thing that is lost."""
    notes, dtype, name = [], page.pixels.dtype.type, NAMES[format]
    if dtype != np.uint8 and (format in ("jpeg", "webp") or (format, dtype) == ("jpeg2000", np.bool_)):
        notes.append(f"the page is converted to 8-bit samples for {name}")
        dtype = np.uint8
    if format != "tiff" and dtype == np.float32:
        notes.append(f"{name} holds no floats, so the page is converted to 16 bits")
        dtype = np.uint16
    to_rgb = page.cmyk and format in ("png", "webp", "jpeg2000")
    flatten = page.has_alpha and (format in ("jpeg", "pdf") or to_rgb)
    if flatten:
        notes.append("its transparency is laid over white")
    if to_rgb:
        notes.append(f"{name} holds no CMYK, so the page is converted to 8-bit RGB")
        dtype = np.uint8
    if flatten or dtype != page.pixels.dtype:
        page = _converted(page, dtype, page.channels - flatten)
    return _as_rgb(page) if to_rgb else page, notes


def _converted(page: Page, dtype: type[np.integer], channels: int) -> Page:
    kind = Kind.of(page.pixels, page.cmyk)
    if channels == page.channels:
        kind = replace(kind, alpha=False)  # alpha stays a channel like the others
    pixels = np.empty((*page.shape, channels), dtype)
    for top in range(0, len(pixels), _ROWS_AT_ONCE):
        levels = kind.planes(page.pixels[top : top + _ROWS_AT_ONCE])[:channels].transpose(1, 2, 0)
        pixels[top : top + _ROWS_AT_ONCE] = np.rint(levels * (np.iinfo(dtype).max / 255))
    return page.with_pixels(pixels[..., 0] if channels == 1 else pixels)


def _as_rgb(page: Page) -> Page:
    from PIL import Image, ImageCms

    image = Image.frombytes("CMYK", page.shape[::-1], page.pixels.tobytes())
    if page.icc:
        rgb = ImageCms.profileToProfile(
            image, io.BytesIO(page.icc), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    else:
        rgb = image.convert("RGB")
    return replace(page.with_pixels(np.asarray(rgb)), cmyk=False, icc=None)


def as_bilevel(page: Page) -> Page:
    if page.bits == 1:
        return page
    from toolkit.pages.threshold import thresholded

    bilevel = page.with_pixels(thresholded(page.grey()))
    return replace(bilevel, cmyk=False, icc=None, lossy=None, png_colour=b"")
