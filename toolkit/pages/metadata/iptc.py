"""IPTC's datasets, and the Photoshop resources that carry them."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator

_ENCODING, _UTF8 = (1, 90), b"\x1b%G"
_DATE, _TIME = 55, 60
# Of record 2: the version, then what describes, dates, credits or protects the picture.
_CATALOGUE = {0} | {4, 5, 12, 15, 20, 25, 40, 105, 120} | {_DATE, _TIME, 62, 63}
_CATALOGUE |= {80, 85, 103, 110, 115, 116, 118, 122, 135}
_NEVER = {125, 130, 131, 200, 201, 202}  # a caption as a picture, the old pixels' layout, and a preview
_RESOURCE = 0x0404


def selected(iptc: bytes, everything: bool) -> bytes:
    def wanted(record: int, number: int) -> bool:
        if record == 2:
            return number not in _NEVER if everything else number in _CATALOGUE
        return record == 1 if everything else (record, number) == _ENCODING

    kept = [dataset for dataset in _datasets(iptc) if wanted(*dataset[:2])]
    if not any(record == 2 and number for record, number, _ in kept):
        return b""
    return b"".join(
        struct.pack(">BBBH", 0x1C, record, number, len(data)) + data for record, number, data in kept
    )


def texts(iptc: bytes) -> dict[int, list[str]]:
    """The values of each dataset of record 2."""
    values, datasets = defaultdict(list), list(_datasets(iptc))
    encoding = "utf-8" if (*_ENCODING, _UTF8) in datasets else "cp1252"  # as ExifTool reads them
    for record, number, data in datasets:
        if record == 2:
            values[number].append(data.replace(b"\0", b" ").strip().decode(encoding, "replace"))
    return dict(values)


def iso_date(values: dict[int, list[str]]) -> str:
    stamp = "".join(values.get(_DATE, [])[:1] + values.get(_TIME, [])[:1])
    found = re.match(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d))?", stamp)
    return ("{}-{}-{}T{}:{}:{}" if found[4] else "{}-{}-{}").format(*found.groups()) if found else ""


def in_resources(resources: bytes) -> bytes:
    """The datasets among Photoshop's resources, which hold thumbnails too."""
    start = 0
    while len(head := resources[start : start + 7]) == 7 and head.startswith(b"8BIM"):
        start += 6 + (head[6] + 2) // 2 * 2  # past the name, padded to an even length
        length = int.from_bytes(resources[start : start + 4])
        if int.from_bytes(head[4:6]) == _RESOURCE:
            return resources[start + 4 : start + 4 + length]
        start += 4 + length + length % 2
    return b""


def as_resources(iptc: bytes) -> bytes:
    return struct.pack(">4sH2xI", b"8BIM", _RESOURCE, len(iptc)) + iptc + bytes(len(iptc) % 2)


def _datasets(iptc: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each (record, number, data), up to the first that is too long to be text."""
    start = 0
    while start + 5 <= len(iptc):
        marker, record, number, length = struct.unpack_from(">BBBh", iptc, start)
        if marker != 0x1C or length < 0:
            return
        start += 5 + length
        yield record, number, iptc[start - length : start]
