"""JPEG. A page that is still as its JPEG file had it keeps that file's coded pixels."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

from PIL import ExifTags, Image

from toolkit.pages import encoders
from toolkit.pages import jpeg_segments as jpeg
from toolkit.pages.page import TAG_NUMBERS, Page

_ICC_NAME = b"ICC_PROFILE\0"
_MAX_TAG_CHARACTERS = 2000  # so that all of them, as UTF-8, fit one segment
_MAX_DENSITY = 65535


def write_jpeg(path: Path, record: str, page: Page) -> None:
    data = page.jpeg.read_bytes() if page.jpeg else encoders.jpeg(page.pixels)
    source = io.BytesIO(data)
    head = list(jpeg.read_head(source))
    # Whatever follows the picture, such as a phone's depth map or video, is left behind.
    end = data.find(jpeg.END, source.tell())
    with path.open("wb") as file:
        file.write(jpeg.START)
        if jpeg.JFIF in dict(head):  # it implies YCbCr, so it cannot be added to just any picture
            file.write(jpeg.segment(jpeg.JFIF, _jfif(page)))
        file.writelines(_metadata(page))
        file.write(jpeg.segment(jpeg.COMMENT, record.encode()))
        file.writelines(jpeg.segment(*each) for each in head if each[0] < jpeg.JFIF or each[0] == jpeg.ADOBE)
        file.write(memoryview(data)[source.tell() : end if end >= 0 else None])
        file.write(jpeg.END)


def _jfif(page: Page) -> bytes:
    known = page.dpi is not None and max(page.dpi) <= _MAX_DENSITY
    across, down = page.dpi if page.dpi and known else (1, 1)
    return b"JFIF\0\1\1" + struct.pack(">BHH2x", known, round(across), round(down))


def _metadata(page: Page) -> Iterator[bytes]:
    exif = Image.Exif()
    exif.update({TAG_NUMBERS[name]: text[:_MAX_TAG_CHARACTERS].encode() for name, text in page.tags.items()})
    if page.dpi:
        exif[ExifTags.Base.XResolution], exif[ExifTags.Base.YResolution] = page.dpi
        exif[ExifTags.Base.ResolutionUnit] = 2
    if exif:
        yield jpeg.segment(jpeg.EXIF, exif.tobytes())
    icc, step = page.icc or b"", jpeg.MAX_LENGTH - len(_ICC_NAME) - 2
    starts = range(0, len(icc), step)
    for number, start in enumerate(starts, 1):
        yield jpeg.segment(jpeg.ICC, _ICC_NAME + bytes((number, len(starts))) + icc[start : start + step])
