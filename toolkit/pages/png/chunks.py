"""PNG's container."""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from toolkit.pages.metadata import exif

SIGNATURE = b"\x89PNG\r\n\x1a\n"
RECORD_KEYWORD, XMP_KEYWORD = b"Software", b"XML:com.adobe.xmp"
# The text keyword for each of these EXIF tags.
KEYWORDS = {
    exif.DOCUMENT_NAME: b"Title",
    exif.DESCRIPTION: b"Description",
    exif.MAKE: b"Make",
    exif.MODEL: b"Source",
    exif.PAGE_NAME: b"PageName",
    exif.DATE: b"Creation Time",
    exif.ARTIST: b"Author",
    exif.COPYRIGHT: b"Copyright",
}


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))


def read_chunks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each (kind, data) before or after the pixels, which are passed over unread."""
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while len(head := file.read(8)) == 8 and head[4:] != b"IEND":
            length, kind = struct.unpack(">I4s", head)
            if kind in (b"IDAT", b"fdAT"):
                file.seek(length, os.SEEK_CUR)
            else:
                yield kind, file.read(length)
            file.seek(4, os.SEEK_CUR)
