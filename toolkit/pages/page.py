"""A page as every reader gives it and every writer takes it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from toolkit.compute.arrays import Array, U8x2
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.quality import Lossy

Dpi = tuple[float, float]  # across, down
Shape = tuple[int, int]  # rows, columns
Resize = Callable[["Page", Shape], "Page"]

_DEFAULT_DPI = (72, 96)  # what programs write when they know of no sheet
_LONGEST_SHEET_INCHES = 17.5  # a little over A3 and tabloid


@dataclass(frozen=True)
class Page:
    """Upright pixels, (rows, columns) or (rows, columns, channels).

    Samples are bool, uint8, uint16 or float32, and larger is lighter, except in CMYK. Channels are
    grey, RGB or CMYK, and may end with an alpha that is not premultiplied.
    """

    pixels: Array
    dpi: Dpi | None = None
    cmyk: bool = False
    icc: bytes | None = None
    metadata: Metadata = field(default_factory=Metadata)
    aspect: float = 1.0  # the density of pixels across, over that down, where no dpi is stated
    lossy: Lossy | None = None  # how the source was compressed, if that lost detail
    coded: bytes | None = None  # the source's lossy data, while it decodes to exactly these pixels
    png_colour: bytes = b""  # a PNG's colour chunks, which only another PNG can hold

    @property
    def shape(self) -> Shape:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def channels(self) -> int:
        return 1 if self.pixels.ndim == 2 else self.pixels.shape[2]

    @property
    def bits(self) -> int:
        """Of one sample."""
        return 1 if self.pixels.dtype == np.bool_ else 8 * self.pixels.itemsize

    @property
    def has_alpha(self) -> bool:
        return self.channels == 5 if self.cmyk else self.channels in (2, 4)

    def with_pixels(self, pixels: Array) -> "Page":
        return self if pixels is self.pixels else replace(self, pixels=pixels, coded=None)

    def grey(self) -> U8x2:
        """The luminance, with alpha laid over white."""
        from toolkit.image.luminance import luminance

        return luminance(self.pixels, np.uint8, cmyk=self.cmyk)


@dataclass(frozen=True)
class Header:
    """What is known of a page before it is decoded. `load` and `resized` work while its file is open."""

    shape: Shape  # upright
    dpi: Dpi | None
    pixel_bits: int  # once decoded, at most; 1 for bilevel
    load: Callable[[], Page]
    from_camera: bool = False
    aspect: float = 1.0  # as a page's
    vector: bool = False  # a PDF page with no scan, whose dpi is the reader's choice
    draw: Callable[[Shape, Resize], Page] | None = None  # for a PDF page that is put together from parts
    source: Path = Path()
    number: int = 0  # of the page in its file, from 1

    def resized(self, shape: Shape, resize: Resize) -> Page:
        """The page at `shape`. One of several parts has its scans resized, and is then drawn."""
        return self.draw(shape, resize) if self.draw else resize(self.load(), shape)

    @property
    def sheet_dpi(self) -> Dpi | None:
        """The stated dpi, unless it says nothing of the sheet. Messengers strip a photo's camera tags."""
        if self.dpi is None or self.from_camera:
            return None
        nominal = round(self.dpi[0]) in _DEFAULT_DPI and max(self.shape) / self.dpi[0] > _LONGEST_SHEET_INCHES
        return None if nominal else self.dpi
