"""Decoding one PDF image. pikepdf's own conversion cuts 16-bit colour and merges masks in."""

import io
from typing import Any

import imagecodecs
import numpy as np
import pikepdf
from pikepdf import Name
from PIL import Image

from toolkit.compute.arrays import Array
from toolkit.pages import deep_samples, samples
from toolkit.pages.page import Dpi, Page
from toolkit.pages.read_pillow import pixels_of
from toolkit.pages.reading import Unreadable

pikepdf.PdfImage.MAX_IMAGE_PIXELS = None  # tk applies its own limit to every header

_CHANNELS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3, "/DeviceCMYK": 4}


def obstacle(image: pikepdf.Object | None) -> str | None:
    """Why this image must stay as it is, if it must."""
    if image is None:
        return "it is inline in the page's content"
    if isinstance(image.get("/Mask"), pikepdf.Array):
        return "its transparency is keyed to exact colours"
    if "/Matte" in image.get("/SMask", {}) or image.get("/SMaskInData"):
        return "its transparency is mixed into its colours"
    if any(each and each.get("/EncodedByteAlign") for each in _as_list(image.get("/DecodeParms"))):
        return "it uses byte-aligned fax coding"
    if not channels_of(colour_space(image)):
        return "its colours are not grey, RGB or CMYK"
    return None


def colour_space(image: pikepdf.Object) -> Any:
    """The space of the image's colours, behind any palette. None for masks and some JPEG 2000."""
    space = image.get("/ColorSpace")
    return space[1] if _family(space) == "/Indexed" else space  # type: ignore[index]


def channels_of(space: Any) -> int | None:
    if space is None:
        return 1
    return int(space[1].N) if _family(space) == "/ICCBased" else _CHANNELS.get(_family(space))


def is_lossy(image: pikepdf.Object) -> bool:
    return _filters(image)[-1:] in (["/DCTDecode"], ["/JPXDecode"])


def _filters(image: pikepdf.Object) -> list[str]:
    return [str(name) for name in _as_list(image.get("/Filter"))]


