"""What every method is to its callers: a maker of output rows, a band at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.compute.threads import parallel_map, thread_count

Shape = tuple[int, int]  # rows, columns

_STRIPS_AT_ONCE = 8  # at most, so that memory is bounded with any number of threads


@dataclass(frozen=True)
class Band:
    """Consecutive whole rows of a result."""

    top: int
    levels: F32x2  # 0 is black and 255 white, whatever the page's depth; not yet clipped
    primitives: int = 0
    well_matched: int = 0  # of those primitives, how many the store knew well


class Resizer(Protocol):
    def bands(self, plane: Array, shape: Shape) -> Iterator[Band]:
        """Resize a uint8 or uint16 plane to `shape` (rows, columns), from top to bottom.

        Beyond the plane, memory does not grow with the page's height.
        """
        ...


def shape_of(pixels: Array) -> Shape:
    return pixels.shape[0], pixels.shape[1]


def to_levels(samples: Array) -> F32x2:
    """uint8 or uint16 samples on the scale of 0 to 255."""
    return np.multiply(samples, 255 / np.iinfo(samples.dtype).max, dtype=np.float32, order="C")


def in_strips(
    bands: Iterator[Band],
    strips: list[range],
    needs: Callable[[range], range],
    work: Callable[[range, F32x2], None],
) -> Iterator[int]:
    """Call `work` on all cores, with each strip and the rows that it `needs`. Yields the rows done.

    A band is held only while a strip still needs it.
    """
    held: list[Band] = []
    waiting = deque((strip, needs(strip)) for strip in strips)
    ready: list[tuple[range, range]] = []

    def run(task: tuple[range, range]) -> None:
        strip, rows = task
        parts = [band.levels[max(rows.start - band.top, 0) : max(rows.stop - band.top, 0)] for band in held]
        parts = [part for part in parts if len(part)]
        work(strip, np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate(parts), np.float32))

    for band in bands:
        held.append(band)
        while waiting and waiting[0][1].stop <= band.top + len(band.levels):
            ready.append(waiting.popleft())
        if ready and (not waiting or len(ready) >= min(thread_count(), _STRIPS_AT_ONCE)):
            parallel_map(run, ready)
            yield ready[-1][0].stop
            ready.clear()
            held[:] = [band for band in held if waiting and band.top + len(band.levels) > waiting[0][1].start]
