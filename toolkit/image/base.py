"""The first enlargement, to which the store adds detail: bilinear, or a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.bands import to_levels
from toolkit.image.resample import Resampling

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
        height, width = plane.shape
        resampling = Resampling((height, width), scaled_shape(plane, self.scale), "bilinear")

        def rows(top: int, bottom: int) -> F32x2:
            first, last = resampling.source_rows(top, bottom)
            return resampling.rows(to_levels(plane[first:last]), first, top, bottom)

        return rows


def scaled_shape(plane: Array, scale: float) -> tuple[int, int]:
    return max(1, round(plane.shape[0] * scale)), max(1, round(plane.shape[1] * scale))
