"""A TIFF directory's pixels. tifffile decodes the samples, and leaves their meaning to us."""

import math
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from toolkit.compute.arrays import Array
from toolkit.compute.threads import thread_count
from toolkit.pages import samples
from toolkit.pages.codecs import libtiff
from toolkit.pages.failures import Unreadable
from toolkit.pages.jpeg import segments
from toolkit.pages.jpeg.codec import Jpeg
from toolkit.pages.quality import Lossy

_COLOURS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
_READ_BUFFER = 1 << 24  # bytes of compressed data held at once


def check_kind(directory: TiffPage) -> None:
    inks = directory.tags.valueof("InkSet", 1)
    if directory.photometric not in _COLOURS or directory.imagedepth != 1 or inks != 1:
        raise Unreadable("its colours are not grey, palette, RGB, YCbCr, Lab or CMYK")
    if directory.dtype is None or directory.dtype.kind not in "buif":
        raise Unreadable("its samples are neither integers nor floats")


def checked_jpeg(directory: TiffPage) -> Lossy | None:
    """How the page was compressed, if that was by JPEG, whose strips are checked for damage."""
    lossy = Lossy("tiff", sum(directory.databytecounts), directory.imagelength * directory.imagewidth)
    if directory.compression != COMPRESSION.JPEG:
        return lossy if directory.compression == COMPRESSION.OJPEG else None
    tables = (directory.jpegtables or b"").removesuffix(segments.END)
    for data, _ in directory.parent.filehandle.read_segments(
        directory.dataoffsets, directory.databytecounts, buffersize=_READ_BUFFER
    ):
        if isinstance(data, bytes):  # a sparse file leaves some out
            strip = Jpeg.parse(tables + data)
            strip.check()
            lossy = replace(lossy, quality=strip.quality(), subsampling=strip.frame.subsampling)
    return lossy


def pixels_of(path: Path, directory: TiffPage) -> Array:
    photometric = directory.photometric
    if (
        directory.compression == COMPRESSION.OJPEG
        or photometric == PHOTOMETRIC.CIELAB
        or (photometric == PHOTOMETRIC.YCBCR and directory.compression != COMPRESSION.JPEG)
    ):
        with _for_libtiff(path, directory, Orientation=1) as data:
            rgba = imagecodecs.tiff_decode(data, 0, asrgb=True)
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
    """As (rows, columns, channels). tifffile's LZW decoder crashes on some damaged strips."""
    if directory.compression in (COMPRESSION.LZW, *_FAX):
        with _for_libtiff(path, directory, PhotometricInterpretation=PHOTOMETRIC.MINISBLACK) as data:
            if directory.compression in _FAX:
                planes = libtiff.decode_fax(data, directory.compression, directory.rowsperstrip)
            else:
                planes = imagecodecs.tiff_decode(data, 0)
        planes = planes.reshape(directory.shaped)
    else:
        planes = directory.asarray(squeeze=False, maxworkers=thread_count(), buffersize=_READ_BUFFER)
    return planes[0, 0] if len(planes) == 1 else np.moveaxis(planes[:, 0, ..., 0], 0, -1)


@contextmanager
def _for_libtiff(path: Path, directory: TiffPage, **plain: int) -> Iterator[mmap.mmap]:
    """A private copy that starts with this page, and has `plain` tags, lest libtiff flip it or drop CMYK."""
    layout = directory.parent.tiff
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as data:
        struct.pack_into(layout.offsetformat, data, layout.offsetsize, directory.offset)
        for name, value in plain.items():
            if tag := directory.tags.get(name):
                struct.pack_into(layout.byteorder + tag.dataformat, data, tag.valueoffset, value)
        yield data


def _standard_depth(stored: Array, bits: int | tuple[int, ...]) -> Array:
    if stored.dtype.kind == "f":
        return np.nan_to_num(stored.astype(np.float32, copy=False), copy=False, posinf=1, neginf=0)
    if stored.dtype.kind == "b":
        return stored if stored.shape[2] == 1 else stored * np.uint8(255)
    if isinstance(bits, tuple):  # as in RGB 565, which tifffile has stretched already
        return stored
    if bits > 16 and stored.min() >= 0:  # such samples mostly hold 8 or 16 bits, and are seldom signed
        bits = min(8 * math.ceil(max(int(stored.max()), 1).bit_length() / 8), bits)
    elif stored.dtype.kind == "i":
        stored = stored.view(f"u{stored.itemsize}") ^ (1 << bits - 1)
    return samples.full_range(stored, (1 << bits) - 1)


def _unpremultiply(pixels: Array) -> None:
    integers = pixels.dtype.kind == "u"
    opaque = np.iinfo(pixels.dtype).max if integers else 1
    for row in pixels:
        colours = row[:, :-1] * (opaque / np.maximum(row[:, -1:], 1e-6, dtype=np.float32))
        row[:, :-1] = np.rint(colours.clip(0, opaque)) if integers else colours
