"""A PDF page as a viewer shows it, drawn after its scans are resized."""

import math
from dataclasses import replace

import numpy as np
import pikepdf

from toolkit.compute.arrays import Array
from toolkit.limits import MAX_MEGAPIXELS
from toolkit.pages.failures import Unreadable
from toolkit.pages.page import Dpi, Page, Resize, Shape
from toolkit.pages.pdf import colours, tiles
from toolkit.pages.pdf.content import Box, is_upright, marks_on, view_of
from toolkit.pages.pdf.encode import describe, encode_lossless
from toolkit.pages.pdf.layers import Layer, as_stored, finest, layers_of
from toolkit.pages.pdf.pdfium import render

# PDFium stretches an image over every pixel that it touches, so it is kept this far inside those meant.
_INSET = 0.02  # pixels
_ROWS_AT_ONCE = 256


def draw(pdf: pikepdf.Pdf, page: pikepdf.Page, dpi: Dpi | None, shape: Shape, resize: Resize | None) -> Page:
    """The page at `shape`. `dpi` is that of its scans, which `resize` brings to the result's."""
    with pikepdf.new() as scratch:
        copy = _copied(pdf, page, scratch)
        view, shown = view_of(copy)
        layers = layers_of(marks_on(copy), shown) if dpi else []
        wanted = (72 * shape[1] / shown.width, 72 * shape[0] / shown.height)
        by_area = sorted(layers, key=lambda layer: layer.box.area)
        largest = {layer.key: layer for layer in by_area if not layer.obstacle}.values()
        shapes = {each: _new_shape(each, dpi, wanted) if dpi and resize else each.shape for each in largest}
        kinds = _resize_layers(scratch, shapes, resize)
        if (main := finest(layers, layers)) and is_upright(main[0].matrix):
            window = _on_grid(shown, shape, main[0].box, shapes.get(main[0], main[0].shape))
            copy.MediaBox = copy.CropBox = list(Box.of(window, view.inverse()))
        pixels = render(scratch, shape)
    bilevel = bool(kinds) and all(kind.bits == 1 for kind in kinds.values())
    # Text in a mask is lossless, whatever lies behind it. What is drawn over a scan is not bound to its size.
    sources = [kinds[layer].lossy for layer in main if layer in kinds]
    lossy = sources[0] if sources and all(sources) else None
    return Page(_simplest(pixels, bilevel), lossy=lossy and replace(lossy, pixels=math.prod(shape)))


def _copied(pdf: pikepdf.Pdf, page: pikepdf.Page, scratch: pikepdf.Pdf) -> pikepdf.Page:
    """With the document's hidden layers and form settings, which decide what shows."""
    scratch.pages.append(pikepdf.Page(scratch.copy_foreign(page.obj)))
    for key in ("/OCProperties", "/AcroForm"):
        if isinstance(pdf.Root.get(key), pikepdf.Dictionary):
            scratch.Root[key] = scratch.copy_foreign(pdf.make_indirect(pdf.Root[key]))
    return scratch.pages[0]


def _new_shape(layer: Layer, page_dpi: Dpi, wanted: Dpi) -> Shape:
    """A layer grows by the page's factor, but not beyond the result's dpi."""
    growth = np.divide(wanted, page_dpi)
    factors = np.minimum(np.divide(wanted, layer.dpi or wanted), np.maximum(growth, 1))
    if factors.max() <= 1 <= growth.max():
        return layer.shape
    rows, columns = np.maximum(np.rint(factors[::-1] * layer.shape), 1).astype(int).tolist()
    return rows, columns


def _resize_layers(pdf: pikepdf.Pdf, shapes: dict[Layer, Shape], resize: Resize | None) -> dict[Layer, Page]:
    """Returns a pixel of each. All are decoded here, since PDFium would pass over damage."""
    encoded, kinds = [], {}
    for layer, shape in shapes.items():
        if max(math.prod(shape), math.prod(layer.shape)) > MAX_MEGAPIXELS * 1e6:
            raise Unreadable(f"an image on one of its pages would be over {MAX_MEGAPIXELS} megapixels")
        page = layer.load()
        page = resize(page, shape) if resize and shape != layer.shape else page
        kinds[layer] = page.with_pixels(page.pixels[:1, :1].copy())
        page = as_stored(page, layer.orientation, bool(layer.image.get("/ImageMask")))
        pieces, entries = encode_lossless(page)
        encoded.append((b"".join(pieces), entries))
    images = tiles.join(pdf, [layer.tiling for layer in shapes])
    for image, (data, entries), kind in zip(images, encoded, kinds.values(), strict=True):
        colours.renew_space(pdf, image, kind.channels, kind.bits, kind.icc)
        image.write(data)
        describe(image, entries)
    return kinds


def _on_grid(shown: Box, shape: Shape, scan: Box, scan_shape: Shape) -> Box:
    """`shown`, moved by less than a pixel so that the scan's pixels fall on the result's and stay sharp."""
    left, right = _span(shown.left, shown.right, shape[1], scan.left, scan.width, scan_shape[1])
    bottom, top = _span(shown.bottom, shown.top, shape[0], scan.bottom, scan.height, scan_shape[0])
    return Box(left, bottom, right, top)


def _span(
    low: float, high: float, count: int, start: float, length: float, scan_count: int
) -> tuple[float, float]:
    if abs(length / (high - low) * count - scan_count) > 0.01 * scan_count + 1:  # of another dpi
        return low, high
    pitch = length / (scan_count - 2 * _INSET)
    origin = start - _INSET * pitch
    middle = (low + high) / 2
    first = origin + round((middle - origin) / pitch - count / 2) * pitch
    return first, first + count * pitch


def _simplest(rgb: Array, bilevel: bool) -> Array:
    """Grey if it has no colour, and then bilevel if its scans were and it has no other tone."""
    bands = [rgb[top : top + _ROWS_AT_ONCE] for top in range(0, len(rgb), _ROWS_AT_ONCE)]
    if any((band != band[..., :1]).any() for band in bands):
        return rgb
    bilevel = bilevel and all(np.isin(band[..., 0], (0, 255)).all() for band in bands)
    return rgb[..., 0] > 0 if bilevel else rgb[..., 0].copy()
