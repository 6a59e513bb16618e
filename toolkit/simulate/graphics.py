"""What stands on a page beside its text. Each function draws in a box, with ink as 255.

A network that has seen only letters finds letters in everything.
"""

from collections.abc import Callable

import numpy as np
from PIL.ImageDraw import ImageDraw
from scipy import ndimage

Box = tuple[float, float, float, float]  # left, top, right, bottom


def barcode(draw: ImageDraw, box: Box, x_height: float, rng: np.random.Generator) -> None:
    left, top, right, bottom = box
    module = x_height * rng.uniform(0.15, 0.45)
    while left < right:
        bar, space = module * rng.choice((1, 1, 1, 2, 2, 3, 4), 2)
        draw.rectangle((left, top, left + max(bar - 1, 0), bottom), 255)
        left += bar + space


def matrix_code(draw: ImageDraw, box: Box, x_height: float, rng: np.random.Generator) -> None:
    module = max(2, x_height * rng.uniform(0.22, 0.8))
    for top in np.arange(box[1], box[3], module):
        for left in np.arange(box[0], box[2], module):
            if rng.random() < 0.5:
                draw.rectangle((left, top, left + module - 1, top + module - 1), 255)


def music(draw: ImageDraw, box: Box, x_height: float, rng: np.random.Generator) -> None:
    space = x_height * rng.uniform(0.6, 1.2)
    hairline = max(1, round(space * rng.uniform(0.08, 0.16)))
    for top in np.arange(box[1] + 2 * space, box[3] - 4 * space, 10 * space):
        for y in top + space * np.arange(5):
            draw.line((box[0], y, box[2], y), 255, hairline)
        beam = None
        for x in np.arange(box[0] + space, box[2], space * rng.uniform(2.2, 4)):
            y = top + space * rng.integers(-1, 10) / 2
            head = x - 1.3 * space, y - space / 2, x, y + space / 2
            draw.ellipse(head, 255 if rng.random() < 0.8 else None, 255, 2 * hairline)
            tip = x, y - 3.3 * space
            draw.line((x, y, *tip), 255, hairline)
            if beam:
                draw.line((*beam, *tip), 255, round(space / 2))
            beam = tip if rng.random() < 0.5 else None


def line_drawing(draw: ImageDraw, box: Box, x_height: float, rng: np.random.Generator) -> None:
    """Outlines, and a patch of hatching as in an engraving."""
    corner, far = np.array(box[:2]), np.array(box[2:])
    for _ in range(rng.integers(4, 25)):
        ends = rng.uniform(corner, far, (2, 2))
        width = max(1, round(x_height * rng.uniform(0.04, 0.2)))
        if rng.random() < 0.5:
            draw.line(ends.ravel().tolist(), 255, width)
        else:
            outline = draw.ellipse if rng.random() < 0.5 else draw.rectangle
            outline(np.sort(ends, 0).ravel().tolist(), None, 255, width)
    start, stroke = rng.uniform(corner, far), rng.normal(0, 4 * x_height, 2)
    step = stroke[::-1] * (1, -1) / np.hypot(*stroke) * x_height * rng.uniform(0.25, 0.7)
    width = max(1, round(np.hypot(*step) * rng.uniform(0.2, 0.5)))
    for count in range(rng.integers(0, 40)):
        near = start + count * step
        draw.line((*near, *(near + stroke)), 255, width)


def solids(draw: ImageDraw, box: Box, x_height: float, rng: np.random.Generator) -> None:
    """Logos, bars and redactions."""
    for _ in range(rng.integers(1, 5)):
        corners = rng.uniform(box[:2], box[2:], (rng.integers(3, 6), 2))
        if rng.random() < 0.35:
            draw.polygon(corners.ravel().tolist(), 255)
        else:
            shape = draw.ellipse if rng.random() < 0.4 else draw.rectangle
            shape((*corners.min(0), *corners.max(0)), 255)


def scribble(draw: ImageDraw, box: Box, x_height: float, rng: np.random.Generator) -> None:
    """Strokes of a pen."""
    for _ in range(rng.integers(1, 7)):
        heading = rng.uniform(0, 7) + np.cumsum(ndimage.gaussian_filter1d(rng.normal(0, 0.5, 200), 4))
        steps = np.stack([np.cos(heading), np.sin(heading)], 1) * x_height / 5
        path = rng.uniform(box[:2], box[2:]) + np.cumsum(steps, 0)
        draw.line(path.ravel().tolist(), 255, max(1, round(x_height * rng.uniform(0.05, 0.2))), "curve")


INSETS: tuple[Callable[[ImageDraw, Box, float, np.random.Generator], None], ...] = (
    barcode,
    matrix_code,
    matrix_code,
    music,
    line_drawing,
    line_drawing,
    solids,
    solids,
)
