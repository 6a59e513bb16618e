"""What callers of the array functions hold, as pixels that tk works on, and back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from toolkit.compute.arrays import Array
from toolkit.limits import MAX_SIDE

_NOT_LIGHT = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV", "RGBX")  # Pillow's modes that NumPy would misread
_PREMULTIPLIED = {"La": "LA", "RGBa": "RGBA"}


def as_array(image: ArrayLike) -> Array:
    """Anything that NumPy can convert. A Pillow image gives the colours that it shows."""
    if isinstance(image, Image.Image):
        if image.mode in _NOT_LIGHT:
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        elif image.mode in _PREMULTIPLIED:
            image = image.convert(_PREMULTIPLIED[image.mode])
    array = np.asarray(image)
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "buif":
        raise ValueError(f"an array of {array.dtype} and of shape {array.shape} is not an image")
    if max(array.shape) > MAX_SIDE:
        raise ValueError(f"an image may have {MAX_SIDE:,} pixels a side at most, not {max(array.shape):,}")
    return array


def as_pixels(image: ArrayLike) -> Array:
    """The image's own values, as bool, uint8, uint16 or float32. Wide integers take the first that fits."""
    array = as_array(image)
    if array.dtype.kind == "b":
        return array
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind != "f" and array.min() >= 0 and array.max() <= 65535:
        return array.astype(np.uint8 if array.max() <= 255 else np.uint16)
    return array.astype(np.float32, copy=False)


def with_samples(pixels: Array, dtype: np.dtype[Any]) -> Array:
    """The inverse of `as_pixels`."""
    if dtype.kind != "f" and pixels.dtype != dtype:
        limits = np.iinfo(dtype)
        # A float's nearest to the largest int64 is beyond it.
        pixels = np.rint(pixels, dtype=np.float64).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
    return pixels.astype(dtype, copy=False)
