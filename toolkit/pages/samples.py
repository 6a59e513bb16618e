"""Bringing stored samples and header fields to the one form that `Page` describes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from toolkit.compute.arrays import Array
from toolkit.pages.page import Dpi

# For each TIFF and EXIF orientation: swap the axes, then step through rows and columns this way.
ORIENTATIONS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_INCHES_PER_UNIT = {2: 1, 3: 1 / 2.54}  # by ResolutionUnit; unit 1 gives only an aspect ratio
_PLAUSIBLE_DPI = (5, 1e6)  # programs write 0 or 1 for "unknown"
_GREATEST_ASPECT = 16
_DPI_ROUNDING = 0.02  # 300 dpi, stored as whole pixels a metre, reads back as 299.9994


def upright(pixels: Array, orientation: int) -> Array:
    """Stored pixels, or a view of them, as they are meant to be seen."""
    if orientation == 1:
        return pixels
    swap, row_step, column_step = ORIENTATIONS[orientation]
    return (pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step]


def as_stored(pixels: Array, orientation: int) -> Array:
    """The inverse of `upright`."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def upright_pair(pair: Any, orientation: int) -> Any:
    """A stored shape or dpi (or None) for the upright page."""
    return pair[::-1] if pair and orientation in (5, 6, 7, 8) else pair


def upright_aspect(aspect: float, orientation: int) -> float:
    across, down = upright_pair((aspect, 1.0), orientation)
    return across / down


def stated_dpi(across: Any, down: Any, unit: Any = 2) -> Dpi | None:
    """The dpi that two resolution fields state, or None if they are absent or make no sense."""
    try:
        dpi = [float(value) / _INCHES_PER_UNIT[unit] for value in (across, down or across)]
    except (TypeError, ValueError, KeyError, ZeroDivisionError):
        return None
    if not all(_PLAUSIBLE_DPI[0] <= value <= _PLAUSIBLE_DPI[1] for value in dpi):
        return None
    x, y = (float(round(v)) if math.isclose(v, round(v), abs_tol=_DPI_ROUNDING) else v for v in dpi)
    return x, y


def stated_aspect(across: Any, down: Any) -> float:
    """The ratio of two resolution fields, which holds whatever their unit; 1 if it makes no sense."""
    try:
        aspect = float(across) / float(down)
    except (TypeError, ValueError, ZeroDivisionError):
        return 1.0
    return aspect if 1 / _GREATEST_ASPECT <= aspect <= _GREATEST_ASPECT else 1.0


def aspect_terms(aspect: float) -> tuple[int, int]:
    """Two resolution fields, of 16 bits at most, that state it."""
    ratio = Fraction(aspect).limit_denominator(1000)
    return ratio.numerator, ratio.denominator


def full_range(samples: Array, maximum: int) -> Array:
    """Integers from 0 to `maximum`, stretched over all of uint8, or of uint16 if they need it."""
    dtype = np.uint8 if maximum < 256 else np.uint16
    top = np.iinfo(dtype).max
    if maximum == top:
        return samples.astype(dtype, copy=False)
    if maximum > top:
        return (samples >> (maximum.bit_length() - 16)).astype(dtype)
    return np.rint(np.arange(top + 1).clip(0, maximum) * (top / maximum)).astype(dtype)[samples]


def from_palette(indices: Array, palette: Array) -> Array:
    """Look up (entries, channels) uint8 colours, as bilevel or grey if those in use allow it."""
    indices = indices.view(np.uint8) if indices.dtype == np.bool_ else indices
    used = np.zeros(max(len(palette), int(indices.max()) + 1), bool)
    used[indices] = True
    palette = palette[np.arange(len(used)).clip(0, len(palette) - 1)]
    if palette.shape[1] in (1, 3) and (palette[used] == palette[used, :1]).all():
        palette = palette[:, 0]
        if np.isin(palette[used], (0, 255)).all():
            palette = palette == 255
    return palette[indices]


def matching_profile(icc: Any, pixels: Array, cmyk: bool) -> bytes | None:
    """The ICC profile if it is for these channels: a palette of greys may have had one for RGB."""
    space = b"CMYK" if cmyk else b"GRAY" if pixels.ndim == 2 or pixels.shape[2] < 3 else b"RGB "
    return icc if isinstance(icc, bytes) and icc[16:20] == space else None


@contextmanager
def inverted(pixels: Array) -> Iterator[Array]:
    """The complement for the length of the block, in the page's own memory."""
    pixels = np.require(pixels, requirements=("C", "W"))
    try:
        yield np.invert(pixels, out=pixels)
    finally:
        np.invert(pixels, out=pixels)
