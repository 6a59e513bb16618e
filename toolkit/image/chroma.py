"""Repairing colour that a file holds less sharply than luminance, or that a screen has fringed.

Both rest on the model of `channels`: nearby, chroma (a channel less the luminance) is a linear function
of luminance. A 4:2:0 JPEG blurs chroma, so the line is fitted to luminance that is blurred alike, and
then applied to the sharp one. Subpixel text has red and blue shifted opposite ways, so its fringes follow
the luminance's slope across the page, where real colour follows the luminance itself.
"""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x2, F32x3
from toolkit.image.filters import boxes, smooth
from toolkit.image.luminance import WEIGHTS, Kind
from toolkit.image.windows import tiles

_SUBSAMPLING = boxes(3, 3, 3)  # the blur of halving chroma, quantising it and interpolating it
_RELIABLE = boxes(3, 3)  # finer chroma than this is mostly ringing
_WINDOW = boxes(9, 9)  # of the fit
_EASING = boxes(3)  # of its coefficients
_UNCLIPPINGS = 2  # rounds; more overshoot
_HALO = 28  # rows on which a repaired one depends through these filters, for each kind of damage

NOISE_VARIANCE = 9.0  # in square levels of an ordinary page; what varies less says nothing of colour
_RINGING, _FRINGING = 2.0, 8.0  # misfits under this many times the colour's or the fringes' contrast go
_MISFIT = 0.4  # the share of the variance that a line explains, which it may leave unexplained
_TILE, _TILES = 16, 2048  # in which the page is examined
_BETTER = 1.1  # blurred luminance must explain this much more of the chroma than sharp luminance does
_FRINGED, _FRINGED_SHARE = 0.6, 0.1  # this share of colourful tiles must correlate so with the slope


@dataclass(frozen=True)
class Damage:
    subsampled: bool = False
    fringed: bool = False

    @property
    def halo(self) -> int:
        return _HALO * (self.subsampled + self.fringed)

    def __bool__(self) -> bool:
        return self.subsampled or self.fringed


def diagnose(pixels: Array, kind: Kind, noise: float) -> Damage:
    """Judged from the pixels, since such pages are often saved again as PNG."""
    if kind.cmyk or pixels.shape[2] < 3 or min(pixels.shape[:2]) < _TILE:
        return Damage()
    planes = kind.planes(tiles(pixels, _TILE, _TILES).reshape(-1, _TILE, pixels.shape[2]))
    _unclip(planes[:3])
    light = kind.luminance(planes)
    red, blue = _centred(planes[0] - light), _centred(planes[2] - light)
    colourful = (red**2 + blue**2).mean(axis=1) > noise

    def explained(chroma: F32x2, guide: F32x2) -> Array:
        """In each colourful tile, the sum of squares of the chroma that a line through the guide explains."""
        chroma, guide = chroma[colourful], _centred(guide)[colourful]
        return (chroma * guide).sum(axis=1) ** 2 / (guide**2 + noise).sum(axis=1)

    by_sharp, by_blurred = (
        explained(red, guide).sum() + explained(blue, guide).sum()
        for guide in (light, smooth(light, _SUBSAMPLING))
    )
    split = red - blue
    fringed = explained(split, _slope_across(light)) > _FRINGED**2 * (split[colourful] ** 2).sum(axis=1)
    return Damage(bool(by_blurred > _BETTER * by_sharp), bool(fringed.sum() > _FRINGED_SHARE * len(fringed)))


def _centred(stacked: F32x2) -> F32x2:
    """A column of tiles as (tiles, pixels), less their means, and less the rims that filters mix up."""
    inner = stacked.reshape(-1, _TILE, _TILE)[:, 2:-2, 2:-2].reshape(-1, (_TILE - 4) ** 2)
    return inner - inner.mean(axis=1, keepdims=True)


def _slope_across(light: F32x2) -> F32x2:
    return np.gradient(light, axis=1)


def repair(planes: F32x3, kind: Kind, damage: Damage, noise: float) -> None:
    """Mend the red, green and blue planes in place."""
    if damage.subsampled:
        _unclip(planes[:3])
    light = kind.luminance(planes)
    fit = _Fit(smooth(light, _SUBSAMPLING) if damage.subsampled else light, noise)
    for channel in 0, 2:
        chroma, spurious = planes[channel] - light, np.zeros_like(light)  # a variance
        if damage.fringed:
            fringes = _fringes(chroma - fit.line(chroma).at(fit.guide), fit.guide, noise)
            chroma -= fringes
            spurious += _FRINGING**2 * smooth(fringes**2, _EASING)
        line = fit.line(chroma)
        misfit, explained = chroma - line.at(fit.guide), line.slope**2 * fit.variance
        fitting = _MISFIT * explained + spurious + noise
        if damage.subsampled:
            spurious += _RINGING**2 * explained
        mended = line.at(light) + misfit * misfit**2 / (misfit**2 + spurious + noise / 100)
        # Where three colours meet, no line fits them, and they are better left as they are.
        unexplained = smooth(smooth(misfit, _RELIABLE) ** 2, _WINDOW) / fitting
        planes[channel] = light + chroma + (mended - chroma) / (1 + unexplained**2)
    planes[1] = (light - WEIGHTS[0] * planes[0] - WEIGHTS[2] * planes[2]) / WEIGHTS[1]


def _unclip(planes: F32x3) -> None:
    """Colour that bled onto light paper was clipped at white, and is missing from the ink. It was smooth."""
    clipped = planes >= 255
    for _ in range(_UNCLIPPINGS if clipped.any() else 0):
        for plane, chroma, wanted in zip(planes, planes - planes.mean(axis=0), clipped, strict=True):
            plane += 1.5 * np.maximum(smooth(chroma, _EASING) - chroma, 0) * wanted  # the mean takes a third


def _fringes(misfit: F32x2, light: F32x2, noise: float) -> F32x2:
    """The part of the misfit that follows the slope of the luminance."""
    slope = _slope_across(light)
    return slope * smooth(misfit * slope, _WINDOW) / (smooth(slope**2, _WINDOW) + noise)


@dataclass(frozen=True)
class _Line:
    slope: F32x2
    intercept: F32x2

    def at(self, light: F32x2) -> F32x2:
        return self.slope * light + self.intercept


class _Fit:
    """Least-squares lines through a guide, in a window around each pixel: the guided filter of He et al."""

    def __init__(self, guide: F32x2, noise: float) -> None:
        self.guide, self._reliable = guide, smooth(guide, _RELIABLE)
        self._mean = smooth(self._reliable, _WINDOW)
        self.variance = np.maximum(smooth(self._reliable**2, _WINDOW) - self._mean**2, 0) + noise

    def line(self, chroma: F32x2) -> _Line:
        chroma = smooth(chroma, _RELIABLE)
        mean = smooth(chroma, _WINDOW)
        slope = (smooth(chroma * self._reliable, _WINDOW) - mean * self._mean) / self.variance
        return _Line(smooth(slope, _EASING), smooth(mean - slope * self._mean, _EASING))
