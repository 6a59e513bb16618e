"""Count digits that come out clearly nearer to another digit, in typefaces that no network has seen.

    bin/in-venv "[dev]" bench/digits.py [--lines 8] [--scale 3] [--command sr]

The digits are 4 to 7 input pixels high, under a phone's blur, noise and JPEG. A digit is wrong if its
squared distance to another is under 0.6 of that to its own; the exit status is 1 if any is. It needs
Debian's fonts-cantarell, fonts-lato, fonts-noto-core and fonts-vollkorn.
"""

import argparse
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from toolkit import nn_resize, super_resolve
from toolkit.compute.arrays import Array, U8x2
from toolkit.limits import ENLARGEMENTS
from toolkit.simulate.degrade import Degradation, degrade

TYPEFACES = (
    "Cantarell-Regular.otf",
    "Lato-Bold.ttf",
    "Lato-Regular.ttf",
    "NotoSerif-Regular.ttf",
    "Vollkorn-Regular.ttf",
)
HEIGHTS = (4, 4.5, 5, 5.5, 6, 7)
CLEARLY = 0.6
PHONE = Degradation(0.6, noise=3, jpeg=80)
_WIDTH = 240  # of the page, in input pixels


def glyphs(font: ImageFont.FreeTypeFont, height: float) -> Array:
    """(10, rows, columns): the digits as they are set in a table, with an 8 of `height` pixels."""
    _, top, _, bottom = font.font_variant(size=1000).getbbox("8")
    font = font.font_variant(size=1000 * height / (bottom - top))
    size = math.ceil(font.getlength("0")), math.ceil(1.7 * height)
    cells = [Image.new("L", size, 255) for _ in range(10)]
    for digit, cell in enumerate(cells):
        ImageDraw.Draw(cell).text((size[0] / 2, size[1] / 2), str(digit), 0, font, anchor="mm")
    return ndimage.gaussian_filter(np.array(cells), 0.5, axes=(1, 2))


def nearness(
    enlarge: Callable[[U8x2, int], Array],
    font: ImageFont.FreeTypeFont,
    scale: int,
    heights: Sequence[float],
    seed: int,
) -> dict[float, Array]:
    """By height, each digit's squared distance to the nearest other digit, over that to its own.

    The page has a line for each of `heights`.
    """
    rng, width = np.random.default_rng(seed), _WIDTH * scale
    shapes = {height: glyphs(font, height * scale) for height in set(heights)}
    text = [(h, rng.integers(10, size=width // shapes[h].shape[2])) for h in heights]
    rows = [np.hstack(shapes[height][digits]) for height, digits in text]
    page = np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1])), constant_values=255) for row in rows])
    margin = 8 * scale
    page = np.pad(page, ((margin, margin + -len(page) % scale), (margin, margin)), constant_values=255)
    result = enlarge(degrade(page, scale, PHONE, rng), scale)[margin:, margin:].astype(float)
    ratios: dict[float, list[Array]] = {height: [] for height in shapes}
    for (height, digits), row in zip(text, rows, strict=True):
        cells, result = (
            np.array(np.hsplit(result[: len(row), : row.shape[1]], len(digits))),
            result[len(row) :],
        )
        distances = ((cells[:, None] - shapes[height]) ** 2).sum(axis=(2, 3))
        own = digits[:, None] == np.arange(10)
        ratios[height].append(np.where(own, np.inf, distances).min(axis=1) / distances[own])
    return {height: np.concatenate(found) for height, found in ratios.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=8, help="for each typeface and height")
    parser.add_argument("--scale", type=int, default=3, choices=ENLARGEMENTS)
    parser.add_argument("--command", default="sr", choices=("sr", "nn-resize"))
    options = parser.parse_args()
    enlarge = super_resolve if options.command == "sr" else nn_resize
    # Larger print on the same page makes a network bolder with the smallest, so both are tried.
    layouts = {"mixed": [HEIGHTS * options.lines], "alone": [[h] * options.lines for h in HEIGHTS]}
    print("sizes  height  digits  wrong  nearest")
    wrong = 0
    for layout, texts in layouts.items():
        pages = [
            nearness(enlarge, ImageFont.truetype(name), options.scale, heights, seed)
            for seed, (name, heights) in enumerate(itertools.product(TYPEFACES, texts))
        ]
        for height in HEIGHTS:
            ratios = np.concatenate([page[height] for page in pages if height in page])
            wrong += (ratios < CLEARLY).sum()
            print(f"{layout}  {height:6}  {len(ratios):6}  {(ratios < CLEARLY).sum():5}  {ratios.min():7.2f}")
    return int(wrong > 0)


if __name__ == "__main__":
    raise SystemExit(main())
