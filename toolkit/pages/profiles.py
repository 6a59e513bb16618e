"""ICC profiles for colours that a file states in numbers, so that every format can hold them."""

from collections.abc import Sequence

import imagecodecs
import numpy as np

from toolkit.compute.arrays import Array

# The chromaticities (x, y) of white, red, green and blue, by their codes in ITU-T H.273.
SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_PRIMARIES = {
    1: SRGB,
    5: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # by the same standard; viewers show video's curves as sRGB's
_SRGB_GAMMA = 2.2  # as files that mean sRGB state it
_NO_DATE = b"\x07\xd0\0\1\0\1" + bytes(6)  # for the header, so that each run writes the same bytes


def from_code_points(primaries: int, transfer: int, pixels: Array) -> bytes | None:
    """For HEIC's and AVIF's nclx, and PNG's cICP."""
    return from_chromaticities(_PRIMARIES.get(primaries, SRGB), _GAMMAS.get(transfer), pixels)


def from_chromaticities(points: Sequence[float], gamma: float | None, pixels: Array) -> bytes | None:
    """None for sRGB, which an untagged page is taken to be. Without a `gamma`, the curve is sRGB's."""
    grey = np.atleast_3d(pixels).shape[2] < 3
    usual_curve = gamma is None or abs(gamma - _SRGB_GAMMA) < 0.02
    if usual_curve and (grey or np.allclose(points, SRGB, atol=0.002)):
        return None
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    srgb_curve = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    white, *colours = ((x, y, 1) for x, y in zip(points[::2], points[1::2], strict=True))
    profile = imagecodecs.cms_profile(
        "gray" if grey else "rgb",
        whitepoint=white,
        primaries=None if grey else sum(colours, ()),
        **({"gamma": gamma} if gamma else {"transferfunction": srgb_curve.astype(np.float32)}),
    )
    return bytes(profile[:24] + _NO_DATE + profile[36:])
