"""The first enlargement, to which the store adds detail: bilinear, or a network."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.bands import Band, Shape, shape_of
from toolkit.image.resample import Resampling

# Large bands let many queries share each leaf of a store; this is about an A4 page at 300 dpi.
BAND_PIXELS = 9_000_000

Rows = Callable[[int, int], F32x2]  # levels of the result's rows, from the first to before the second


class Base(Protocol):
    @property
    def scale(self) -> float: ...

    def open(self, plane: Array) -> Rows:
        """Study a uint8 or uint16 page as a whole; its rows can then be had in any pieces."""
        ...


@dataclass(frozen=True)
class Bilinear:
    scale: float

    def open(self, plane: Array) -> Rows:
        return partial(
            Resampling(shape_of(plane), scaled_shape(plane, self.scale), "bilinear").of_plane, plane
        )


def scaled_shape(plane: Array, scale: float) -> Shape:
    return max(1, int(plane.shape[0] * scale + 0.5)), max(1, int(plane.shape[1] * scale + 0.5))


def band_limits(height: int, width: int) -> list[tuple[int, int]]:
    """Bands of about equal height that cover a result. Each starts at a multiple of 48 rows."""
    # Where there are several, they are smaller: the caller still holds one while the next is made.
    count = 1 if height * width <= BAND_PIXELS else math.ceil(3 * height * width / BAND_PIXELS)
    step = math.ceil(height / count / 48) * 48
    return [(top, min(top + step, height)) for top in range(0, height, step)]


def base_bands(plane: Array, base: Base) -> Iterator[Band]:
    rows = base.open(plane)
    for top, bottom in band_limits(*scaled_shape(plane, base.scale)):
        yield Band(top, rows(top, bottom))
