"""EXIF, and the same tags in a TIFF."""

import re
from collections.abc import Mapping
from typing import Any

from toolkit.pages.codecs import ifd
from toolkit.pages.codecs.ifd import Directory, Field

MAIN, PHOTO, GPS = 0, 34665, 34853  # the directories, the last two by the tags that point to them
Exif = dict[int, Directory]

DOCUMENT_NAME, DESCRIPTION, MAKE, MODEL, PAGE_NAME = 269, 270, 271, 272, 285
DATE, ARTIST, COPYRIGHT, SOFTWARE = 306, 315, 33432, 305
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
_WINDOWS_TEXTS, _RATING = range(40091, 40096), 18246
WINDOWS_TITLE, WINDOWS_COMMENT, WINDOWS_AUTHOR, WINDOWS_KEYWORDS, _ = _WINDOWS_TEXTS
_WINDOWS = (*_WINDOWS_TEXTS, _RATING)
TAKEN, FOCAL_LENGTH, _USER_COMMENT = 36867, 37386, 37510
XMP, IPTC, PHOTOSHOP = 700, 33723, 34377  # where a TIFF holds its other metadata
PREFIX = b"Exif\0\0"  # before the data in a JPEG, and wrongly elsewhere

_CATALOGUE = {
    MAIN: {DOCUMENT_NAME, DESCRIPTION, MAKE, MODEL, PAGE_NAME, DATE, ARTIST, COPYRIGHT, TAKEN, *_WINDOWS},
    # The version; the dates, with their zones and fractions; the title and the photographer.
    PHOTO: {36864, TAKEN, 36868, 36880, 36881, 36882, 37520, 37521, 37522, _USER_COMMENT, 42038, 42039},
}
# The main directory's other tags are mostly the file's own structure, so those to keep are listed: also
# the computer, the rating in percent and the camera's serial number.
_ALL_MAIN = {*_CATALOGUE[MAIN], SOFTWARE, 316, 18249, 50735}
_READ_MAIN = {*_ALL_MAIN, ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT, PHOTO, GPS}
# The coding, size and subject area of the old pixels, a pointer, padding, and the maker's note, which
# may hold a preview.
_NEVER_PHOTO = {37121, 37122, 37396, 40962, 40963, 41492, 40965, 59932, 37500}
_FOLDERS = re.compile(rb"^([A-Za-z]:|~)?[/\\](.*[/\\])?")


def read(tiff: Any, offset: int | None = None) -> Exif:
    """From a buffer that starts with TIFF's header, given the main directory's offset unless it is first."""
    exif = {MAIN: ifd.read(tiff, offset, _READ_MAIN)}
    for pointer in (PHOTO, GPS):
        if place := number(exif[MAIN], pointer):
            exif[pointer] = ifd.read(tiff, int(place))
    comment = exif.get(PHOTO, {}).get(_USER_COMMENT)
    if comment and tiff[:2] == b"MM" and comment.data.startswith(b"UNICODE\0"):  # in the file's byte order
        swapped = comment.data[8:].decode("utf-16-be", "replace").encode("utf-16-le")
        exif[PHOTO][_USER_COMMENT] = Field(comment.type, comment.data[:8] + swapped)
    return dict(exif)


def packed(exif: Exif) -> bytes:
    """With TIFF's header; nothing if there is no field."""
    main = dict(exif.get(MAIN, {}))
    others = {pointer: exif[pointer] for pointer in (PHOTO, GPS) if exif.get(pointer)}
    main |= dict.fromkeys(others, Field.of(ifd.LONG, 0))
    start, rest = len(ifd.HEADER + ifd.packed(main, len(ifd.HEADER))), b""
    for pointer, fields in others.items():
        main[pointer] = Field.of(ifd.LONG, start + len(rest))
        rest += ifd.packed(fields, start + len(rest))
    return ifd.HEADER + ifd.packed(main, len(ifd.HEADER)) + rest if main else b""


def selected(exif: Exif, everything: bool) -> Exif:
    main, photo = exif.get(MAIN, {}), exif.get(PHOTO, {})
    if everything:
        wanted = {MAIN: _ALL_MAIN, PHOTO: photo.keys() - _NEVER_PHOTO, GPS: set(exif.get(GPS, {}))}
    else:
        wanted = dict(_CATALOGUE)
    kept = {
        pointer: {tag: field for tag, field in exif.get(pointer, {}).items() if tag in tags and field.data}
        for pointer, tags in wanted.items()
    }
    for tag in (DOCUMENT_NAME, DESCRIPTION, SOFTWARE):
        value = text_bytes(main, tag)
        if not value or re.match(rb"tk \S+( \{|$)", value):  # an earlier output's record
            kept[MAIN].pop(tag, None)
        elif tag == DOCUMENT_NAME and not everything:  # programs put the whole path there
            kept[MAIN][tag] = text_field(_FOLDERS.sub(b"", value))
    return {pointer: fields for pointer, fields in kept.items() if fields}


def with_texts(exif: Exif, texts: Mapping[int, bytes | None]) -> Exif:
    """With these values for the main tags that it lacks."""
    added = {tag: text_field(words) for tag, value in texts.items() if (words := _trimmed(value or b""))}
    return {**exif, MAIN: {**added, **exif.get(MAIN, {})}}


def with_resolution(exif: Exif, across: float, down: float, unit: int) -> Exif:
    fields = {RESOLUTION_UNIT: Field.of(ifd.SHORT, unit)}
    for tag, value in ((X_RESOLUTION, across), (Y_RESOLUTION, down)):
        fields[tag] = Field.of(ifd.RATIONAL, round(value * 500), 500)
    return {**exif, MAIN: {**exif.get(MAIN, {}), **fields}}


def number(fields: Directory, tag: int) -> float | None:
    return fields[tag].number if tag in fields else None


def text_bytes(fields: Directory, tag: int) -> bytes:
    """Such fields name no encoding, so between them text is carried as it is."""
    return _trimmed(fields[tag].data) if tag in fields else b""


def text(fields: Directory, tag: int) -> str:
    """For a format that needs Unicode. Exif 3.0 has UTF-8."""
    data = fields[tag].data if tag in fields else b""
    return (
        data.decode("utf-16-le" if tag in _WINDOWS_TEXTS else "utf-8", "replace").replace("\0", " ").strip()
    )


def text_field(value: bytes) -> Field:
    return Field(ifd.ASCII, value + b"\0")


def _trimmed(data: bytes) -> bytes:
    return data.replace(b"\0", b" ").strip()


def iso_date(fields: Directory, tag: int) -> str:
    found = re.fullmatch(r"([1-9]\d{3}):(\d\d):(\d\d) (\d\d:\d\d:\d\d)", text(fields, tag))
    return "{}-{}-{}T{}".format(*found.groups()) if found else ""
