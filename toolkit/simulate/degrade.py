"""The linear degradation of a sharp page: blur, sampling, noise and JPEG."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from imagecodecs import jpeg8_decode, jpeg8_encode
from scipy import ndimage

from toolkit.compute.arrays import Array, F32x2, Out, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import LANES, load, splat, sum_lanes
from toolkit.image.windows import mirrored


@dataclass(frozen=True)
class Degradation:
    """One coarse device. Lengths are in its own pixels, and levels from 0 to 255."""

    blur: float  # the standard deviation of the optics
    shape: str = "gaussian"  # of the blur; or "disc" for defocus, "streak" for shake
    stretch: float = 1  # of the blur, along `angle`
    angle: float = 0
    sensor: str = "point"  # or "area" for full cells, "cubic" for a reduction in software
    flare: float = 0  # the share of light that is scattered widely
    gamma: float = 1  # light mixes linearly in level ** gamma
    noise: float = 0
    sharpening: float = 0
    jpeg: int = 0  # the quality; 0 for none


def sometimes(
    rng: np.random.Generator, chance: float, low: float, high: float, otherwise: float = 0
) -> float:
    """With this chance, a uniform draw from the range."""
    return float(rng.uniform(low, high)) if rng.random() < chance else otherwise


def random_degradation(rng: np.random.Generator) -> Degradation:
    """A draw from the range that tk expects. A model trained on one blur fails on all others.

    Wide blurs are rare here: without a phone's other traces, softness is mostly the original's own.
    """
    maybe = partial(sometimes, rng)
    noise = maybe(0.06, 4.2, 11, rng.uniform(0.5, 4.2))
    family = rng.choice(("flatbed", "document camera", "software"), p=(0.38, 0.3, 0.32))
    if family == "flatbed":  # it bins a much finer sensor, so its optics add little
        sensor, blur, jpeg_chance = "area", maybe(0.12, 0.2, 0.5, max(0, rng.uniform(-0.3, 0.2))), 0.25
    elif family == "document camera":
        sensor, blur, jpeg_chance = "point", maybe(0.06, 0.7, 1.1, rng.triangular(0.38, 0.6, 0.72)), 0.85
    else:  # a reduction of a finer scan
        sensor = str(rng.choice(("point", "area", "cubic"), p=(0.62, 0.18, 0.2)))
        blur, jpeg_chance, noise = rng.uniform(0.36, 0.62) if sensor == "point" else 0, 0.15, 0
    optical = family != "software"
    return Degradation(
        blur=blur,
        shape=str(rng.choice(("gaussian", "disc", "streak"), p=(0.92, 0.05, 0.03)))
        if optical
        else "gaussian",
        stretch=maybe(0.15 * optical, 1, 1.35, 1),
        angle=float(rng.uniform(0, np.pi)),
        sensor=sensor,
        flare=maybe(0.05 * optical, 0.02, 0.15),
        gamma=maybe(0.07, 1.2, 2.2, 1),
        noise=noise,
        sharpening=maybe(0.05, 0.2, 1),
        jpeg=int(maybe(0.04, 25, 60, maybe(jpeg_chance, 60, 96))),
    )


def to_bytes(levels: Array) -> U8x2:
    return levels.clip(0, 255).round().astype(np.uint8)


def through_jpeg(image: U8x2, quality: int) -> U8x2:
    return jpeg8_decode(jpeg8_encode(image, quality))


def compressed(levels: Array, quality: int, rng: np.random.Generator) -> U8x2:
    """As bytes, through JPEG unless `quality` is 0, and shifted so that nothing learns where blocks lie."""
    if not quality:
        return to_bytes(levels)
    y, x = rng.integers(8, size=2)
    return through_jpeg(np.pad(to_bytes(levels), ((y, 0), (x, 0)), "edge"), quality)[y:, x:]


def point_spread(degradation: Degradation, scale: int) -> F32x2:
    """The weights of the sharp pixels around a coarse pixel's centre."""
    sigma = max(degradation.blur * scale, 0.05 if scale % 2 else 0.2)
    reach = (
        int(np.ceil(3.3 * sigma * degradation.stretch))
        + {"point": 0, "area": scale, "cubic": 2 * scale}[degradation.sensor]
    )
    # A sensor's cell centres an even scale's weights between pixels; without one, the optics do.
    even = scale % 2 == 0
    place = np.arange(-reach, reach + 1 + even) - even / 2
    y, x = np.meshgrid(
        *[place if degradation.sensor == "point" else np.arange(-reach, reach + 1)] * 2, indexing="ij"
    )
    along = (x * np.cos(degradation.angle) + y * np.sin(degradation.angle)) / (sigma * degradation.stretch)
    across = (y * np.cos(degradation.angle) - x * np.sin(degradation.angle)) / (sigma / degradation.stretch)
    if degradation.shape == "disc":
        weights = np.clip((2 - np.hypot(along, across)) * sigma + 0.5, 1e-9, 1)
    elif degradation.shape == "streak":
        weights = np.clip((2.2 - abs(along)) * sigma + 0.5, 1e-9, 1) * np.exp(-(across**2))
    else:
        weights = np.exp(-(along**2 + across**2) / 2)
    if degradation.sensor != "point":
        t = abs(place[:, None] - np.arange(-reach, reach + 1)) / scale
        cubic = np.where(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2) * (t < 2)
        cell = cubic if degradation.sensor == "cubic" else 1.0 * (t < 0.5)
        weights = cell @ weights @ cell.T
    return (weights / weights.sum()).astype(np.float32)


def degrade(
    sharp: U8x2,
    scale: int,
    degradation: Degradation,
    rng: np.random.Generator,
    window: tuple[int, ...] | None = None,
) -> U8x2:
    """`sharp` as `degradation` would see it, `scale` times coarser, with pixel centres aligned.

    `window` is (top, left, height, width) in sharp pixels. The page is mirrored beyond its edges.
    """
    top, left, height, width = window or (0, 0, *sharp.shape)
    spread = point_spread(degradation, scale)
    margin = (len(spread) - scale) // 2
    spread = np.pad(spread, ((0, 0), (0, -len(spread) % LANES)))
    around = mirrored(sharp, top - margin, left - margin, height + len(spread), width + spread.shape[1])
    light: Array = around.astype(np.float32, order="C")
    if degradation.gamma != 1:
        light = (255 * (np.arange(256, dtype=np.float32) / 255) ** degradation.gamma).take(around)
    coarse: Array = np.empty((height // scale, width // scale), np.float32)
    _sample(light, spread, scale, coarse)
    if degradation.flare:
        coarse += degradation.flare * (ndimage.gaussian_filter(coarse, 3) - coarse)
    if degradation.gamma != 1:
        coarse = 255 * (coarse.clip(0) / 255) ** (1 / degradation.gamma)
    if degradation.noise:
        coarse += degradation.noise * rng.standard_normal(coarse.shape, np.float32)
    if degradation.sharpening:
        coarse += degradation.sharpening * (coarse - ndimage.gaussian_filter(coarse, 1))
    return compressed(coarse, degradation.jpeg, rng)


@kernel
def _sample(light: F32x2, spread: F32x2, scale: int, coarse: Out[F32x2]) -> None:
    rows, columns = spread.shape
    for y in range(coarse.shape[0]):
        for x in range(coarse.shape[1]):
            total = splat(0)
            for row in range(rows):
                at = (y * scale + row) * light.shape[1] + x * scale
                for column in range(0, columns, LANES):
                    total += load(light, at + column) * load(spread, row * columns + column)
            coarse[y, x] = sum_lanes(total)
