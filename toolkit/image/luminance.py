"""Every kind of page as levels and back, and its luminance, which is all that the methods see of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, F32x3, Out, U8x1, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.image.levels import normalise, sample_range

WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as in JPEG
_PIXELS_PER_TASK = 100_000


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
            # Floats run from 0 to 1 by custom; of a page that goes beyond, only strays are clipped.
            lowest, highest = sample_range(pixels)
            low, high = min(lowest, 0), max(highest, 1)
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
            planes.clip(self.low, self.high, out=planes)
            planes -= self.low
            planes *= 255 / (self.high - self.low)
        if self.alpha:
            planes[:-1] = self.bare_paper + (planes[:-1] - self.bare_paper) * (planes[-1] / 255)
        return planes

    def luminance(self, planes: F32x3) -> F32x2:
        if len(planes) < 3:
            return planes[0]
        mixed = WEIGHTS[0] * planes[0] + WEIGHTS[1] * planes[1] + WEIGHTS[2] * planes[2]
        return (255 - mixed) * (1 - planes[3] / 255) if self.cmyk else mixed

    def plane(self, pixels: Array, dtype: type[np.unsignedinteger[Any]]) -> Array:
        """The page's luminance over the full range of uint8 or uint16."""
        if pixels.ndim == 2 and pixels.dtype == dtype:
            return np.ascontiguousarray(pixels)
        plane = np.empty(pixels.shape[:2], dtype)
        gain = np.iinfo(dtype).max / 255

        def fill(top: int, bottom: int) -> None:
            plane[top:bottom] = np.rint(self.luminance(self.planes(pixels[top:bottom])) * gain)

        parallel_ranges(fill, len(plane), max(_PIXELS_PER_TASK // plane.shape[1], 1))
        return plane

    def unflattened(self, levels: F32x3) -> F32x3:
        """Undo the laying over white of (rows, columns, channels) levels, in place."""
        if self.alpha:
            opacity = levels[..., -1:].clip(0.5, 255) / 255
            levels[..., :-1] = self.bare_paper + (levels[..., :-1] - self.bare_paper) / opacity
        return levels

    def samples(self, levels: Array, dtype: np.dtype[Any]) -> Array:
        """Levels as values to assign to samples of this type."""
        if dtype == np.bool_:
            return levels >= 127.5
        if dtype == np.uint8:
            rounded = np.empty(levels.shape, np.uint8)
            _round_to_bytes(levels.ravel(), rounded.ravel())
            return rounded
        samples = levels.clip(0, 255) * ((self.high - self.low) / 255) + self.low
        return np.rint(samples) if dtype == np.uint16 else samples


def luminance(pixels: Array, dtype: type[np.unsignedinteger[Any]], *, cmyk: bool = False) -> Array:
    """The page's luminance over the full range of uint8 or uint16, with alpha laid over white."""
    return Kind.of(pixels, cmyk).plane(pixels, dtype)


def ordinary_grey(pixels: Array, *, cmyk: bool = False) -> U8x2:
    """The page's luminance in the ordinary range, in which to find, measure and learn its print."""
    return luminance(normalise(luminance(pixels, plane_type(pixels), cmyk=cmyk)).plane, np.uint8)


def plane_type(pixels: Array) -> type[np.unsignedinteger[Any]]:
    """The smaller type of sample that holds the page's luminance."""
    return np.uint8 if pixels.itemsize == 1 else np.uint16


@kernel
def _round_to_bytes(levels: F32x1, samples: Out[U8x1]) -> None:
    for i in range(len(levels)):
        # Clipping integers vectorises, where clipping floats must mind NaN and does not.
        whole = np.int32(levels[i] + np.float32(0.5))
        samples[i] = 0 if whole < 0 else 255 if whole > 255 else whole
