"""WebP's container."""

import os
import struct
from collections.abc import Container, Iterator
from typing import BinaryIO

RECORD = b"TKPR"
PIXELS = (b"ALPH", b"VP8 ", b"VP8L")  # the second is lossy


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2)


def read_chunks(file: BinaryIO, wanted: Container[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each wanted (kind, data). The others are passed over unread."""
    file.seek(12)
    while len(head := file.read(8)) == 8:
        kind, length = struct.unpack("<4sI", head)
        if kind in wanted:
            yield kind, file.read(length)
        file.seek((kind not in wanted) * length + length % 2, os.SEEK_CUR)


def pixel_chunks(file: BinaryIO) -> bytes:
    """Those of a still picture."""
    return b"".join(chunk(*each) for each in read_chunks(file, PIXELS))
