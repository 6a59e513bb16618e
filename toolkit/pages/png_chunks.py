"""PNG's container."""

import os
import struct
import zlib
from pathlib import Path

SIGNATURE = b"\x89PNG\r\n\x1a\n"
# The text keyword for each of a page's tags.
KEYWORDS = {
    "DocumentName": "Title",
    "Description": "Description",
    "Make": "Make",
    "Model": "Source",
    "PageName": "PageName",
    "DateTime": "Creation Time",
    "Artist": "Author",
    "Copyright": "Copyright",
}


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))


def metadata_chunks(path: Path) -> dict[bytes, bytes]:
    """The first chunk of each kind, before or after the pixels, which are passed over unread."""
    found: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while len(head := file.read(8)) == 8 and b"IEND" not in found:
            length, kind = struct.unpack(">I4s", head)
            if kind == b"IDAT":
                file.seek(length, os.SEEK_CUR)
            else:
                found.setdefault(kind, file.read(length))
            file.seek(4, os.SEEK_CUR)
    return found
