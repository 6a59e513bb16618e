"""JPEG's container."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

START, END = b"\xff\xd8", b"\xff\xd9"
JFIF, EXIF, ICC, ADOBE, COMMENT, SCAN = 0xE0, 0xE1, 0xE2, 0xEE, 0xFE, 0xDA
MAX_LENGTH = 65533  # bytes in one segment


def segment(marker: int, data: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data


def read_head(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each (marker, data) up to the first scan's header, leaving the file at the coded pixels."""
    file.seek(len(START))
    previous = marker = 0
    while marker != SCAN and (byte := file.read(1)):
        if previous == 0xFF and byte[0] not in (0, 0xFF):  # stray bytes may lie between segments
            marker = byte[0]
            yield marker, file.read(max(int.from_bytes(file.read(2)) - 2, 0))
        previous = byte[0]
