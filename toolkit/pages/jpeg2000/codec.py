"""JPEG 2000's codestream, and the least container around it."""

import io
import struct

import imagecodecs
import numpy as np

from toolkit.compute.arrays import Array
from toolkit.compute.threads import thread_count
from toolkit.pages import pillow, quality, samples
from toolkit.pages.codecs.boxes import box, boxes_in, read_boxes
from toolkit.pages.failures import Unreadable
from toolkit.pages.page import Page, Shape
from toolkit.pages.quality import Lossy
from toolkit.pages.settings import WriteSettings

START = b"\xff\x4f\xff\x51"
_SIGNATURE = box(b"jP  ", b"\r\n\x87\n") + box(b"ftyp", b"jp2 \0\0\0\0jp2 ")
_SPACES = {1: 17, 3: 16, 4: 12}  # the codes of grey, sRGB and CMYK
_BY_CODE = 1  # the method of a colour box that holds no profile
_COMPONENTS = 42  # the offset in a codestream of their depths and subsamplings
_CODING_STYLE = 0xFF52
# The encoder aims at a PSNR. These decibels are about what JPEG gives an enlarged page at each quality.
_PSNR = {1: 26, 10: 33, 30: 38, 55: 41, 75: 44, 85: 46, 95: 51, 100: 58}
_TRUNCATED = 0.8  # of the size that its pixels take losslessly: a smaller codestream was cut to a rate


def codestream_of(data: bytes) -> bytes:
    stream = _box(data, b"jp2c") or data
    if not stream.startswith(START) or len(stream) < _COMPONENTS + 3:
        raise Unreadable("truncated or damaged: a JPEG 2000 header cannot be read")
    return stream


def shape_of(stream: bytes) -> Shape:
    right, bottom, left, top = struct.unpack_from(">4I", stream, 8)
    return bottom - top, right - left


def channels_of(stream: bytes) -> int:
    return int.from_bytes(stream[_COMPONENTS - 2 : _COMPONENTS])


def bits_of(stream: bytes) -> int:
    return (stream[_COMPONENTS] & 0x7F) + 1


def decode_stored(data: bytes) -> Array:
    """The samples as they are stored, or the colours of a palette that `data` holds."""
    return imagecodecs.jpeg2k_decode(data, numthreads=thread_count())


def decode(data: bytes) -> Page:
    """A file or a codestream."""
    stream, header = codestream_of(data), boxes_in(_box(data, b"jp2h"))
    has_palette = b"pclr" in dict(header)
    pixels = decode_stored(data) if has_palette else _pixels(data, stream)
    spaces = [space for kind, space in header if kind == b"colr"]
    icc = next((space[3:] for space in spaces if space[0] != _BY_CODE), b"")
    codes = {int.from_bytes(space[3:7]) for space in spaces if space[0] == _BY_CODE}
    cmyk = _SPACES[4] in codes or icc[16:20] == b"CMYK"
    lossy = None if has_palette else _lossy(stream, pixels)
    # Without its container, a codestream does not say that it is YCC, or which channel is which.
    plain = b"cdef" not in dict(header) and codes <= set(_SPACES.values())
    return Page(pixels, cmyk=cmyk, icc=icc, lossy=lossy, coded=stream if lossy and plain else None)


def _box(data: bytes, kind: bytes) -> bytes:
    return b"" if data.startswith(START) else dict(read_boxes(io.BytesIO(data), [kind])).get(kind, b"")


def _pixels(data: bytes, stream: bytes) -> Array:
    bits = bits_of(stream)
    components = np.frombuffer(stream, np.uint8, 3 * channels_of(stream), _COMPONENTS).reshape(-1, 3)
    if (components != components[0]).any():  # only Pillow brings unlike components together
        return pillow.pixels_of(pillow.open_image(io.BytesIO(data), "JPEG2000"))
    stored = decode_stored(data)
    if bits == 1 and stored.ndim == 2:
        return stored > 0
    if stored.dtype.kind == "i":
        stored = (stored.astype(np.int64) + (1 << bits - 1)).astype(f"u{stored.itemsize}")
    return samples.full_range(stored, (1 << bits) - 1)


def _lossy(stream: bytes, pixels: Array) -> Lossy | None:
    """How the codestream lost detail, if it did. Even the reversible wavelet may have been cut short."""
    start = 2
    while start < len(stream) and int.from_bytes(stream[start : start + 2]) != _CODING_STYLE:
        start += 2 + int.from_bytes(stream[start + 2 : start + 4])
    if stream[start + 13 : start + 14] == b"\1":
        small = pixels.dtype != np.bool_ and 3 * len(stream) < pixels.nbytes  # grain allows no such ratio
        if not small or len(stream) > _TRUNCATED * len(_encoded(pixels, None)):
            return None
    return Lossy("jpeg2000", len(stream), pixels.shape[0] * pixels.shape[1])


def encode(page: Page, settings: WriteSettings) -> bytes:
    """The page's codestream."""
    if not quality.is_lossy(page.lossy, settings):
        return _encoded(page.pixels, None)
    count = page.shape[0] * page.shape[1]
    return quality.compress(lambda level: _encoded(page.pixels, level), count, page.lossy, settings)


def _encoded(pixels: Array, level: int | None) -> bytes:
    decibels = level and round(np.interp(level, list(_PSNR), list(_PSNR.values())))
    aim = {"level": decibels, "reversible": False} if level else {}
    options = {"codecformat": "j2k", "planar": False, "numthreads": thread_count(), **aim}
    return bytes(imagecodecs.jpeg2k_encode(np.ascontiguousarray(pixels), **options))


def contained(stream: bytes, page: Page, header: bytes = b"", extras: bytes = b"") -> bytes:
    """A JP2 file, with further boxes in its `header`, and `extras` after that."""
    colours = page.channels - page.has_alpha
    space = b"\2\0\0" + page.icc if page.icc else struct.pack(">B2xI", _BY_CODE, _SPACES[colours])
    size = struct.pack(">IIHBB2x", *page.shape, page.channels, stream[_COMPONENTS], 7)
    boxes = box(b"ihdr", size) + box(b"colr", space)
    if page.has_alpha:  # each channel's number, whether it is opacity, and its colour
        roles = [struct.pack(">3H", n, 0, n + 1) for n in range(colours)] + [
            struct.pack(">3H", colours, 1, 0)
        ]
        boxes += box(b"cdef", page.channels.to_bytes(2) + b"".join(roles))
    return _SIGNATURE + box(b"jp2h", boxes + header) + extras + box(b"jp2c", stream)
