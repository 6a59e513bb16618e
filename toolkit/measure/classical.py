"""The interpolators that tk is measured against, from Pillow and SciPy. Pixel centres are aligned."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from toolkit.compute.arrays import U8x2
from toolkit.simulate.degrade import to_bytes

_PLATE_WINDOW = 9  # coarse pixels; a plate through the whole page gives farther ones next to no weight
_PLATE_LAMBDA = 0.01  # added to the interpolation matrix's diagonal; more only blurs


def _pillow(filter: Image.Resampling, coarse: U8x2, scale: int) -> U8x2:
    return np.asarray(Image.fromarray(coarse).resize((coarse.shape[1] * scale, len(coarse) * scale), filter))


def cubic_spline(coarse: U8x2, scale: int) -> U8x2:
    return to_bytes(ndimage.zoom(coarse.astype(np.float32), scale, mode="reflect", grid_mode=True))


def thin_plate(coarse: U8x2, scale: int) -> U8x2:
    """The regularised thin-plate spline of Ahmed, Cooper and Love, through a window around each pixel.

    The spline is linear in the pixels, so one fit gives a filter for each place within a pixel.
    """
    window = np.argwhere(np.ones((_PLATE_WINDOW, _PLATE_WINDOW))) - _PLATE_WINDOW // 2
    plate = RBFInterpolator(window, np.eye(len(window)), smoothing=_PLATE_LAMBDA, kernel="thin_plate_spline")
    phases = np.argwhere(np.ones((scale, scale)))
    result = np.empty(np.multiply(coarse.shape, scale), np.uint8)
    for (y, x), weights in zip(phases, plate((phases + 0.5) / scale - 0.5), strict=True):
        levels = ndimage.correlate(coarse, weights.reshape(_PLATE_WINDOW, -1), np.float32)
        result[y::scale, x::scale] = to_bytes(levels)
    return result


CLASSICAL: dict[str, Callable[[U8x2, int], U8x2]] = {
    "nearest": partial(_pillow, Image.Resampling.NEAREST),
    "bilinear": partial(_pillow, Image.Resampling.BILINEAR),
    "bicubic": partial(_pillow, Image.Resampling.BICUBIC),
    "spline": cubic_spline,
    "lanczos": partial(_pillow, Image.Resampling.LANCZOS),
    "thin-plate": thin_plate,
}
