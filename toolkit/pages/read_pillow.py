"""Every image format but TIFF and PDF. Pillow reads the headers, and the pixels up to 8 bits."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from toolkit.compute.arrays import Array
from toolkit.pages import deep_samples, samples
from toolkit.pages.page import TAG_NUMBERS, Dpi, Header, Page
from toolkit.pages.png_chunks import KEYWORDS, metadata_chunks
from toolkit.pages.provenance import Provenance
from toolkit.pages.reading import Unreadable

# Pillow's limit is below an A4 page at 1200 dpi; tk applies its own to every header.
Image.MAX_IMAGE_PIXELS = None

_JFIF_UNITS = {1: 2, 2: 3}  # JFIF's codes for inch and centimetre, as TIFF's
_PAGED = ("png", "webp", "gif")  # other formats' further frames are previews and depth maps


@contextmanager
def open_image(path: Path, format: str) -> Iterator[list[Header]]:
    with _open(path, format) as image:
        if format == "png":
            exif = Image.Exif()
            exif.load(metadata_chunks(path).get(b"eXIf", b""))  # getexif() would decode the pixels
        else:
            exif = image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        dpi = samples.upright_pair(_dpi(image, format, exif), orientation)
        header = partial(
            Header,
            samples.upright_pair((image.height, image.width), orientation),
            dpi,
            (8 if format == "jpeg" else 16) * (4 if image.palette else len(image.getbands())),
            from_camera=ExifTags.Base.FocalLength in exif.get_ifd(ExifTags.IFD.Exif),
        )
        frames = getattr(image, "n_frames", 1) if format in _PAGED else 1
    yield [header(partial(_load, path, format, frame, exif, dpi)) for frame in range(frames)]


def _open(path: Path, format: str) -> Image.Image:
    if format == "heif":
        try:
            import pillow_heif
        except ImportError:
            raise Unreadable("reading HEIC needs pillow-heif: install tk with its extra [heic]") from None
        pillow_heif.register_heif_opener()
    try:
        return Image.open(path, formats=[format.upper()])
    except Image.UnidentifiedImageError:
        raise Unreadable(f"truncated or damaged: its {format.upper()} header cannot be read") from None


def _dpi(image: Image.Image, format: str, exif: Image.Exif) -> Dpi | None:
    if format != "jpeg":
        own = samples.stated_dpi(*image.info.get("dpi", (None, None)))
    else:  # where a JPEG states no dpi, Pillow invents 72
        unit = _JFIF_UNITS.get(image.info.get("jfif_unit", 0))
        own = samples.stated_dpi(*image.info["jfif_density"], unit) if unit else None  # type: ignore[call-arg]
    tag = ExifTags.Base
    in_exif = samples.stated_dpi(
        exif.get(tag.XResolution), exif.get(tag.YResolution), exif.get(tag.ResolutionUnit, 2)
    )
    # JFIF holds whole numbers only, so EXIF is the more exact where they agree.
    return in_exif if not own or (in_exif and np.allclose(own, in_exif, rtol=0, atol=0.5)) else own


def _load(path: Path, format: str, frame: int, exif: Image.Exif, dpi: Dpi | None) -> Page:
    with _open(path, format) as image:
        image.seek(frame)
        pixels = deep_samples.read(path, image)
        if pixels is None:
            pixels = pixels_of(image)
        cmyk = image.mode == "CMYK"
        icc = samples.matching_profile(image.info.get("icc_profile"), pixels, cmyk)
        tags = {
            name: exif.get(number) or image.info.get(KEYWORDS[name]) for name, number in TAG_NUMBERS.items()
        }
        comment = image.info.get("Comment") or (image.info.get("comment") if format == "jpeg" else None)
        if not tags["Description"] and not Provenance.parse(comment):
            tags["Description"] = comment
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    jpeg = path if format == "jpeg" and orientation == 1 else None
    return Page(samples.upright(pixels, orientation), dpi, cmyk, icc, samples.kept_tags(tags), jpeg)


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