def decode(image: pikepdf.Object, orientation: int, dpi: Dpi | None) -> Page:
    """The image with its palette and /Decode applied. A stencil is black where it paints."""
    space = colour_space(image)
    pixels = _stored_samples(image)
    ranges = np.array([float(bound) for bound in _as_list(image.get("/Decode"))]).reshape(-1, 2)
    if _family(image.get("/ColorSpace")) == "/Indexed":
        table, channels = image.ColorSpace[3], channels_of(space) or 1
        entries = np.frombuffer(
            table.read_bytes() if isinstance(table, pikepdf.Stream) else bytes(table), np.uint8
        )
        palette = entries[: len(entries) // channels * channels].reshape(-1, channels)
        if len(ranges):
            order = np.linspace(ranges[0, 0], ranges[0, 1], 1 << int(image.BitsPerComponent))
            palette = palette[np.rint(order).astype(int).clip(0, len(palette) - 1)]
        pixels = samples.from_palette(pixels, palette)
    else:
        if pixels.dtype != np.bool_ and not is_lossy(image):
            pixels = samples.full_range(pixels, (1 << int(image.BitsPerComponent)) - 1)
        if (ranges != (0, 1)).any():
            pixels = _remapped(pixels, ranges)
    cmyk = pixels.shape[2:] == (4,)
    icc = space[1].read_bytes() if _family(space) == "/ICCBased" else None
    return Page(samples.upright(pixels, orientation), dpi, cmyk, samples.matching_profile(icc, pixels, cmyk))


def _stored_samples(image: pikepdf.Object) -> Array:
    filters, rows, columns = _filters(image), int(image.Height), int(image.Width)
    if filters[-1:] == ["/CCITTFaxDecode"]:
        return _fax(image)
    if is_lossy(image):
        with pikepdf.new() as scratch:
            data = _bare_copy(scratch, image, len(filters) - 1).read_bytes(
                pikepdf.StreamDecodeLevel.specialized
            )
        return _photograph(data, filters[-1], (rows, columns))

    indexed = _family(image.get("/ColorSpace")) == "/Indexed"
    channels = 1 if indexed else channels_of(colour_space(image)) or 1
    bits = int(image.get("/BitsPerComponent", 1))
    data = image.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    size = rows * ((columns * channels * bits + 7) // 8)
    if len(data) < size or bits not in (1, 2, 4, 8, 16):
        raise Unreadable("damaged: part of an image is missing")
    if bits < 8:
        flat = imagecodecs.packints_decode(data[:size], np.uint8, bits, runlen=columns * channels)
    else:
        flat = np.frombuffer(data, f">u{bits // 8}", rows * columns * channels)
    if channels > 1:
        return flat.reshape(rows, columns, channels)
    return flat.reshape(rows, columns).view(np.bool_ if bits == 1 else flat.dtype)


def _fax(image: pikepdf.Object) -> Array:
    """pikepdf wraps the data as a TIFF. Pillow would print a line for each bad row of it."""
    from tifffile import PHOTOMETRIC, TiffFile

    wrapped = io.BytesIO()
    with pikepdf.new() as scratch:
        pikepdf.PdfImage(_bare_copy(scratch, image, len(_filters(image)))).extract_to(stream=wrapped)
    with TiffFile(io.BytesIO(wrapped.getvalue())) as tiff:
        inverted = tiff.pages.first.photometric == PHOTOMETRIC.MINISWHITE
    return imagecodecs.tiff_decode(wrapped.getvalue()) ^ inverted


def _photograph(data: bytes, filter: str, shape: tuple[int, int]) -> Array:
    jpeg = filter == "/DCTDecode"
    try:
        picture = Image.open(io.BytesIO(data), formats=["JPEG" if jpeg else "JPEG2000"])
    except Image.UnidentifiedImageError:
        raise Unreadable("damaged: an image's header cannot be read") from None
    if picture.size[::-1] != shape:
        raise Unreadable("damaged: an image is not the size that the PDF says")
    pixels = None if jpeg else deep_samples.jpeg2000(data)
    pixels = pixels_of(picture) if pixels is None else pixels
    if picture.mode in ("LA", "RGBA"):  # PDF ignores this alpha
        return pixels[..., 0] if picture.mode == "LA" else pixels[..., :3]
    # Pillow inverts every CMYK JPEG, as Adobe's programs do; in a PDF only /Decode does.
    return ~pixels if jpeg and picture.mode == "CMYK" else pixels


def _bare_copy(scratch: pikepdf.Pdf, image: pikepdf.Object, filter_count: int) -> pikepdf.Stream:
    """The image's data as a plain bilevel image, behind only its first `filter_count` filters."""
    copy = scratch.make_stream(image.read_raw_bytes(), Subtype=Name.Image, ColorSpace=Name.DeviceGray)
    copy.Width, copy.Height, copy.BitsPerComponent = int(image.Width), int(image.Height), 1
    copy.Filter = [Name(name) for name in _filters(image)[:filter_count]]
    settings = _as_list(image.get("/DecodeParms"))[:filter_count]
    copy.DecodeParms = [pikepdf.Dictionary(dict(each.items())) if each else None for each in settings]
    return copy


def _remapped(pixels: Array, ranges: Array) -> Array:
    if pixels.dtype == np.bool_ and (ranges == (1, 0)).all():
        return ~pixels
    pixels = pixels * np.uint8(255) if pixels.dtype == np.bool_ else pixels.copy()
    top = np.iinfo(pixels.dtype).max
    for plane, (low, high) in zip(np.atleast_3d(pixels).transpose(2, 0, 1), ranges, strict=False):
        plane[...] = np.rint(np.linspace(low, high, top + 1).clip(0, 1) * top).astype(pixels.dtype)[plane]
    return pixels


def _family(space: Any) -> str:
    return str(space[0] if isinstance(space, pikepdf.Array) else space)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, pikepdf.Array) else [value]
