"""An image as its file stores it, from which each reader makes an upright header and page."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from toolkit.pages import samples
from toolkit.pages.metadata import exif
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Dpi, Header, Page, Shape

_XMP_ORIENTATION = re.compile(rb"tiff:Orientation(?:=[\"']|>)([1-8])")


@dataclass(frozen=True)
class Stored:
    shape: Shape
    pixel_bits: int  # as a header's
    decode: Callable[[], Page]  # the pixels as they are stored, with their colours' meaning
    metadata: Metadata = field(default_factory=Metadata)
    # Across, down and TIFF's unit, where the format has a place of its own for them beside EXIF's.
    resolution: tuple[float, float, int] | None = None
    turned: bool = False  # the decoder has applied the orientation

    def header(self) -> Header:
        dpi, aspect = self._resolution()
        dpi = samples.upright_pair(dpi, self._orientation)
        aspect = samples.upright_aspect(aspect, self._orientation)
        return Header(
            samples.upright_pair(self.shape, self._orientation),
            dpi,
            self.pixel_bits,
            lambda: self._load(dpi, aspect),
            from_camera=exif.FOCAL_LENGTH in self.metadata.exif.get(exif.PHOTO, {}),
            aspect=aspect,
        )

    def _load(self, dpi: Dpi | None, aspect: float) -> Page:
        page = self.decode()
        page = page.with_pixels(samples.upright(page.pixels, self._orientation))
        icc = samples.matching_profile(page.icc, page.pixels, page.cmyk)
        return replace(page, dpi=dpi, aspect=aspect, icc=icc, metadata=self.metadata)

    @property
    def _orientation(self) -> int:
        in_xmp = _XMP_ORIENTATION.search(self.metadata.xmp)
        stated = self._number(exif.ORIENTATION) or (int(in_xmp[1]) if in_xmp else 1)
        return int(stated) if stated in samples.ORIENTATIONS and not self.turned else 1

    def _resolution(self) -> tuple[Dpi | None, float]:
        unit = self._number(exif.RESOLUTION_UNIT) or 2
        in_exif = (self._number(exif.X_RESOLUTION), self._number(exif.Y_RESOLUTION), unit)
        own, other = self.resolution and samples.stated_dpi(*self.resolution), samples.stated_dpi(*in_exif)
        # JFIF holds whole numbers only, so EXIF is the more exact where they agree.
        dpi = other if not own or (other and np.allclose(own, other, rtol=0, atol=0.5)) else own
        aspects = (samples.stated_aspect(*stated[:2]) for stated in (self.resolution, in_exif) if stated)
        return dpi, 1.0 if dpi else next((aspect for aspect in aspects if aspect != 1), 1.0)

    def _number(self, tag: int) -> float | None:
        return exif.number(self.metadata.exif.get(exif.MAIN, {}), tag)


def resolution_of(page: Page) -> tuple[float, float, int]:
    """The page's resolution as files state it: across, down, and TIFF's unit, 1 for only an aspect."""
    return (*page.dpi, 2) if page.dpi else (*samples.aspect_terms(page.aspect), 1)


def exif_of(page: Page) -> bytes:
    """The page's EXIF with its resolution, if it has either."""
    fields = page.metadata.exif
    stated = page.dpi or page.aspect != 1
    return exif.packed(exif.with_resolution(fields, *resolution_of(page)) if stated else fields)
