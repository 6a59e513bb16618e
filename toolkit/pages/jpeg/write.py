"""JPEG files."""

import struct
from collections.abc import Iterator

from toolkit.pages import samples
from toolkit.pages.jpeg import codec, segments
from toolkit.pages.jpeg.segments import Segment
from toolkit.pages.metadata import exif, iptc
from toolkit.pages.output import Output
from toolkit.pages.page import Page
from toolkit.pages.stored import exif_of

_MAX_DENSITY = 65535


def write_page(output: Output, page: Page) -> None:
    jpeg = codec.Jpeg.parse(output.coded(page, "jpeg") or codec.encode(page, output.settings))
    coding = [each for each in jpeg.head if each[0] != segments.JFIF]
    # JFIF implies YCbCr, so it cannot be added to just any picture.
    jfif = [(segments.JFIF, _jfif(page))] if coding != jpeg.head else []
    head = [
        *jfif,
        *_metadata(page, output.notes),
        *_profile(page),
        (segments.COMMENT, output.record.encode()),
    ]
    with output.path.open("wb") as file:
        file.writelines((segments.START, segments.packed(head + coding), jpeg.scans, segments.END))


def _jfif(page: Page) -> bytes:
    known = page.dpi is not None and max(page.dpi) <= _MAX_DENSITY
    across, down = page.dpi if page.dpi and known else samples.aspect_terms(page.aspect)
    return b"JFIF\0\1\1" + struct.pack(">BHH2x", known, round(across), round(down))


def _metadata(page: Page, notes: list[str]) -> Iterator[Segment]:
    datasets = page.metadata.iptc
    for kind, marker, name, data in (
        ("EXIF", segments.APP1, exif.PREFIX, exif_of(page)),
        ("XMP", segments.APP1, segments.XMP, page.metadata.xmp),
        ("IPTC", segments.APP13, segments.PHOTOSHOP, datasets and iptc.as_resources(datasets)),
    ):
        if len(name + data) > segments.MAX_LENGTH:
            notes.append(f"its {kind} is left out, because JPEG holds only 64 kB of it")
        elif data:
            yield marker, name + data


def _profile(page: Page) -> Iterator[Segment]:
    icc, step = page.icc or b"", segments.MAX_LENGTH - len(segments.ICC) - 2
    starts = range(0, len(icc), step)
    for number, start in enumerate(starts, 1):
        yield segments.APP2, segments.ICC + bytes((number, len(starts))) + icc[start : start + step]
