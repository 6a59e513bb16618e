"""BMP and GIF, and what the other formats that Pillow decodes have in common with them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from toolkit.compute.arrays import Array
from toolkit.pages import samples
from toolkit.pages.failures import Unreadable
from toolkit.pages.metadata import exif
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Header, Page
from toolkit.pages.stored import Stored

# Pillow's limit is below an A4 page at 1200 dpi; tk applies its own to every header.
Image.MAX_IMAGE_PIXELS = None


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    with open_frames(path, "BMP", "GIF") as (image, decoders):
        across, down = image.info.get("dpi", (0, 0))
        yield [
            stored(image, partial(_page, decode), resolution=(across, down, 2)).header()
            for decode in decoders
        ]


def _page(decode: Callable[[], Array]) -> Page:
    return Page(decode())


def open_image(source: Path | BinaryIO, *formats: str) -> Image.Image:
    try:
        return Image.open(source, formats=formats)
    except Image.UnidentifiedImageError:
        raise Unreadable("truncated or damaged: its header cannot be read") from None


@contextmanager
def open_frames(path: Path, *formats: str) -> Iterator[tuple[Image.Image, list[Callable[[], Array]]]]:
    """The image, undecoded, and a function for the pixels of each of its frames."""

    def only_frame() -> Array:
        with open_image(path, *formats) as own:  # so that Pillow's copy of the pixels is freed
            return pixels_of(own)

    def frame(index: int) -> Array:
        image.seek(index)  # each is drawn over the one before, so all share one decoder
        return pixels_of(image)

    with open_image(path, *formats) as image:
        count = getattr(image, "n_frames", 1)
        yield image, [partial(frame, index) for index in range(count)] if count > 1 else [only_frame]


def stored(
    image: Image.Image,
    decode: Callable[[], Page],
    metadata: Metadata | None = None,
    resolution: tuple[float, float, int] | None = None,
) -> Stored:
    bits = 16 * (4 if image.palette else len(image.getbands()))
    metadata = metadata or Metadata(
        exif.read((image.info.get("exif") or b"").removeprefix(exif.PREFIX)), image.info.get("xmp") or b""
    )
    return Stored((image.height, image.width), bits, decode, metadata, resolution)


def pixels_of(image: Image.Image) -> Array:
    """An image's samples, in one of the forms that `Page` describes."""
    image.load()
    if image.mode == "PA" or "transparency" in image.info or (image.palette and image.palette.mode == "RGBA"):
        image = image.convert("LA" if image.mode in ("1", "L") else "RGBA")
    if image.mode == "P":
        palette = np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)
        return samples.from_palette(np.asarray(image), palette)
    if image.mode == "1":
        return np.asarray(image.convert("L")) > 0  # Pillow's own bool arrays hold bytes of 255
    if image.mode.startswith("I"):
        return np.asarray(image).astype(np.uint16, copy=False)
    return np.asarray(image if image.mode in ("L", "LA", "RGB", "RGBA", "CMYK") else image.convert("RGB"))
