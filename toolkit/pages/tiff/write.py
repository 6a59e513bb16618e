"""TIFF: Group 4 for bilevel pages, JPEG for those that were JPEG in a TIFF, and Deflate for all others."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tifffile import COMPRESSION, TiffFile, TiffWriter

from toolkit import __version__
from toolkit.compute.threads import thread_count
from toolkit.pages import quality
from toolkit.pages.codecs import ifd, libtiff
from toolkit.pages.codecs.deflate import DEFLATE_LEVEL
from toolkit.pages.jpeg import codec as jpeg
from toolkit.pages.metadata import exif
from toolkit.pages.output import AddPage, Output
from toolkit.pages.page import Page
from toolkit.pages.settings import WriteSettings
from toolkit.pages.stored import resolution_of

_CLASSIC_LIMIT = 4e9  # bytes; many programs cannot read BigTIFF, so it is for larger files only
_WRITE_BUFFER = 1 << 24
_SUBSAMPLINGS = {"444": (1, 1), "422": (2, 1), "420": (2, 2)}


@contextmanager
def open_writer(output: Output) -> Iterator[AddPage]:
    # For each page, whether it is bilevel, and the directories of EXIF that its own is to point to.
    unfinished: list[tuple[bool, exif.Exif]] = []

    def add(page: Page) -> None:
        *resolution, unit = resolution_of(page)
        fields = dict(page.metadata.exif)
        main = dict(fields.pop(exif.MAIN, {}))
        description = exif.text_bytes(main, exif.DESCRIPTION)
        stand_ins = [(pointer - 1, ifd.LONG, 1, 0, False) for pointer in fields]
        tiff.write(
            **(_bilevel(page) if page.bits == 1 else _lossy(page, output.settings) or _lossless(page)),
            resolution=(resolution[0], resolution[1]),
            resolutionunit=unit,
            iccprofile=page.icc,
            description=description or None,
            extratags=[*_tags(page, main), *stand_ins],
            software=f"tk {__version__}" if unfinished else output.record,
            metadata=None,
        )
        unfinished.append((page.bits == 1, fields))

    with TiffWriter(output.path, bigtiff=output.raw_bytes > _CLASSIC_LIMIT, byteorder="<", ome=False) as tiff:
        yield add
    if any(map(any, unfinished)):
        _finish(output.path, unfinished)


def _finish(path: Path, unfinished: list[tuple[bool, exif.Exif]]) -> None:
    """tifffile writes neither Group 4's code nor pointers to EXIF, so it was given others in their place."""
    with TiffFile(path, mode="r+") as tiff:
        file = tiff.filehandle
        for index, (bilevel, directories) in enumerate(unfinished):
            tags = tiff.pages[index].aspage().tags
            if bilevel:
                tags["Compression"].overwrite(COMPRESSION.CCITTFAX4)
            for pointer, fields in directories.items():
                end = file.seek(0, os.SEEK_END)
                start = end + end % 2
                file.write(bytes(start - end) + ifd.packed(fields, start, big=tiff.is_bigtiff))
                entry = {pointer: ifd.Field.of(ifd.LONG8 if tiff.is_bigtiff else ifd.LONG, start)}
                file.seek(tags[pointer - 1].offset)
                file.write(
                    ifd.packed(entry, 0, big=tiff.is_bigtiff)[tiff.tiff.tagnosize :][: tiff.tiff.tagsize]
                )


def _tags(page: Page, main: ifd.Directory) -> Iterator[tuple[int, int, int, bytes, bool]]:
    datasets = page.metadata.iptc
    others = {
        exif.XMP: ifd.Field(ifd.BYTE, page.metadata.xmp),
        exif.IPTC: ifd.Field(ifd.LONG, datasets + bytes(-len(datasets) % 4)),  # as Photoshop has it
    }
    for tag, field in {**main, **others}.items():
        if field.type not in (ifd.BYTE, ifd.SHORT, ifd.LONG):
            field = exif.text_field(exif.text_bytes(main, tag))
        if field.data and tag not in (exif.DESCRIPTION, exif.SOFTWARE):
            yield tag, field.type, field.count, field.data, False


def _bilevel(page: Page) -> dict[str, Any]:
    strip = _one_strip(page, libtiff.encode_group4(page.pixels))
    return {**strip, "compression": COMPRESSION.ADOBE_DEFLATE, "photometric": "miniswhite"}


def _lossy(page: Page, settings: WriteSettings) -> dict[str, Any] | None:
    """Whoever turns another format into TIFF wants no further loss, unless they ask for it."""
    source = page.lossy if page.lossy and page.lossy.format == "tiff" else None
    if not quality.is_lossy(source, settings) or not jpeg.holds(page) or page.cmyk:
        return None
    if page.lossy and page.lossy.subsampling not in _SUBSAMPLINGS:
        page = replace(page, lossy=replace(page.lossy, subsampling="420"))
    colour = {"photometric": "ycbcr", "subsampling": _SUBSAMPLINGS[jpeg.subsampling_for(page)]}
    return {
        **_one_strip(page, jpeg.encode(page, settings)),
        **(colour if page.channels == 3 else {"photometric": "minisblack"}),
        "compression": COMPRESSION.JPEG,
    }


def _one_strip(page: Page, data: bytes) -> dict[str, Any]:
    pixels = page.pixels
    return {"data": iter([data]), "shape": pixels.shape, "dtype": pixels.dtype, "rowsperstrip": len(pixels)}


def _lossless(page: Page) -> dict[str, Any]:
    return {
        "data": page.pixels,
        "photometric": "separated" if page.cmyk else "rgb" if page.channels >= 3 else "minisblack",
        "planarconfig": "contig" if page.channels > 1 else None,
        "extrasamples": ["unassalpha"] if page.has_alpha else None,
        "predictor": True,
        "compression": COMPRESSION.ADOBE_DEFLATE,
        "compressionargs": {"level": DEFLATE_LEVEL},
        "maxworkers": thread_count(),
        "buffersize": _WRITE_BUFFER,
    }
