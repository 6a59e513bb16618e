"""The nested boxes of which JPEG 2000, HEIC and AVIF files are made."""

import io
import struct
from collections.abc import Container, Iterator
from typing import BinaryIO


def box(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I4s", len(data) + 8, kind) + data


def read_boxes(file: BinaryIO, wanted: Container[bytes] | None = None) -> Iterator[tuple[bytes, bytes]]:
    """Each (kind, data) to the end of the file. Those not `wanted` are passed over unread."""
    start, end = 0, file.seek(0, io.SEEK_END)
    while start + 8 <= end:
        file.seek(start)
        length, kind = struct.unpack(">I4s", file.read(8))
        length = int.from_bytes(file.read(8)) if length == 1 else length or end - start
        start = min(start + max(length, 8), end)
        if wanted is None or kind in wanted:
            yield kind, file.read(max(start - file.tell(), 0))


def boxes_in(data: bytes) -> list[tuple[bytes, bytes]]:
    return list(read_boxes(io.BytesIO(data)))
