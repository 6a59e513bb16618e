"""Simulated coarse captures of sharp pages."""

from dataclasses import dataclass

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


def random_degradation(rng: np.random.Generator) -> Degradation:
    """A draw from the range that tk expects. A model trained on one blur fails on all others."""

    def sometimes(chance: float, low: float, high: float, otherwise: float = 0) -> float:
        return float(rng.uniform(low, high)) if rng.random() < chance else otherwise

    sensor = str(rng.choice(("point", "area", "cubic"), p=(0.5, 0.4, 0.1)))
    usual = rng.uniform(0.33, 0.7) if sensor == "point" else max(0, rng.uniform(-0.4, 0.45))
    blur = sometimes(0.06, 0.7, 1.2, float(usual))
    compressed = 0.5 if blur > 0.4 else 0.2  # blurred captures mostly come from cameras, which write JPEG
    return Degradation(
        blur=blur,
        shape=str(rng.choice(("gaussian", "disc", "streak"), p=(0.88, 0.08, 0.04))),
        stretch=sometimes(0.2, 1, 1.35, 1),
        angle=float(rng.uniform(0, np.pi)),
        sensor=sensor,
        flare=sometimes(0.06, 0.02, 0.15),
        gamma=sometimes(0.1, 1.2, 2.2, 1),
        noise=sometimes(0.05, 4, 11, sometimes(0.7, 0.3, 4.2)),
        sharpening=sometimes(0.08, 0.2, 1),
        jpeg=int(sometimes(0.04, 25, 60, sometimes(compressed, 60, 96))),
    )


def to_bytes(levels: Array) -> U8x2:
    return levels.clip(0, 255).round().astype(np.uint8)


def through_jpeg(image: U8x2, quality: int) -> U8x2:
    return jpeg8_decode(jpeg8_encode(image, quality))


def point_spread(capture: Degradation, scale: int) -> F32x2:
    """The weights of the sharp pixels around a coarse pixel's centre."""
    sigma = max(capture.blur * scale, 0.05 if scale % 2 else 0.2)
    reach = (
        int(np.ceil(3.3 * sigma * capture.stretch))
        + {"point": 0, "area": scale, "cubic": 2 * scale}[capture.sensor]
    )
    # A sensor's cell centres an even scale's weights between pixels; without one, the optics do.
    even = scale % 2 == 0
    place = np.arange(-reach, reach + 1 + even) - even / 2
    y, x = np.meshgrid(
        *[place if capture.sensor == "point" else np.arange(-reach, reach + 1)] * 2, indexing="ij"
    )
    along = (x * np.cos(capture.angle) + y * np.sin(capture.angle)) / (sigma * capture.stretch)
    across = (y * np.cos(capture.angle) - x * np.sin(capture.angle)) / (sigma / capture.stretch)
    if capture.shape == "disc":
        weights = np.clip((2 - np.hypot(along, across)) * sigma + 0.5, 1e-9, 1)
    elif capture.shape == "streak":
        weights = np.clip((2.2 - abs(along)) * sigma + 0.5, 1e-9, 1) * np.exp(-(across**2))
    else:
        weights = np.exp(-(along**2 + across**2) / 2)
    if capture.sensor != "point":
        t = abs(place[:, None] - np.arange(-reach, reach + 1)) / scale
        cubic = np.where(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2) * (t < 2)
        cell = cubic if capture.sensor == "cubic" else 1.0 * (t < 0.5)
        weights = cell @ weights @ cell.T
    return (weights / weights.sum()).astype(np.float32)


def degrade(
    sharp: U8x2,
    scale: int,
    capture: Degradation,
    rng: np.random.Generator,
    window: tuple[int, ...] | None = None,
) -> U8x2:
    """`sharp` as `capture` would see it, `scale` times coarser, with pixel centres aligned.

    `window` is (top, left, height, width) in sharp pixels. The page is mirrored beyond its edges.
    """
    top, left, height, width = window or (0, 0, *sharp.shape)
    spread = point_spread(capture, scale)
    margin = (len(spread) - scale) // 2
    spread = np.pad(spread, ((0, 0), (0, -len(spread) % LANES)))
    around = mirrored(sharp, top - margin, left - margin, height + len(spread), width + spread.shape[1])
    light: Array = around.astype(np.float32, order="C")
    if capture.gamma != 1:
        light = (255 * (np.arange(256, dtype=np.float32) / 255) ** capture.gamma).take(around)
    coarse: Array = np.empty((height // scale, width // scale), np.float32)
    _sample(light, spread, scale, coarse)
    if capture.flare:
        coarse += capture.flare * (ndimage.gaussian_filter(coarse, 3) - coarse)
    if capture.gamma != 1:
        coarse = 255 * (coarse.clip(0) / 255) ** (1 / capture.gamma)
    if capture.noise:
        coarse += capture.noise * rng.standard_normal(coarse.shape, np.float32)
    if capture.sharpening:
        coarse += capture.sharpening * (coarse - ndimage.gaussian_filter(coarse, 1))
    if capture.jpeg:
        y, x = rng.integers(8, size=2)  # so that nothing can learn where the blocks lie
        return through_jpeg(np.pad(to_bytes(coarse), ((y, 0), (x, 0)), "edge"), capture.jpeg)[y:, x:]
    return to_bytes(coarse)


def thresholded(coarse: U8x2, sharp: U8x2, share: float) -> tuple[U8x2, U8x2]:
    """A capture cut to bilevel at `share` of the way from ink to paper, and the page that it stands for.

    That is black on white too, and cut at the same level, but with smooth edges.
    """
    ink, paper = np.percentile(coarse, (1, 90))
    if paper - ink < 60:  # no print to set a threshold by
        return coarse, sharp
    cut = ink + share * (paper - ink)
    return to_bytes(255.0 * (coarse > cut)), to_bytes(127.5 + (sharp - cut) * 640 / (paper - ink))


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
