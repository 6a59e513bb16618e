"""The former home of `resize_pixels`."""

from toolkit.image.resize import Resized, resize_pixels

__all__ = ["Resized", "resize_pixels"]
