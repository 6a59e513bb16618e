"""libtiff, which codes fax data, and is alone in passing on its decoders' warnings.

A fax or JPEG decoder that meets damage only warns, and makes up the rest of the page.
"""

import logging
import re
import threading
from typing import Any

import imagecodecs

from toolkit.compute.arrays import Array
from toolkit.pages import samples
from toolkit.pages.codecs import ifd
from toolkit.pages.failures import Unreadable
from toolkit.pages.page import Shape

GROUP3, GROUP4, JPEG = 3, 4, 7  # TIFF's codes
_DAMAGED = "truncated or damaged: part of a page's fax data cannot be decoded"
_BAD_ROW = re.compile(r"at line (\d+) of (?:strip|tile) (\d+)")
_TOLERATED_ROWS = 0.05  # Group 3 starts afresh on each row, and fax machines accept this share of bad ones

_listening = threading.local()


def _withhold(record: logging.LogRecord) -> bool:
    if (heard := getattr(_listening, "heard", None)) is not None:
        heard.append(record.getMessage())
    return heard is None


_log = logging.getLogger("imagecodecs")
_log.setLevel(logging.WARNING)
_log.addFilter(_withhold)


def try_decoding(tiff: Any) -> tuple[Array | None, list[str]]:
    """The stored samples of a TIFF's first page, unless libtiff gives up, and what it warns of."""
    heard: list[str] = []
    _listening.heard = heard
    try:
        return imagecodecs.tiff_decode(tiff, 0, verbose=True), heard
    except imagecodecs.TiffError:
        return None, heard
    finally:
        _listening.heard = None


def decode_fax(tiff: Any, compression: int, rows_per_strip: int) -> Array:
    """The stored bits of a TIFF's first page."""
    bits, heard = try_decoding(tiff)
    if bits is None:
        raise Unreadable(_DAMAGED)
    rows = _bad_rows(heard, rows_per_strip) - {len(bits) - 1}  # many scanners end the last row badly
    if len(rows) > (0 if compression == GROUP4 else _TOLERATED_ROWS * len(bits)):
        raise Unreadable(_DAMAGED)
    return bits


def check_group4(strip: bytes, shape: Shape) -> None:
    """For a PDF, in which the data may end before the image does, if it ends properly."""
    _, heard = try_decoding(wrapped(strip, GROUP4, shape))
    rows = min(_bad_rows(heard, 0), default=shape[0])
    if rows >= shape[0] - 1:
        return
    ink = decode_fax(wrapped(strip, GROUP4, (max(rows, 1), shape[1])), GROUP4, rows)
    if encode_group4(~ink) != strip.rstrip(b"\0\r\n"):  # there is one way only to code a picture
        raise Unreadable(_DAMAGED)


def check_group3(strip: bytes, shape: Shape, two_dimensional: bool) -> None:
    """For a PDF, in which rows need not start with the code that libtiff finds them by."""
    if re.match(rb"\0[\0-\x1f]", strip):
        decode_fax(wrapped(strip, GROUP3, shape, fax_options=two_dimensional), GROUP3, shape[0])


def _bad_rows(warnings: list[str], rows_per_strip: int) -> set[int]:
    places = filter(None, map(_BAD_ROW.search, warnings))
    return {int(place[2]) * rows_per_strip + int(place[1]) for place in places}


def encode_group4(pixels: Array) -> bytes:
    """A bilevel page as one strip, with black as 1."""
    with samples.inverted(pixels) as ink:
        tiff = imagecodecs.tiff_encode(ink, compression="ccittfax4", rowsperstrip=len(ink))
    fields = ifd.read(tiff)
    start, length = (int(fields[tag].number or 0) for tag in (273, 279))
    return bytes(tiff[start : start + length])


def wrapped(
    strip: bytes, compression: int, shape: Shape, channels: int = 1, bits: int = 1, fax_options: int = 0
) -> bytes:
    """A TIFF of one strip of fax or JPEG data."""
    fields = {
        256: ifd.Field.of(ifd.LONG, shape[1]),
        257: ifd.Field.of(ifd.LONG, shape[0]),
        258: ifd.Field.of(ifd.SHORT, bits),
        259: ifd.Field.of(ifd.SHORT, compression),
        262: ifd.Field.of(ifd.SHORT, 6 if channels == 3 else 1),  # only YCbCr may be subsampled
        273: ifd.Field.of(ifd.LONG, 0),
        277: ifd.Field.of(ifd.SHORT, channels),
        279: ifd.Field.of(ifd.LONG, len(strip)),
        292: ifd.Field.of(ifd.LONG, fax_options),
    }
    fields[273] = ifd.Field.of(ifd.LONG, len(ifd.HEADER + ifd.packed(fields, len(ifd.HEADER))))
    return ifd.HEADER + ifd.packed(fields, len(ifd.HEADER)) + strip
