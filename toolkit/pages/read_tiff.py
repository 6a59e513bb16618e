"""TIFF. tifffile decodes the samples, and leaves their meaning to us."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC, TiffFile, TiffPage

from toolkit.compute.arrays import Array
from toolkit.compute.threads import thread_count
from toolkit.pages import samples
from toolkit.pages.page import TAG_NUMBERS, Dpi, Header, Page
from toolkit.pages.reading import Unreadable

# tifffile would take these programs' descriptions as a licence to skip or invent directories.
_PLAIN = {"is_lsm": False, "is_ndpi": False, "is_scanimage": False}
_COLOURS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_OLD_REDUCED_IMAGE = 2  # in the SubfileType tag
_READ_BUFFER = 1 << 24  # bytes of compressed data held at once


@contextmanager
def open_tiff(path: Path) -> Iterator[list[Header]]:
    with open_directories(path) as directories:
        full = [d for d in directories if not _is_thumbnail_or_mask(d)]
        # Some scanners mark their only image as reduced.
        yield [_header(path, directory) for directory in full or directories[:1]]


@contextmanager
def open_directories(path: Path) -> Iterator[list[TiffPage]]:
    """Every top-level directory. tifffile stops quietly at a broken link, which would lose pages."""
    with path.open("rb") as file, TiffFile(file, **_PLAIN) as tiff:  # type: ignore[arg-type]
        directories: dict[int, TiffPage] = {}
        for directory in tiff.pages:
            if directory.offset in directories:
                raise Unreadable("damaged: its pages form a loop")
            directories[directory.offset] = directory.aspage()
        if not directories or _links_onward(tiff, directory.offset):
            raise Unreadable(f"truncated or damaged: page {len(directories) + 1} is missing")
        yield list(directories.values())


def _links_onward(tiff: TiffFile, offset: int) -> bool:
    layout, file = tiff.tiff, tiff.filehandle
    file.seek(offset)
    (tags,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    file.seek(offset + layout.tagnosize + tags * layout.tagsize)
    return any(file.read(layout.offsetsize))


def _is_thumbnail_or_mask(directory: TiffPage) -> bool:
    marked = directory.subfiletype & (FILETYPE.REDUCEDIMAGE | FILETYPE.MASK)
    return bool(marked) or directory.tags.valueof("SubfileType") == _OLD_REDUCED_IMAGE


def _header(path: Path, directory: TiffPage) -> Header:
    tag = directory.tags.valueof
    if directory.photometric not in _COLOURS or directory.imagedepth != 1 or tag("InkSet", 1) != 1:
        raise Unreadable("its colours are not grey, palette, RGB, YCbCr, Lab or CMYK")
    if directory.dtype is None or directory.dtype.kind not in "buif":
        raise Unreadable("its samples are neither integers nor floats")
    _check_complete(directory)
    orientation = tag("Orientation", 1)
    resolution = (_ratio(tag("XResolution")), _ratio(tag("YResolution")))
    dpi = samples.upright_pair(samples.stated_dpi(*resolution, tag("ResolutionUnit", 2)), orientation)
    channels = 3 if directory.photometric == PHOTOMETRIC.PALETTE else directory.samplesperpixel
    bilevel = channels == directory.bitspersample == 1
    exif = tag("ExifTag")
    return Header(
        samples.upright_pair((directory.imagelength, directory.imagewidth), orientation),
        dpi,
        1 if bilevel else 8 * channels * directory.dtype.itemsize,
        partial(_load, path, directory, orientation, dpi),
        from_camera=isinstance(exif, dict) and "FocalLength" in exif,
    )


def _ratio(value: Any) -> Any:
    return (value[0] / value[1] if value[1] else None) if isinstance(value, tuple) else value


def _check_complete(directory: TiffPage) -> None:
    """Decoders fill in what a short file lacks, without a word."""
    if directory.compression == COMPRESSION.OJPEG:  # its writers' counts are unreliable
        return
    pieces = list(zip(directory.dataoffsets, directory.databytecounts, strict=False))
    if len(pieces) < np.prod(directory.chunked) or any(
        offset + count > directory.parent.filehandle.size for offset, count in pieces
    ):
        raise Unreadable(f"truncated or damaged: part of page {directory.index + 1} is missing")


def _load(path: Path, directory: TiffPage, orientation: int, dpi: Dpi | None) -> Page:
    pixels = samples.upright(_pixels(path, directory), orientation)
    cmyk = directory.photometric == PHOTOMETRIC.SEPARATED
    tags = {name: directory.tags.valueof(number) for name, number in TAG_NUMBERS.items()}
    if directory.is_shaped or directory.is_imagej or directory.is_ome:
        del tags["Description"]  # it gives the old dimensions, and its readers would believe them
    icc = samples.matching_profile(directory.iccprofile, pixels, cmyk)
    return Page(pixels, dpi, cmyk, icc, samples.kept_tags(tags))


def _pixels(path: Path, directory: TiffPage) -> Array:
    photometric = directory.photometric
    if (
        directory.compression == COMPRESSION.OJPEG
        or photometric == PHOTOMETRIC.CIELAB
        or (photometric == PHOTOMETRIC.YCBCR and directory.compression != COMPRESSION.JPEG)
    ):
        rgba = _by_libtiff(path, directory, as_rgba=True)
        return np.ascontiguousarray(rgba[..., 0] if directory.samplesperpixel == 1 else rgba[..., :3])
    stored = _stored_samples(path, directory)
    if photometric == PHOTOMETRIC.PALETTE:
        palette = np.asarray(directory.colormap).T
        # Colour maps should be 16-bit, but some scanners fill them with 8-bit values.
        return samples.from_palette(
            stored[..., 0], (palette >> 8 if palette.max() > 255 else palette).astype("u1")
        )

    colours, extra = _COLOURS[PHOTOMETRIC(photometric)], directory.extrasamples[:1]
    if stored.shape[2] < colours:
        raise Unreadable("damaged: a page has too few channels")
    # An extra channel of no stated meaning, such as a film scanner's infrared, is not alpha.
    alpha = stored.shape[2] > colours and extra != (EXTRASAMPLE.UNSPECIFIED,)
    pixels = _standard_depth(stored[..., : colours + alpha], directory.bitspersample)
    if alpha and extra == (EXTRASAMPLE.ASSOCALPHA,):
        _unpremultiply(pixels)
    if photometric == PHOTOMETRIC.MINISWHITE:
        grey = pixels[..., 0]
        grey[...] = max(grey.max(), 1) - grey if pixels.dtype.kind == "f" else ~grey
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _stored_samples(path: Path, directory: TiffPage) -> Array:
    """As (rows, columns, channels)."""
    if directory.compression == COMPRESSION.LZW:  # tifffile's decoder crashes on some damaged strips
        planes = _by_libtiff(path, directory, as_rgba=False).reshape(directory.shaped)
    else:
        planes = directory.asarray(squeeze=False, maxworkers=thread_count(), buffersize=_READ_BUFFER)
    return planes[0, 0] if len(planes) == 1 else np.moveaxis(planes[:, 0, ..., 0], 0, -1)


def _by_libtiff(path: Path, directory: TiffPage, *, as_rgba: bool) -> Array:
    # libtiff would flip the page and turn CMYK to RGB, so it is shown a private copy with plainer tags.
    plain = {"Orientation": 1} if as_rgba else {"PhotometricInterpretation": PHOTOMETRIC.MINISBLACK}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as data:
        for name, value in plain.items():
            if tag := directory.tags.get(name):
                struct.pack_into(directory.parent.byteorder + tag.dataformat, data, tag.valueoffset, value)
        return imagecodecs.tiff_decode(data, directory.index, asrgb=as_rgba)


def _standard_depth(stored: Array, bits: int | tuple[int, ...]) -> Array:
    if stored.dtype.kind == "f":
        return np.nan_to_num(stored.astype(np.float32, copy=False), copy=False, posinf=1, neginf=0)
    if stored.dtype.kind == "b":
        return stored if stored.shape[2] == 1 else stored * np.uint8(255)
    if isinstance(bits, tuple):  # as in RGB 565, which tifffile has stretched already
        return stored
    if stored.dtype.kind == "i":
        stored = stored.view(f"u{stored.itemsize}") ^ (1 << bits - 1)
    return samples.full_range(stored, (1 << bits) - 1)


def _unpremultiply(pixels: Array) -> None:
    integers = pixels.dtype.kind == "u"
    opaque = np.iinfo(pixels.dtype).max if integers else 1
    for row in pixels:
        colours = row[:, :-1] * (opaque / np.maximum(row[:, -1:], 1e-6, dtype=np.float32))
        row[:, :-1] = np.rint(colours.clip(0, opaque)) if integers else colours
