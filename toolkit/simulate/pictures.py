"""Textures, pictures and halftone screens for rendered pages."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from toolkit.compute.arrays import F32x2


def texture(size: int, grain: float, rng: np.random.Generator) -> F32x2:
    """Noise of unit variance whose features are about `grain` pixels across."""
    cells = int(size / max(grain, 1)) + 2
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    field = np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC))
    return field / field.std()


def picture(size: int, rng: np.random.Generator) -> F32x2:
    """Continuous tone from 0 to 1: overlapping shapes of all sizes, shaded and textured."""
    canvas = Image.new("L", (size, size), int(rng.integers(256)))
    draw = ImageDraw.Draw(canvas)
    for radius in np.sort(size * 0.004 * rng.random(rng.integers(10, 1500)) ** -0.7)[::-1]:
        corners = rng.uniform(0, size, 2) + rng.normal(0, min(radius, size), (rng.integers(3, 6), 2))
        draw.polygon(corners.ravel().tolist(), int(np.clip(rng.normal(128, 55), 0, 255)))
    shapes = ndimage.gaussian_filter(np.asarray(canvas, np.float32) / 255, rng.uniform(0.3, 3))
    slope = rng.uniform(0.1, 0.7)
    clouds = sum(texture(size, grain, rng) * (grain / 243) ** slope for grain in (3, 9, 27, 81, 243))
    share = rng.uniform(0.2, 1)
    return np.clip(0.5 + (shapes - 0.5) * share + clouds * rng.uniform(0.02, 0.13), 0, 1)


def halftone(tone: F32x2, period: float, angle: float) -> F32x2:
    """`tone` (the share of ink) as a screen of clustered dots, `period` pixels apart."""
    y, x = np.indices(tone.shape, np.float32) * np.float32(2 * np.pi / period)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    spots = np.cos(x * cos + y * sin) + np.cos(y * cos - x * sin)
    # Thresholds by rank, so that the dots cover just the share asked for.
    ranks = np.linspace(0, 1, 65)
    threshold = np.interp(tone, ranks, np.quantile(spots[:200, :200], ranks)).astype(np.float32)
    return (spots < threshold).astype(np.float32)
