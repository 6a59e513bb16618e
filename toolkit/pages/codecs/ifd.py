"""TIFF's directories of tagged fields, which EXIF uses too.

Fields keep their stored type and bytes: libraries guess the types of EXIF's fields anew on writing.
"""

import struct
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

BYTE, ASCII, SHORT, LONG, RATIONAL, LONG8 = 1, 2, 3, 4, 5, 16
HEADER = b"II*\0\x08\0\0\0"  # little-endian, with the first directory next
# For each type, the dtype of its numbers, and how many of them make one value.
_TYPES = {
    **dict.fromkeys((BYTE, ASCII, 7, 129), ("u1", 1)),  # the last is EXIF's UTF-8
    **{SHORT: ("u2", 1), LONG: ("u4", 1), RATIONAL: ("u4", 2), 6: ("i1", 1), 8: ("i2", 1), 9: ("i4", 1)},
    **{10: ("i4", 2), 11: ("f4", 1), 12: ("f8", 1), 13: ("u4", 1), LONG8: ("u8", 1), 18: ("u8", 1)},
}
_LONGEST_FIELD = 1 << 20  # bytes; longer ones are pictures, or damaged


@dataclass(frozen=True)
class Field:
    type: int
    data: bytes  # little-endian

    @classmethod
    def of(cls, type: int, *numbers: int) -> "Field":
        return cls(type, np.array(numbers, "<" + _TYPES[type][0]).tobytes())

    @property
    def count(self) -> int:
        return len(self.data) // _value_size(self.type)

    @property
    def number(self) -> float | None:
        """Its first value, if it has one."""
        dtype, terms = _TYPES[self.type]
        numbers = np.frombuffer(self.data, "<" + dtype)[:terms].tolist()
        if terms == 2 and numbers:
            return numbers[0] / numbers[1] if numbers[1] else None
        return numbers[0] if numbers else None


Directory = Mapping[int, Field]


def read(tiff: Any, offset: int | None = None, wanted: Container[int] = range(1 << 16)) -> dict[int, Field]:
    """A directory's sound fields, by default the first one's, in a buffer that starts with TIFF's header."""
    order, big = "<" if tiff[:2] == b"II" else ">", b"+" in tiff[2:4]
    counter, pointer, entry = (struct.Struct(order + each) for each in _layout(big))
    fields = {}
    try:
        start = pointer.unpack_from(tiff, pointer.size)[0] if offset is None else offset
        for index in range(min(counter.unpack_from(tiff, start)[0], 1 << 16)):
            tag, type, count, value = entry.unpack_from(tiff, start + counter.size + index * entry.size)
            if (
                tag not in wanted
                or type not in _TYPES
                or (size := count * _value_size(type)) > _LONGEST_FIELD
            ):
                continue
            (place,) = pointer.unpack(value)
            data = value[:size] if size <= pointer.size else tiff[place : place + size]
            if len(data) == size:
                numbers = np.frombuffer(data, order + _TYPES[type][0])
                fields[tag] = Field(type, numbers.astype("<" + _TYPES[type][0]).tobytes())
    except (struct.error, OverflowError):  # it runs past the end
        pass
    return fields


def packed(fields: Directory, offset: int, *, big: bool = False) -> bytes:
    """A little-endian directory, followed by its long values, to be placed at the even `offset`."""
    counter, pointer, entry = (struct.Struct("<" + each) for each in _layout(big))
    start = offset + counter.size + len(fields) * entry.size + pointer.size
    entries, values = b"", b""
    for tag, field in sorted(fields.items()):
        value = field.data
        if len(value) > pointer.size:
            value = pointer.pack(start + len(values))
            values += field.data + bytes(len(field.data) % 2)
        entries += entry.pack(tag, field.type, field.count, value)
    return counter.pack(len(fields)) + entries + pointer.pack(0) + values


def _layout(big: bool) -> tuple[str, str, str]:
    return ("Q", "Q", "HHQ8s") if big else ("H", "I", "HHI4s")


def _value_size(type: int) -> int:
    dtype, terms = _TYPES[type]
    return int(dtype[1]) * terms
