"""The luminance of every kind of page, which is all that the methods see of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from toolkit.compute.arrays import Array, F32x2, F32x3
from toolkit.compute.threads import parallel_ranges

_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as in JPEG
_ROWS_PER_TASK = 64


@dataclass(frozen=True)
class Kind:
    """What a page's samples mean."""

    cmyk: bool
    alpha: bool
    low: float  # the samples at levels 0 and 255
    high: float

    @classmethod
    def of(cls, pixels: Array, cmyk: bool) -> "Kind":
        channels = 1 if pixels.ndim == 2 else pixels.shape[-1]
        if pixels.ndim not in (2, 3) or not pixels.size or channels not in ((4, 5) if cmyk else (1, 2, 3, 4)):
            raise ValueError(f"an array of shape {pixels.shape} is not a{' CMYK' if cmyk else 'n'} image")
        if pixels.dtype == np.float32:
            # Floats run from 0 to 1 by custom; a page that goes beyond is not clipped.
            low, high = min(float(pixels.min()), 0), max(float(pixels.max()), 1)
            if not np.isfinite(high - low):
                raise ValueError("the image holds samples that are not finite")
        elif pixels.dtype in (np.bool_, np.uint8, np.uint16):
            low, high = 0, 1 if pixels.dtype == np.bool_ else np.iinfo(pixels.dtype).max
        else:
            raise ValueError(f"samples must be bool, uint8, uint16 or float32, not {pixels.dtype}")
        return cls(cmyk, channels == 5 if cmyk else channels in (2, 4), low, high)

    @property
    def bare_paper(self) -> int:
        """The level of a colour channel where there is no ink."""
        return 0 if self.cmyk else 255

    def planes(self, rows: Array) -> F32x3:
        """Rows of the page as (channels, rows, columns) levels, the colours laid over white."""
        planes = np.atleast_3d(rows).transpose(2, 0, 1).astype(np.float32, order="C")
        if (self.low, self.high) != (0, 255):
            planes -= self.low
            planes *= 255 / (self.high - self.low)
        if self.alpha:
            planes[:-1] = self.bare_paper + (planes[:-1] - self.bare_paper) * (planes[-1] / 255)
        return planes

    def luminance(self, planes: F32x3) -> F32x2:
        if len(planes) < 3:
            return planes[0]
        mixed = _WEIGHTS[0] * planes[0] + _WEIGHTS[1] * planes[1] + _WEIGHTS[2] * planes[2]
        return (255 - mixed) * (1 - planes[3] / 255) if self.cmyk else mixed


def luminance(pixels: Array, dtype: type[np.unsignedinteger[Any]], *, cmyk: bool = False) -> Array:
    """The page's luminance over the full range of uint8 or uint16, with alpha laid over white."""
    kind = Kind.of(pixels, cmyk)
    if pixels.ndim == 2 and pixels.dtype == dtype:
        return np.ascontiguousarray(pixels)
    plane = np.empty(pixels.shape[:2], dtype)
    gain = np.iinfo(dtype).max / 255

    def fill(top: int, bottom: int) -> None:
        plane[top:bottom] = np.rint(kind.luminance(kind.planes(pixels[top:bottom])) * gain)

    parallel_ranges(fill, len(plane), _ROWS_PER_TASK)
    return plane
