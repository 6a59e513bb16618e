"""TIFF files."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tifffile import PHOTOMETRIC, TiffPage

from toolkit.pages.metadata import exif, iptc
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Header, Page
from toolkit.pages.stored import Stored
from toolkit.pages.tiff import decode
from toolkit.pages.tiff.directories import open_tiff, pages_of


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    with open_tiff(path) as tiff:
        pages = pages_of(tiff)
        with mmap.mmap(tiff.filehandle.fileno(), 0, access=mmap.ACCESS_READ) as data:
            headers = [_header(path, image, _metadata(data, image, top)) for image, top in pages]
        yield headers


def read_record(path: Path) -> str:
    with open_tiff(path) as tiff:
        return tiff.pages.first.software


def _header(path: Path, image: TiffPage, metadata: Metadata) -> Header:
    decode.check_kind(image)
    assert image.dtype is not None
    channels = 3 if image.photometric == PHOTOMETRIC.PALETTE else image.samplesperpixel
    bits = 1 if channels == image.bitspersample == 1 else 8 * channels * image.dtype.itemsize
    return Stored((image.imagelength, image.imagewidth), bits, partial(_page, path, image), metadata).header()


def _page(path: Path, image: TiffPage) -> Page:
    lossy, cmyk = decode.checked_jpeg(image), image.photometric == PHOTOMETRIC.SEPARATED
    return Page(decode.pixels_of(path, image), cmyk=cmyk, icc=image.iccprofile, lossy=lossy)


def _metadata(data: mmap.mmap, image: TiffPage, top: TiffPage) -> Metadata:
    fields = exif.read(data, top.offset)
    main = dict(fields[exif.MAIN])
    if image.offset != top.offset:  # the thumbnail above it holds all but its resolution
        main = {
            tag: field for tag, field in main.items() if tag not in (exif.X_RESOLUTION, exif.Y_RESOLUTION)
        }
        main |= exif.read(data, image.offset)[exif.MAIN]
    if top.is_shaped or top.is_imagej or top.is_ome:
        main.pop(exif.DESCRIPTION, None)  # it gives the old dimensions, and its readers would believe them
    packet, datasets, resources = (_raw(data, top, tag) for tag in (exif.XMP, exif.IPTC, exif.PHOTOSHOP))
    return Metadata({**fields, exif.MAIN: main}, packet, datasets or iptc.in_resources(resources))


def _raw(data: mmap.mmap, directory: TiffPage, code: int) -> bytes:
    """Whatever type the tag claims: IPTC's bytes are stored as longs."""
    tag = directory.tags.get(code)
    return data[tag.valueoffset : tag.valueoffset + tag.valuebytecount] if tag else b""
