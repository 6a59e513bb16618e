"""What every method is to its callers: a maker of output rows, a band at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toolkit.compute.arrays import Array, F32x2


@dataclass(frozen=True)
class Band:
    """Consecutive whole rows of a result."""

    top: int
    levels: F32x2  # 0 is black and 255 white, whatever the page's depth; not yet clipped
    primitives: int = 0
    well_matched: int = 0  # of those primitives, how many the store knew well


class Resizer(Protocol):
    def bands(self, plane: Array, shape: tuple[int, int]) -> Iterator[Band]:
        """Resize a uint8 or uint16 plane to `shape` (rows, columns), from top to bottom.

        Beyond the plane, memory does not grow with the page's height.
        """
        ...


def to_levels(samples: Array) -> F32x2:
    """uint8 or uint16 samples on the scale of 0 to 255."""
    return np.multiply(samples, 255 / np.iinfo(samples.dtype).max, dtype=np.float32, order="C")
