"""A PDF page's scanned images and their masks, and which of them says how fine the page is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pikepdf
from pikepdf import Matrix

from toolkit.pages import samples
from toolkit.pages.page import Dpi, Header, Page, Shape
from toolkit.pages.pdf import colours, decode
from toolkit.pages.pdf.content import UNIT_SQUARE, Box, Mark
from toolkit.pages.pdf.tiles import Tiling, tilings_of

_SCAN_COVERAGE = 0.5  # beside visible text, images that cover less of the page are illustrations
_DECIDING_SHARE = 0.05  # of the largest layer's area; finer images that cover less are stamps and logos


@dataclass(frozen=True, eq=False)
class Layer:
    """An image, which may be stored in tiles, or an image's mask."""

    tiling: Tiling
    shapes: list[list[Shape]]  # of the tiles
    is_mask: bool = False  # of another image, or a stencil
    obstacle: str | None = None  # why it must stay as it is

    @property
    def image(self) -> pikepdf.Object:
        return self.tiling.first.image

    @property
    def key(self) -> object:
        """The same wherever it is drawn."""
        place = self.tiling.first.place
        return (
            self.image.objgen
            if self.shapes == [[self._stored_shape]]
            else (place.content.objgen, place.index)
        )

    @cached_property
    def matrix(self) -> Matrix:
        return self.tiling.matrix @ self.tiling.first.state.matrix

    @cached_property
    def box(self) -> Box:
        return Box.of(UNIT_SQUARE, self.matrix)

    @cached_property
    def orientation(self) -> int:
        """The TIFF orientation nearest to how it is seen."""
        m = self.matrix
        swap = abs(m.b) > abs(m.a)
        rows_descend, columns_advance = (m.b < 0, m.c < 0) if swap else (m.d > 0, m.a > 0)
        steps = (swap, 1 if rows_descend else -1, 1 if columns_advance else -1)
        return next(code for code, known in samples.ORIENTATIONS.items() if known == steps)

    @property
    def _stored_shape(self) -> Shape:
        return sum(row[0][0] for row in self.shapes), sum(shape[1] for shape in self.shapes[0])

    @property
    def shape(self) -> Shape:
        return samples.upright_pair(self._stored_shape, self.orientation)

    @cached_property
    def dpi(self) -> Dpi | None:
        m, (rows, columns) = self.matrix, self._stored_shape
        width, height = math.hypot(m.a, m.b) / 72, math.hypot(m.c, m.d) / 72
        dpi = samples.stated_dpi(columns / width, rows / height) if width and height else None
        return samples.upright_pair(dpi, self.orientation)

    @property
    def fineness(self) -> float:
        """Its dpi as one number."""
        return math.sqrt(math.prod(self.dpi)) if self.dpi else 0

    @property
    def pixel_bits(self) -> int:
        channels = colours.channels_of(colours.colour_space(self.image)) or 1
        bits = int(self.image.get("/BitsPerComponent", 1 if self.image.get("/ImageMask") else 16))
        return 1 if channels == bits == 1 else channels * max(bits, 8)

    def header(self) -> Header:
        return Header(self.shape, self.dpi, self.pixel_bits, self.load)

    def load(self) -> Page:
        tiles = [
            [decode.decode(mark.image, shape) for mark, shape in zip(*row, strict=True)]
            for row in zip(self.tiling.grid, self.shapes, strict=True)
        ]
        page = tiles[0][0] if len(tiles) == len(tiles[0]) == 1 else _joined(tiles)
        return replace(page.with_pixels(samples.upright(page.pixels, self.orientation)), dpi=self.dpi)


def _joined(tiles: list[list[Page]]) -> Page:
    """Tiles with palettes of their own may have come out as different kinds."""
    flat = [tile for row in tiles for tile in row]
    richest = max(flat, key=lambda tile: (tile.channels, tile.bits))

    def like_richest(tile: Page) -> np.ndarray:
        pixels = np.atleast_3d(tile.pixels * np.uint8(255) if tile.bits == 1 < richest.bits else tile.pixels)
        return np.broadcast_to(pixels, (*tile.shape, richest.channels))

    pixels = np.block([[[like_richest(tile)] for tile in row] for row in tiles])
    sources = [tile.lossy for tile in flat if tile.lossy]
    totals = {"size": sum(each.size for each in sources), "pixels": sum(each.pixels for each in sources)}
    page = richest.with_pixels(pixels[..., 0] if richest.channels == 1 else pixels)
    return replace(page, lossy=replace(sources[0], **totals) if sources else None)  # type: ignore[arg-type]


def layers_of(marks: Sequence[Mark], shown: Box) -> list[Layer]:
    """The images among a page's marks, if it is a scan: they cover much of it, or it shows no text."""
    if any(mark.kind == "text" for mark in marks) and not covered(marks, shown):
        return []
    shapes = {mark: decode.shape_of(mark.image) for mark in marks if mark.kind == "image"}
    layers = []
    for tiling in tilings_of(marks, shapes):
        image, obstacle = tiling.first.image, colours.obstacle(tiling.first.image)
        tile_shapes = [[shapes[mark] for mark in row] for row in tiling.grid]
        layers.append(Layer(tiling, tile_shapes, bool(image.get("/ImageMask")), obstacle))
        for mask in [] if obstacle else colours.masks_of(image):
            mark = replace(tiling.first, image=mask)
            layers.append(Layer(Tiling([[mark]], mark, Matrix()), [[decode.shape_of(mask)]], is_mask=True))
    return layers


def covered(marks: Sequence[Mark], shown: Box) -> bool:
    """Whether images cover much of the page."""
    boxes = (Box.of(UNIT_SQUARE, mark.state.matrix) for mark in marks if mark.kind == "image")
    return sum(box.within(shown).area for box in boxes) >= _SCAN_COVERAGE * shown.area


def finest(candidates: Sequence[Layer], layers: Sequence[Layer]) -> list[Layer]:
    """The candidates of the finest dpi that covers enough of the page's `layers`, largest first."""
    by_dpi = defaultdict(list)
    for layer in sorted(candidates, key=lambda layer: -layer.box.area):
        if layer.dpi:
            by_dpi[round(10 * math.log(layer.fineness))].append(layer)  # in steps of a tenth
    enough = _DECIDING_SHARE * max((layer.box.area for layer in layers), default=0)
    groups = [by_dpi[step] for step in sorted(by_dpi, reverse=True)]
    return next((group for group in groups if sum(layer.box.area for layer in group) >= enough), [])


def as_stored(page: Page, orientation: int, stencil: bool) -> Page:
    """A layer's new pixels, the way that its image holds them. A stencil cannot be grey."""
    pixels = samples.as_stored(page.pixels, orientation)
    return page.with_pixels(pixels > 127 if stencil and page.bits > 1 else pixels)
