"""Training patches, drawn from sharp pages and from captured pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from toolkit.compute.arrays import Array, F32x2, U8x2
from toolkit.image.bands import to_levels
from toolkit.image.resample import resample
from toolkit.image.windows import mirrored
from toolkit.network.encoder import PATCH
from toolkit.network.model import Architecture
from toolkit.simulate.degrade import Degradation, degrade, random_degradation, thresholded, to_bytes

_BILEVEL = 0.06  # the share of simulated captures
_BLANK = 6  # a patch whose levels deviate less than this is usually drawn again


@dataclass(frozen=True)
class TrainingPage:
    """A page as it should come out, and where its input comes from."""

    target: U8x2
    captured: U8x2 | None = None  # a real input, aligned with the target; else one is simulated...
    original: U8x2 | None = None  # ...from this, for a reduction, or from the target
    valid: Array | None = None  # bool, as the target: where a captured input fits it

    @classmethod
    def of_scan(cls, scan: U8x2, scale: float) -> "TrainingPage":
        """To learn a reduction, the scan is the input, and the target is its half with no moire."""
        if scale > 1:
            return cls(scan)
        original = mirrored(scan, 0, 0, *(-(-length // 2) * 2 for length in scan.shape))
        halved = resample(to_levels(original), (len(original) // 2, original.shape[1] // 2), "lanczos")
        return cls(to_bytes(halved), original=original)

    @property
    def has_marks(self) -> bool:
        return int(self.target.max()) - int(self.target.min()) > 4 * _BLANK

    def rows(self, part: slice) -> "TrainingPage":
        """A slice of the page, counted in steps of 12 rows of the target, which every scale divides."""

        def cut(plane: Array) -> Array:
            step = 12 * len(plane) // len(self.target)
            return plane[part.start * step : part.stop * step]

        return replace(self, **{name: cut(plane) for name, plane in vars(self).items() if plane is not None})


def hold_aside(lessons: Sequence[TrainingPage]) -> tuple[list[TrainingPage], list[TrainingPage]]:
    """Lessons to train on, and a twelfth to validate on: a band from the middle of each page."""
    training, validation = [], []
    for lesson in lessons:
        count = len(lesson.target) // 12
        if count < 3:
            training.append(lesson)
            continue
        band = slice(count // 2, count // 2 + max(1, count // 12))
        training += [lesson.rows(slice(0, band.start)), lesson.rows(slice(band.stop, count))]
        validation.append(lesson.rows(band))
    return training, validation or training


@dataclass(frozen=True)
class Example:
    levels: F32x2  # the input: PATCH cells a side, and the windows' margin
    base: Array  # its bilinear resizing, (PATCH, PATCH, pixels of a cell)
    target: Array  # likewise
    valid: Array | None


class Examples:
    def __init__(
        self, lessons: Sequence[TrainingPage], architecture: Architecture, blur: float | None
    ) -> None:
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
            capture = random_degradation(rng) if self._blur is None else Degradation(self._blur / cell)
            source = lesson.target if lesson.original is None else lesson.original
            window = top * stride - margin * cell, left * stride - margin * cell, side * cell, side * cell
            coarse = degrade(source, cell, capture, rng, window)
            if self._blur is None and rng.random() < _BILEVEL:
                coarse, target = thresholded(coarse, target, rng.uniform(0.4, 0.68))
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
