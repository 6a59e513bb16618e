"""Training patches, drawn from sharp pages and from captured pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x2, U8x2
from toolkit.image.resample import resample
from toolkit.image.windows import mirrored
from toolkit.network.model import Architecture
from toolkit.network.survey import PATCH
from toolkit.simulate.degrade import Capture, degrade, random_capture

_BLANK = 6  # a patch whose levels deviate less than this is usually drawn again


@dataclass(frozen=True)
class Lesson:
    """A page as it should come out, and where its input comes from."""

    target: U8x2
    captured: U8x2 | None = None  # a real input, aligned with the target; else one is simulated...
    original: U8x2 | None = None  # ...from this, for a reduction, or from the target
    valid: Array | None = None  # bool, as the target: where a captured input fits it


@dataclass(frozen=True)
class Example:
    levels: F32x2  # the input: PATCH cells a side, and the windows' margin
    base: Array  # its bilinear resizing, (PATCH, PATCH, pixels of a cell)
    target: Array  # likewise
    valid: Array | None


class Examples:
    def __init__(self, lessons: Sequence[Lesson], architecture: Architecture, blur: float | None) -> None:
        """`blur` is a Gaussian's sigma in the finer page's pixels; None draws from the whole range."""
        self._lessons, self._shape, self._blur = lessons, architecture, blur
        self._ends = np.cumsum([lesson.target.size for lesson in lessons])

    def draw(self, rng: np.random.Generator) -> Example:
        shape = self._shape
        cell, stride, margin = shape.cell, shape.stride, shape.margin
        while True:
            lesson = self._lessons[int(np.searchsorted(self._ends, rng.integers(self._ends[-1]), "right"))]
            top, left = (int(rng.integers(max(1, n - PATCH * cell + 1))) for n in lesson.target.shape)
            if lesson.captured is not None:
                top, left = top // cell * cell, left // cell * cell
            place = top, left, PATCH * cell, PATCH * cell
            target = mirrored(lesson.target, *place)
            if target[::3, ::3].std() > _BLANK or rng.random() < 0.1:
                break
        side = PATCH * stride + 2 * margin
        if lesson.captured is not None:
            corner = top // cell * stride - margin, left // cell * stride - margin
            coarse = mirrored(lesson.captured, *corner, side, side)
        else:
            capture = random_capture(rng) if self._blur is None else Capture(self._blur / cell)
            source = lesson.target if lesson.original is None else lesson.original
            window = top * stride - margin * cell, left * stride - margin * cell, side * cell, side * cell
            coarse = degrade(source, cell, capture, rng, window)
        levels = coarse.astype(np.float32)
        rim = margin // stride  # whole cells around the patch, so that its edge is interpolated rightly
        cut, size = margin - rim * stride, (PATCH + 2 * rim) * cell
        base = resample(levels[cut : side - cut, cut : side - cut], (size, size), "bilinear")
        base = base[rim * cell : size - rim * cell, rim * cell : size - rim * cell]
        valid = None if lesson.valid is None else _cells(mirrored(lesson.valid, *place))
        return Example(levels, _cells(base), _cells(target), valid)


def _cells(pixels: Array) -> Array:
    cell = len(pixels) // PATCH
    return pixels.reshape(PATCH, cell, PATCH, cell).swapaxes(1, 2).reshape(PATCH, PATCH, -1)
