"""JPEG files. A camera's further frames are previews and depth maps, not pages."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from toolkit.pages.jpeg import segments
from toolkit.pages.jpeg.codec import Frame, Jpeg
from toolkit.pages.jpeg.segments import Segment, named
from toolkit.pages.metadata import exif, iptc
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Header, Page
from toolkit.pages.stored import Stored


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    head = _head(path)
    frame = Frame.of(head)
    rows, columns = frame.shape
    rows = rows or Jpeg.parse(path.read_bytes()).late_rows()
    icc = b"".join(part[2:] for part in sorted(named(head, segments.APP2, segments.ICC)))
    bits = frame.channels * (8 if frame.bits == 8 else 16)
    decode = partial(_decode, path, rows, icc)
    yield [Stored((rows, columns), bits, decode, _metadata(head), _resolution(head)).header()]


def read_record(path: Path) -> str:
    return dict(_head(path)).get(segments.COMMENT, b"").decode("latin-1")


def _head(path: Path) -> list[Segment]:
    with path.open("rb") as file:
        return list(segments.read_head(file))


def _decode(path: Path, rows: int, icc: bytes) -> Page:
    jpeg = Jpeg.parse(path.read_bytes()).with_rows(rows)
    jpeg.check()
    pixels, cmyk = jpeg.decode(), jpeg.frame.channels == 4
    coded = bytes(jpeg) if jpeg.is_common else None
    return Page(~pixels if cmyk else pixels, cmyk=cmyk, icc=icc, lossy=jpeg.lossy(), coded=coded)


def _metadata(head: list[Segment]) -> Metadata:
    fields = exif.read(next(iter(named(head, segments.APP1, exif.PREFIX)), b""))
    return Metadata(
        exif.with_texts(fields, {exif.DESCRIPTION: dict(head).get(segments.COMMENT)}),
        next(iter(named(head, segments.APP1, segments.XMP)), b""),
        iptc.in_resources(b"".join(named(head, segments.APP13, segments.PHOTOSHOP))),
    )


def _resolution(head: list[Segment]) -> tuple[float, float, int] | None:
    jfif = next(iter(named(head, segments.JFIF, b"JFIF\0")), b"")
    if len(jfif) < 7:
        return None
    unit, across, down = struct.unpack_from(">BHH", jfif, 2)
    return across, down, unit + 1  # TIFF counts its units from 1
