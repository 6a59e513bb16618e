"""What the printer is asked to put on a rendered page: text in mixed sizes, tables, rules and insets."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from PIL.ImageFont import FreeTypeFont

from toolkit.compute.arrays import Array
from toolkit.simulate import graphics
from toolkit.simulate.typefaces import Typeface
from toolkit.simulate.words import figure


@dataclass(frozen=True)
class Forme:
    """Type ready to print, as two grey images of one size."""

    coverage: Image.Image  # 255 where a mark covers the pixel
    strength: Image.Image  # 255 where marks are in full ink, and less for grey type and pencil

    def planes(self) -> tuple[Array, Array]:
        """Both as float32, from 0 to 1."""
        return np.asarray(self.coverage, np.float32) / 255, np.asarray(self.strength, np.float32) / 255


def set_type(
    side: int, x_height: float, typeface: Typeface, rng: np.random.Generator, *,
    tables: float = 0.15, variety: float = 1, grid: int = 1, bilevel: bool = False,
) -> Forme:  # fmt: skip
    """A square forme, whose baselines and rules lie on multiples of `grid`.

    `tables` is the chance of a table, and `variety` scales that of mixed sizes, tones and insets.
    """
    forme = Forme(Image.new("L", (side, side)), Image.new("L", (side, side), 255))
    draw, tint = ImageDraw.Draw(forme.coverage), ImageDraw.Draw(forme.strength)
    draw.fontmode = "1" if bilevel else "L"
    body = typeface.font(x_height, rng, plain_odds=16)
    emphasis = typeface.font(x_height * rng.choice((1, 1, 0.85, 1.25)), rng, plain_odds=1)
    table, mixed = rng.random() < tables, rng.random() < 0.35 * variety
    ruled = rng.choice((0, 0.4, 1)) if table else rng.choice((0, 0.3, 1), p=(0.8, 0.12, 0.08))
    capitals = rng.choice((0.02, 0.3, 0.9), p=(0.75, 0.17, 0.08))
    spacing, gap = rng.uniform(2.1, 3.6), rng.uniform(0.5, 1.1)
    column = x_height * rng.uniform(5, 14) if table else 0
    rule = max(1, round(x_height * rng.uniform(0.05, 0.2)))

    def words(y: float, height: float, fonts: tuple[FreeTypeFont, FreeTypeFont], ink: int) -> None:
        x, shouted = -rng.uniform(0, 3) * height, rng.random() < capitals
        end = side * (rng.random() if rng.random() < 0.12 else 1)
        while x < end:
            font = fonts[rng.random() < 0.1]
            word = figure(rng) if table and rng.random() < 0.65 else typeface.word(rng)
            word = word.upper() if shouted else word
            if mixed and rng.random() < 0.03:  # a bullet
                width = height * rng.uniform(0.5, 1.2)
                draw.ellipse((x, y - width, x + width, y), ink)
                x += width + height
            draw.text((x, y), word, ink, font, "ls")
            x += font.getlength(word) + height * gap * rng.uniform(0.9, 1.2)
            if column and rng.random() < 0.6:
                x = np.ceil(x / column) * column + height

    y = -rng.uniform(0, spacing) * x_height
    while y < side + x_height:
        height, fonts, ink = x_height, (body, emphasis), 255
        if mixed and rng.random() < 0.3:  # a headline, or small print
            height *= np.exp(rng.uniform(0.3, 1.8)) if rng.random() < 0.5 else rng.uniform(0.6, 0.85)
            fonts = (typeface.font(height, rng, plain_odds=0.4 if height > x_height else 16),) * 2
        leading = spacing * x_height + 2.1 * (height - x_height)
        top, baseline = y, round((y + 0.75 * leading) / grid) * grid
        y += leading
        if mixed and rng.random() < 0.05:  # reversed
            draw.rectangle((0, top, side, y), 255)
            ink = 0
        elif mixed and rng.random() < 0.15:
            tint.rectangle((0, top, side, y), int(rng.uniform(20, 180)))
        words(baseline, height, fonts, ink)
        if rng.random() < ruled:
            under = round(y / grid) * grid
            draw.rectangle((0, under, side, under + rule * rng.choice((1, 1, 1, 2)) - 1), 255)
    if column and rng.random() < 0.6:
        for x in np.arange(0, side, column) // grid * grid:
            draw.rectangle((x, 0, x + rule - 1, side), 255)
    if rng.random() < 0.17 * variety:
        _inset(forme, x_height, rng)
    if rng.random() < 0.12:
        _annotate(forme, x_height, rng)
    return forme


def _inset(forme: Forme, x_height: float, rng: np.random.Generator) -> None:
    side = forme.coverage.width
    left, top = rng.uniform(0, 0.5 * side, 2)
    width, height = rng.uniform(0.3 * side, 0.7 * side, 2)
    box = left, top, left + width, top + height
    draw = ImageDraw.Draw(forme.coverage)
    draw.rectangle(box, 0)
    ImageDraw.Draw(forme.strength).rectangle(box, 255)
    graphics.INSETS[rng.integers(len(graphics.INSETS))](draw, box, x_height, rng)


def _annotate(forme: Forme, x_height: float, rng: np.random.Generator) -> None:
    """Pen or faint pencil, over the print."""
    strokes = Image.new("L", forme.coverage.size)
    graphics.scribble(ImageDraw.Draw(strokes), (0, 0, *strokes.size), x_height, rng)
    bare = np.asarray(forme.coverage) == 0
    forme.strength.paste(int(rng.uniform(20, 255)), mask=Image.fromarray(bare & np.asarray(strokes, bool)))
    forme.coverage.paste(255, mask=strokes)


def set_dots(side: int, x_height: float, typeface: Typeface, rng: np.random.Generator) -> Forme:
    """Type as a thermal or a dot-matrix head builds it, from a hinted bitmap font."""
    needles = rng.random() < 0.3
    dots_high = rng.uniform(6, 10) if needles else rng.uniform(9, 16)
    pitch = max(x_height / dots_high, 1.5)
    squeeze = min(1, rng.uniform(0.6, 1.4))
    count = int(side / pitch / squeeze) + 1
    dots = set_type(count, x_height / pitch, typeface, rng, tables=0.5, bilevel=True)
    extent = 0, 0, side / pitch / squeeze, side / pitch
    coverage, strength = (
        np.asarray(plane.resize((side, side), Image.Resampling.NEAREST, extent))
        for plane in (dots.coverage, dots.strength)
    )
    across, down = ((np.arange(side) + 0.5) / step for step in (pitch * squeeze, pitch))
    if needles:
        offsets = np.hypot((across % 1 - 0.5) * squeeze, (down % 1 - 0.5)[:, None])
        coverage = coverage * (offsets < rng.uniform(0.42, 0.62))
    else:  # worn elements of the head leave pale columns
        strength = strength * (1 - rng.random(count + 1) ** 12 * rng.random())[across.astype(int)]
    return Forme(Image.fromarray(coverage), Image.fromarray(strength.astype(np.uint8)))


def condensed(forme: Forme, size: int) -> Forme:
    """The top `size` rows of a forme, narrowed to a square."""
    narrowing = (size, size), Image.Resampling.BICUBIC, (0, 0, forme.coverage.width, size)
    return Forme(forme.coverage.resize(*narrowing), forme.strength.resize(*narrowing))


def skewed(forme: Forme, size: int, rng: np.random.Generator) -> Forme:
    """The middle `size` pixels of a forme a quarter larger, slightly crooked and stretched."""
    angle = rng.normal(0, rng.choice((0, 0.005, 0.01, 0.04))) + np.pi / 2 * (rng.random() < 0.04)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    matrix = np.diag([rng.uniform(0.9, 1.15), 1]) @ turn
    shift = forme.coverage.width / 2 - matrix @ [size / 2, size / 2]
    affine = (size, size), Image.Transform.AFFINE, np.column_stack([matrix, shift]).ravel().tolist()
    return Forme(
        forme.coverage.transform(*affine, Image.Resampling.BILINEAR),
        forme.strength.transform(*affine, Image.Resampling.NEAREST),
    )
