"""Decoding one PDF image. pikepdf's and PDFium's own conversions cut 16 bits to 8, and CMYK to RGB."""

from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
import pikepdf
from pikepdf import Name

from toolkit.compute.arrays import Array
from toolkit.pages import samples
from toolkit.pages.codecs import libtiff
from toolkit.pages.failures import Unreadable
from toolkit.pages.formats import LONGEST_SIDES
from toolkit.pages.jpeg import segments
from toolkit.pages.jpeg.codec import Jpeg
from toolkit.pages.jpeg2000 import codec as jpeg2000
from toolkit.pages.page import Page, Shape
from toolkit.pages.pdf.colours import channels_of, colour_space, family

JPEG, JPEG2000, FAX = "/DCTDecode", "/JPXDecode", "/CCITTFaxDecode"
_FAX_COLUMNS = 1728  # unless the image says otherwise


def codec_of(image: pikepdf.Object) -> str:
    """Its last filter."""
    return "".join(map(str, _as_list(image.get("/Filter"))[-1:]))


def shape_of(image: pikepdf.Object) -> Shape:
    """As PDFium takes it, where a coded picture's own header and the image's dictionary differ."""
    rows, columns = int(image.Height), int(image.Width)
    if not isinstance(image, pikepdf.Stream) or codec_of(image) not in (JPEG, JPEG2000):
        return rows, columns
    if codec_of(image) == JPEG2000:
        own_rows, own_columns = jpeg2000.shape_of(jpeg2000.codestream_of(_coded(image)))
        return min(own_rows, rows), min(own_columns, columns)
    jpeg = Jpeg.parse(_coded(image))
    own_rows, own_columns = jpeg.frame.shape
    # Scanners write the header before they know the height, as none or as more than they then scan.
    unknown = not own_rows or own_rows > LONGEST_SIDES["jpeg"] or (own_rows > rows and jpeg.is_damaged())
    return rows if unknown else own_rows, own_columns


def decode(image: pikepdf.Object, shape: Shape) -> Page:
    """The image as it is stored, with its palette and /Decode applied. A stencil is black where it paints."""
    space, indexed = colour_space(image), family(image.get("/ColorSpace")) == "/Indexed"
    if codec_of(image) == JPEG:
        page = _jpeg(image, shape)
    elif codec_of(image) == JPEG2000:
        page = _jpeg2000(image, indexed)
        page = page if page.shape == shape else page.with_pixels(page.pixels[: shape[0], : shape[1]])
    else:
        page = Page(_fax(image, shape) if codec_of(image) == FAX else _plain(image, shape, indexed))
    ranges = np.array([float(bound) for bound in _as_list(image.get("/Decode"))]).reshape(-1, 2)
    if indexed:
        page = Page(samples.from_palette(page.pixels, _palette(image, ranges)))
    elif (ranges != (0, 1)).any():
        page = page.with_pixels(_remapped(page.pixels, ranges))
    cmyk = page.channels == 4
    icc = space[1].read_bytes() if family(space) == "/ICCBased" else page.icc if space is None else None
    return replace(page, cmyk=cmyk, icc=samples.matching_profile(icc, page.pixels, cmyk))


