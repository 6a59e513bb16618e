"""JPEG's container."""

import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

START, END = b"\xff\xd8", b"\xff\xd9"
JFIF, APP1, APP2, APP13, ADOBE, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE
TABLES, SCAN = 0xDB, 0xDA
MAX_LENGTH = 65533  # bytes in one segment
# What the segments of each kind of metadata start with.
ICC, XMP, PHOTOSHOP = b"ICC_PROFILE\0", b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"

Segment = tuple[int, bytes]  # its marker and its data


def packed(segments: Iterable[Segment]) -> bytes:
    return b"".join(struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in segments)


def read_head(file: BinaryIO) -> Iterator[Segment]:
    """Each segment up to the first scan's header, leaving the file at the coded pixels."""
    file.seek(0)
    previous = marker = 0
    while marker != SCAN and (byte := file.read(1)):
        if previous == 0xFF and byte[0] not in (0, 0xFF, START[1]):  # stray bytes may lie between segments
            marker = byte[0]
            yield marker, file.read(max(int.from_bytes(file.read(2)) - 2, 0))
        previous = byte[0]


def named(head: Iterable[Segment], marker: int, name: bytes) -> list[bytes]:
    """What follows `name` in each segment of this marker that starts with it."""
    return [data.removeprefix(name) for each, data in head if each == marker and data.startswith(name)]
