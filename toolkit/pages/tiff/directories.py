"""Which of a TIFF's directories are pages."""

import copy
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, FILETYPE, TiffFile, TiffPage

from toolkit.pages.failures import Unreadable

# tifffile would take these programs' descriptions as a licence to skip or invent directories.
_PLAIN = {"is_lsm": False, "is_ndpi": False, "is_scanimage": False}
_OLD_REDUCED_IMAGE = 2  # in the SubfileType tag
_OVERVIEW = 0.75  # of its page's length, at most
_THUMBNAIL = 256  # pixels long, at most; it need not have its page's proportions


@contextmanager
def open_tiff(path: Path) -> Iterator[TiffFile]:
    with path.open("rb") as file, TiffFile(file, **_PLAIN) as tiff:  # type: ignore[arg-type]
        yield tiff


def pages_of(tiff: TiffFile) -> list[tuple[TiffPage, TiffPage]]:
    """For each page, the directory of its pixels, and the top-level one that it is or lies under."""
    tops = _top_level(tiff)
    found = [(image, top) for top in tops for image in _fullest(top)]
    if len(tops) == len(found) == 1:
        found = [(plane, tops[0]) for plane in _planes(tiff, found[0][0])]
    kinds = list({(_size(image), _is_flagged(image)): image for image, _ in found}.values())
    pages = [pair for pair in found if not _is_mask(pair[0]) and not _is_preview(pair[0], kinds)]
    pages = pages or found[:1]
    for number, (image, _) in enumerate(pages, 1):
        if not _is_complete(image):
            raise Unreadable(f"truncated or damaged: part of page {number} is missing")
    return pages


def _top_level(tiff: TiffFile) -> list[TiffPage]:
    """tifffile stops quietly at a broken link, which would lose pages."""
    directories: dict[int, TiffPage] = {}
    for directory in tiff.pages:
        if directory.offset in directories:
            raise Unreadable("damaged: its pages form a loop")
        directories[directory.offset] = directory.aspage()
    if not directories or _links_onward(tiff, directory.offset):
        raise Unreadable(f"truncated or damaged: page {len(directories) + 1} is missing")
    return list(directories.values())


def _links_onward(tiff: TiffFile, offset: int) -> bool:
    layout, file = tiff.tiff, tiff.filehandle
    file.seek(offset)
    (tags,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    file.seek(offset + layout.tagnosize + tags * layout.tagsize)
    return any(file.read(layout.offsetsize))


def _fullest(top: TiffPage) -> list[TiffPage]:
    """The largest of a directory and its SubIFDs, and any others that are about as large."""
    family = [top, *(sub for each in top.pages or [] if not _is_mask(sub := each.aspage()))]
    longest = max(max(_size(image)) for image in family)
    return [image for image in family if max(_size(image)) > _OVERVIEW * longest] or [top]


def _planes(tiff: TiffFile, first: TiffPage) -> Iterator[TiffPage]:
    """ImageJ, MetaMorph and tifffile can store a stack as further planes after one directory's pixels."""
    yield first
    if not first.is_contiguous or not (first.is_imagej or first.is_stk or first.is_shaped):
        return
    count = (tiff.imagej_metadata or {}).get("images") or tiff.series[0].size // first.size
    step = sum(first.databytecounts)
    for index in range(1, min(count, tiff.filehandle.size // step + 1)):
        plane = copy.copy(first)
        plane.dataoffsets = tuple(offset + index * step for offset in first.dataoffsets)
        yield plane


def _is_preview(image: TiffPage, others: list[TiffPage]) -> bool:
    """Some scanners flag every page as reduced, so there must be a larger image too that it may stand for."""
    rows, columns = _size(image)

    def stands_for(other: TiffPage) -> bool:
        if max(rows, columns) > _OVERVIEW * max(_size(other)):
            return False
        alike = np.isclose(rows * other.imagewidth, columns * other.imagelength, rtol=0.1)
        if _is_flagged(other):
            return bool(alike) and not image.subfiletype & FILETYPE.PAGE
        return bool(alike) or max(rows, columns) <= _THUMBNAIL

    return _is_flagged(image) and any(map(stands_for, others))


def _is_flagged(image: TiffPage) -> bool:
    reduced = image.subfiletype & FILETYPE.REDUCEDIMAGE
    return bool(reduced) or image.tags.valueof("SubfileType") == _OLD_REDUCED_IMAGE


def _is_mask(image: TiffPage) -> bool:
    return bool(image.subfiletype & FILETYPE.MASK)


def _size(image: TiffPage) -> tuple[int, int]:
    return image.imagelength, image.imagewidth


def _is_complete(image: TiffPage) -> bool:
    """Decoders fill in what a short file lacks, without a word."""
    if image.compression == COMPRESSION.OJPEG:  # its writers' counts are unreliable
        return True
    ends = [offset + count for offset, count in zip(image.dataoffsets, image.databytecounts, strict=False)]
    return bool(len(ends) >= np.prod(image.chunked) and max(ends, default=0) <= image.parent.filehandle.size)
