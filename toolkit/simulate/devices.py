"""The ways by which a page reaches tk, and the picture that each should be turned back into.

A *device* takes a square of a sharp page, and returns the coarse input and its target. Each function
here draws one at random. The squares' outer few pixels are not to be used.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image
from PIL.Image import BICUBIC, BILINEAR, BOX, LANCZOS, NEAREST  # type: ignore[attr-defined]
from scipy import ndimage

from toolkit.compute.arrays import Array, U8x2
from toolkit.simulate.camera import Camera
from toolkit.simulate.degrade import (
    Degradation,
    compressed,
    degrade,
    random_degradation,
    sometimes,
    to_bytes,
)

Device = Callable[[U8x2, int, np.random.Generator], tuple[U8x2, U8x2]]
DeviceKind = Callable[[np.random.Generator], Device]

_LEAST_CONTRAST = 60  # levels; with less there is no print to set a threshold by
_BILEVEL = 1e6  # a steepness that leaves no grey
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])


def linear(degradation: Degradation) -> Device:
    return lambda sharp, scale, rng: (degrade(sharp, scale, degradation, rng), sharp)


def scanner(rng: np.random.Generator) -> Device:
    """The page is wanted as it is, soft or crisp."""
    return linear(random_degradation(rng))


def flatbed(rng: np.random.Generator) -> Device:
    """A scanner that adds noise and no blur."""
    return linear(Degradation(0, sensor="area", noise=rng.uniform(1, 4)))


def camera(rng: np.random.Generator) -> Device:
    return Camera.random(rng)


def oversampling_camera(rng: np.random.Generator) -> Device:
    """A photo with more pixels than detail, for pages whose type is large enough to survive it."""
    usual = Camera.random(rng)
    if rng.random() < 0.35:  # enlarged afterwards
        return replace(usual, fineness=rng.uniform(0.35, 0.8))
    widening = rng.uniform(1.4, 2.6)
    blur = usual.blur[0] * widening, usual.blur[1] * widening
    return replace(usual, fineness=min(usual.fineness, 1.1), blur=blur, radius=usual.radius * widening**0.5)


def renderer(rng: np.random.Generator) -> Device:
    """A PDF viewer's or a screen's anti-aliasing, which has no optics and no noise."""
    sensor = str(rng.choice(("area", "cubic"), p=(0.85, 0.15)))
    weight = sometimes(rng, 0.35, 0.7, 1.5, 1)  # the gamma that thins or darkens stems
    subpixel = sometimes(rng, 0.2, 0.05, 0.2)  # what an LCD's colour filter leaks to each side
    quality = int(sometimes(rng, 0.3, 65, 97))
    degradation = Degradation(sometimes(rng, 0.15, 0, 0.3), sensor=sensor, gamma=weight)

    def capture(sharp: U8x2, scale: int, rng: np.random.Generator) -> tuple[U8x2, U8x2]:
        coarse = degrade(sharp, scale, degradation, rng).astype(np.float32)
        coarse = ndimage.convolve1d(coarse, [subpixel, 1 - 2 * subpixel, subpixel])
        return compressed(coarse, quality, rng), sharp

    return capture


def thresholder(rng: np.random.Generator) -> Device:
    """A scanner in text mode. Its output is bilevel, or nearly so and compressed, as receipts are."""
    degradation = Degradation(
        rng.uniform(0, 0.5), sensor="area", noise=rng.uniform(0, 9), sharpening=sometimes(rng, 0.5, 0, 2)
    )
    boldness = rng.uniform(0.75, 1.5)
    steepness = sometimes(rng, 0.3, 2, 10, _BILEVEL)
    quality = int(sometimes(rng, 0.35 if steepness == _BILEVEL else 0.8, 60, 96))

    def capture(sharp: U8x2, scale: int, rng: np.random.Generator) -> tuple[U8x2, U8x2]:
        coarse = _thresholded(degrade(sharp, scale, degradation, rng), sharp, boldness, steepness)
        return compressed(coarse, quality, rng), _black_on_white(sharp, coarse, boldness)

    return capture


def copier(rng: np.random.Generator) -> Device:
    """A fax, photocopy or bilevel scan, which was later reduced to grey."""
    pitch = rng.uniform(0.3, 0.65)  # of the bilevel grid, in coarse pixels
    tallness = rng.choice((1, 1, 1, 2))  # a fax's rows may be twice as far apart
    blur, noise, boldness = rng.uniform(0.4, 1.1), rng.uniform(0.01, 0.1), rng.uniform(0.8, 1.7)
    filter = int(rng.choice((BOX, BOX, BOX, BILINEAR, BICUBIC, LANCZOS)))
    quality = int(sometimes(rng, 0.15, 60, 96))

    def capture(sharp: U8x2, scale: int, rng: np.random.Generator) -> tuple[U8x2, U8x2]:
        side = len(sharp) // scale
        ink, paper = _ink_and_paper(sharp)
        soft = ndimage.gaussian_filter(sharp.astype(np.float32), blur * pitch * scale)
        grid = round(side / pitch), round(side / min(pitch * tallness, 1))
        seen = np.asarray(Image.fromarray(soft).resize(grid, BILINEAR))
        seen = seen + noise * (paper - ink) * rng.standard_normal(seen.shape, np.float32)
        bilevel = _thresholded(seen, sharp, boldness, _BILEVEL)
        coarse = np.asarray(Image.fromarray(bilevel).resize((side, side), filter))
        return compressed(coarse, quality, rng), _black_on_white(sharp, coarse, boldness)

    return capture


def ditherer(rng: np.random.Generator) -> Device:
    """Ordered or diffused dither. Its dots are the picture, so they are only enlarged.

    It may cover a part of the page alone: a dithered picture must not speak for the grey print beside it.
    """
    ordered, degradation = rng.random() < 0.5, Degradation(rng.uniform(0, 0.4), sensor="area")
    partly = rng.random() < 0.65

    def capture(sharp: U8x2, scale: int, rng: np.random.Generator) -> tuple[U8x2, U8x2]:
        grey = degrade(sharp, scale, degradation, rng)
        if ordered:
            rows, columns = np.indices(grey.shape) % len(_BAYER)
            dots = grey > 16 * _BAYER[rows, columns] + 8
        else:
            dots = np.asarray(Image.fromarray(grey).convert("1"))
        dithered = np.ones_like(dots)
        if partly:
            upper = np.indices(grey.shape)[0] < rng.uniform(0, 1.2) * len(grey)
            dithered = np.rot90(upper, int(rng.integers(4)))
        coarse = np.where(dithered, to_bytes(255.0 * dots), grey)
        return coarse, np.where(_repeated(dithered, scale), _repeated(coarse, scale), sharp)

    return capture


def later_generation(rng: np.random.Generator) -> Device:
    """A scan that was compressed again and again, and perhaps enlarged on the way."""
    first, enlargement = random_degradation(rng), sometimes(rng, 0.5, 1.2, 2.2, 1)
    filter = int(rng.choice((NEAREST, BILINEAR, BICUBIC, BICUBIC)))
    qualities = rng.integers(45, 95, rng.integers(1, 3)).tolist()

    def capture(sharp: U8x2, scale: int, rng: np.random.Generator) -> tuple[U8x2, U8x2]:
        coarse = Image.fromarray(degrade(sharp, scale, first, rng))
        smaller = coarse.resize((round(coarse.width / enlargement),) * 2, BOX)
        levels = np.asarray(smaller.resize(coarse.size, filter))
        for quality in qualities:
            levels = compressed(levels, quality, rng)
        return levels, sharp

    return capture


KINDS = (scanner, camera, oversampling_camera, renderer, thresholder, copier, ditherer, later_generation)


def kind_number(kind: DeviceKind) -> int:
    """Its place in KINDS."""
    return KINDS.index(scanner if kind is flatbed else kind)


def _repeated(plane: Array, scale: int) -> Array:
    return plane.repeat(scale, 0).repeat(scale, 1)


def _ink_and_paper(sharp: U8x2) -> tuple[float, float]:
    ink, paper = np.percentile(sharp[::2, ::2], (0.3, 85))
    return float(min(ink, paper - _LEAST_CONTRAST)), float(paper)


def _thresholded(levels: Array, sharp: U8x2, boldness: float, steepness: float) -> U8x2:
    """Cut where ink covers `boldness` times its area in `sharp`, as an operator would set the threshold.

    The ramp from black to white spans the page's contrast over `steepness`.
    """
    ink, paper = _ink_and_paper(sharp)
    inked = np.mean(sharp[::2, ::2] < (ink + paper) / 2)
    level = np.quantile(levels[::2, ::2], min(boldness * inked, 1)) + 0.01  # between two whole levels
    level = np.clip(level, ink + 0.35 * (paper - ink), ink + 0.8 * (paper - ink))
    return to_bytes(127.5 + (levels - np.float32(level)) * np.float32(255 * steepness / (paper - ink)))


def _black_on_white(sharp: U8x2, coarse: U8x2, boldness: float) -> U8x2:
    """The target of a thresholded page: smooth edges, and no mark of which the input kept no trace."""
    target, scale = _thresholded(sharp, sharp, boldness**0.7, 2), len(sharp) // len(coarse)
    darkest, lightest = (
        _repeated(extreme(coarse, 3), scale) for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    return np.where(darkest == 255, darkest, np.where(lightest == 0, lightest, target))