def _palette(image: pikepdf.Object, ranges: Array) -> Array:
    table, channels = image.ColorSpace[3], channels_of(colour_space(image)) or 1
    entries = np.frombuffer(
        table.read_bytes() if isinstance(table, pikepdf.Stream) else bytes(table), np.uint8
    )
    palette = entries[: len(entries) // channels * channels].reshape(-1, channels)
    if not len(ranges):
        return palette
    order = np.linspace(ranges[0, 0], ranges[0, 1], 1 << int(image.get("/BitsPerComponent", 8)))
    return palette[np.rint(order).astype(int).clip(0, len(palette) - 1)]


def _plain(image: pikepdf.Object, shape: Shape, indexed: bool) -> Array:
    rows, columns = shape
    channels = 1 if indexed else channels_of(colour_space(image)) or 1
    bits = int(image.get("/BitsPerComponent", 1))
    data = image.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    size = rows * ((columns * channels * bits + 7) // 8)
    if len(data) < size or bits not in (1, 2, 4, 8, 16):
        raise Unreadable("damaged: part of an image is missing")
    if bits < 8:
        flat = imagecodecs.packints_decode(data[:size], np.uint8, bits, runlen=columns * channels)
    else:
        flat = np.frombuffer(data, f">u{bits // 8}", rows * columns * channels)
    stored = flat.reshape((*shape, channels) if channels > 1 else shape)
    if bits == channels == 1:
        return stored.view(np.bool_)
    return stored if indexed else samples.full_range(stored, (1 << bits) - 1)


def _fax(image: pikepdf.Object, shape: Shape) -> Array:
    """PDFium knows all of the filter's parameters, but passes over damage."""
    from toolkit.pages.pdf.pdfium import render

    data, parameters, (rows, columns) = _coded(image), parameters_of(image), shape
    scheme, coded_shape = parameters.get("/K", 0), (rows, int(parameters.get("/Columns", _FAX_COLUMNS)))
    if scheme >= 0:
        libtiff.check_group3(data, coded_shape, two_dimensional=scheme > 0)
    elif not parameters.get("/EncodedByteAlign"):
        libtiff.check_group4(data, coded_shape)
    with pikepdf.new() as pdf:
        bare = pdf.make_stream(data, Subtype=Name.Image, Width=columns, Height=rows, BitsPerComponent=1)
        bare.ColorSpace, bare.Filter, bare.DecodeParms = Name.DeviceGray, Name(FAX), parameters
        page = pdf.add_blank_page()
        page.MediaBox, page.Resources = [0, 0, columns, rows], pikepdf.Dictionary(XObject={"/Fax": bare})
        page.Contents = pdf.make_stream(b"%d 0 0 %d 0 0 cm /Fax Do" % (columns, rows))
        return render(pdf, shape, grey=True) > 127


def _jpeg(image: pikepdf.Object, shape: Shape) -> Page:
    jpeg = Jpeg.parse(_coded(image)).with_rows(shape[0])
    jpeg.check()
    adobe = segments.named(jpeg.head, segments.ADOBE, b"Adobe")
    transformed = adobe[0][6:7] == b"\1" if adobe else parameters_of(image).get("/ColorTransform", 1)
    plain_rgb = jpeg.frame.channels == 3 and not transformed
    # A JPEG file holds CMYK inverted, and cannot say all that a PDF can.
    as_a_file = jpeg.is_common and jpeg.frame.channels != 4 and not plain_rgb
    pixels = jpeg.decode("RGB" if plain_rgb else None)
    return Page(pixels, lossy=jpeg.lossy(), coded=bytes(jpeg) if as_a_file else None)


def _jpeg2000(image: pikepdf.Object, indexed: bool) -> Page:
    data, space = _coded(image), colour_space(image)
    if indexed:
        return Page(jpeg2000.decode_stored(jpeg2000.codestream_of(data)))
    page = jpeg2000.decode(data)
    colours = page.channels - page.has_alpha if space is None else channels_of(space) or 1
    if page.channels <= colours or page.channels == 3:
        return page
    return page.with_pixels(
        page.pixels[..., 0] if page.channels == 2 else page.pixels[..., : max(colours, 3)]
    )


def _coded(image: pikepdf.Object) -> bytes:
    """The data that the image's last filter is given."""
    filters = _as_list(image.get("/Filter"))[:-1]
    if not filters:
        return image.read_raw_bytes()
    with pikepdf.new() as scratch:
        copy = scratch.make_stream(image.read_raw_bytes(), Filter=[Name(str(name)) for name in filters])
        settings = _as_list(image.get("/DecodeParms"))[: len(filters)]
        copy.DecodeParms = [pikepdf.Dictionary(dict(each.items())) if each else None for each in settings]
        return copy.read_bytes(pikepdf.StreamDecodeLevel.specialized)


def parameters_of(image: pikepdf.Object) -> dict[str, Any]:
    """Of its last filter."""
    last = _as_list(image.get("/DecodeParms"))[-1:]
    return dict(last[0].items()) if last and last[0] else {}


def _remapped(pixels: Array, ranges: Array) -> Array:
    if pixels.dtype == np.bool_ and (ranges == (1, 0)).all():
        return ~pixels
    pixels = pixels * np.uint8(255) if pixels.dtype == np.bool_ else pixels.copy()
    top = np.iinfo(pixels.dtype).max
    for plane, (low, high) in zip(np.atleast_3d(pixels).transpose(2, 0, 1), ranges, strict=False):
        plane[...] = np.rint(np.linspace(low, high, top + 1).clip(0, 1) * top).astype(pixels.dtype)[plane]
    return pixels


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, pikepdf.Array) else [value]
