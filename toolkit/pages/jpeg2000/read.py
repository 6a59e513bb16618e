"""JPEG 2000 files, and bare codestreams."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toolkit.pages.codecs.boxes import boxes_in, read_boxes
from toolkit.pages.failures import Unreadable
from toolkit.pages.jpeg2000 import codec, uuids
from toolkit.pages.metadata import exif
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Header
from toolkit.pages.stored import Stored


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    boxes = _boxes(path, b"jp2h", b"uuid", b"jp2c")
    if sum(kind == b"jp2c" for kind, _ in boxes) > 1:
        raise Unreadable("it holds several JPEG 2000 images; write each to a file of its own")
    header, extras = boxes_in(dict(boxes).get(b"jp2h", b"")), _extras(boxes)
    stream = codec.codestream_of(dict(boxes).get(b"jp2c") or path.read_bytes())
    channels = 3 if b"pclr" in dict(header) else codec.channels_of(stream)
    metadata = Metadata(
        exif.read(extras.get(uuids.EXIF, b"").removeprefix(exif.PREFIX)),
        extras.get(uuids.XMP, b""),
        extras.get(uuids.IPTC, b""),
    )
    bits = channels * (8 if codec.bits_of(stream) <= 8 else 16)
    stored = Stored(
        codec.shape_of(stream), bits, lambda: codec.decode(path.read_bytes()), metadata, _resolution(header)
    )
    del boxes, stream  # which would be held while the file is open
    yield [stored.header()]


def read_record(path: Path) -> str:
    return _extras(_boxes(path, b"uuid")).get(uuids.RECORD, b"").decode("latin-1")


def _boxes(path: Path, *wanted: bytes) -> list[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        return [] if file.read(4) == codec.START else list(read_boxes(file, wanted))


def _extras(boxes: list[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    return {data[:16]: data[16:] for kind, data in boxes if kind == b"uuid"}


def _resolution(header: list[tuple[bytes, bytes]]) -> tuple[float, float, int] | None:
    """That of the capture, or else that for display."""
    stated = dict(boxes_in(dict(header).get(b"res ", b"")))
    data = stated.get(b"resc") or stated.get(b"resd") or b""
    if len(data) != 10:
        return None
    down, down_divisor, across, across_divisor, down_power, across_power = struct.unpack(">4H2b", data)
    if not (down_divisor and across_divisor):
        return None
    # From pixels a metre to pixels a centimetre.
    return (
        across / across_divisor * 10.0 ** (across_power - 2),
        down / down_divisor * 10.0 ** (down_power - 2),
        3,
    )
