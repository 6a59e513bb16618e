"""What the printer was asked to put on a rendered page: text, tables, rules and pictures."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from toolkit.compute.arrays import F32x2
from toolkit.simulate.typefaces import Typeface, number


def texture(size: int, grain: float, rng: np.random.Generator) -> F32x2:
    """Noise of unit variance whose features are about `grain` pixels across."""
    cells = int(size / max(grain, 1)) + 2
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    field = np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC))
    return field / field.std()


def set_type(size: int, x_height: float, typeface: Typeface, rng: np.random.Generator) -> F32x2:
    """The share of each pixel that type covers, on a slightly crooked square of `size` pixels."""
    fonts = [typeface.font(x_height * rng.choice((1, 1, 0.85, 1.25)) ** (n > 0), rng) for n in range(2)]
    side = int(size * 1.25)
    canvas = Image.new("L", (side, side))
    draw = ImageDraw.Draw(canvas)
    leading, table, ruled = x_height * rng.uniform(2.1, 3.6), rng.random() < 0.1, rng.random() < 0.1
    column, rule = x_height * rng.uniform(11, 16), max(1, round(x_height * rng.uniform(0.03, 0.2)))
    for y in np.arange(rng.uniform(0, leading), side + leading, leading):
        x = -rng.uniform(0, 3) * x_height
        end = side * (rng.random() if rng.random() < 0.12 else 1)
        while x < end:
            font = fonts[rng.random() < 0.12]
            word = number(rng) if table and rng.random() < 0.8 else typeface.word(rng)
            draw.text((x, y), word, 255, font, "ls")
            x += font.getlength(word) + x_height * rng.uniform(0.5, 1.3)
            x = np.ceil(x / column) * column + x_height if table else x
        if ruled or (table and rng.random() < 0.7):
            draw.line((0, y + leading * 0.22, side, y + leading * 0.22), int(rng.uniform(120, 255)), rule)
    for x in np.arange(0, side, column) if table else ():
        draw.line((x, 0, x, side), 255, rule)
    if rng.random() < 0.12:
        _scribble(draw, side, x_height, rng)
    return np.asarray(_skew(canvas, size, rng), np.float32) / np.float32(255)


def _scribble(draw: ImageDraw.ImageDraw, side: int, x_height: float, rng: np.random.Generator) -> None:
    """Strokes of pen or faint pencil."""
    for _ in range(rng.integers(1, 7)):
        heading = rng.uniform(0, 7) + np.cumsum(ndimage.gaussian_filter1d(rng.normal(0, 0.5, 200), 4))
        steps = np.stack([np.cos(heading), np.sin(heading)], 1) * x_height / 5
        path = rng.uniform(0, side, 2) + np.cumsum(steps, 0)
        width = max(1, round(x_height * rng.uniform(0.05, 0.2)))
        draw.line(path.ravel().tolist(), int(rng.uniform(30, 255)), width, "curve")


def _skew(canvas: Image.Image, size: int, rng: np.random.Generator) -> Image.Image:
    angle = rng.normal(0, rng.choice((0, 0.005, 0.01, 0.04))) + np.pi / 2 * (rng.random() < 0.04)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    matrix = np.diag([rng.uniform(0.9, 1.15), 1]) @ turn
    shift = canvas.width / 2 - matrix @ [size / 2, size / 2]
    affine = np.column_stack([matrix, shift]).ravel().tolist()
    return canvas.transform((size, size), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)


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
