"""Tiles of the captures, which a store keeps so that refining its network never needs the old scans."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from toolkit.compute.arrays import Array, U8x2
from toolkit.patches.primitives import FAINTEST_EDGE
from toolkit.training.pages import TrainingPage

SIDE = 160  # coarse pixels, at most
_PAIRS_A_TILE, _TILES_A_SOURCE = 16_000, (10, 40)  # so that tiles stay a small part of a store
_ASIDE = 12  # one part in so many of the print is learnt by neither the network nor the pairs
_STEP = 12  # rows; the unit of `TrainingPage.rows`
_THINNEST_BAND = 6  # steps: a line or two of text
_LEAST_PRINT = 200  # see `amount_of_print`; a few letters


@dataclass(frozen=True, eq=False)
class Tile:
    digest: str  # of its source
    page: TrainingPage  # its weight is the number of passes at its size
    aside: bool  # only for measuring


class Tiling:
    """The tiles of one run's sources. Only for `refining` is any print held aside."""

    def __init__(self, scale: int, *, refining: bool) -> None:
        self._scale, self.refining = scale, refining
        self._samples: dict[str, _Sample] = {}

    @property
    def tiles(self) -> list[Tile]:
        return [tile for sample in self._samples.values() for tile in sample.tiles]

    def sampler(self, digest: str, quota: int) -> Callable[[Sequence[TrainingPage]], list[TrainingPage]]:
        """Start a source of so many pairs anew. Its pages then go through the result to `harvest`."""
        self._samples[digest] = _Sample(digest, self._scale, quota, self.refining)
        return self._samples[digest].take_from


class _Sample:
    """A bounded sample of one source's tiles, each as likely as it has print."""

    def __init__(self, digest: str, scale: int, quota: int, hold_aside: bool) -> None:
        self._digest, self._scale, self._rng = digest, scale, np.random.default_rng(0)
        self._hold_aside = hold_aside
        count = int(np.clip(quota // _PAIRS_A_TILE, *_TILES_A_SOURCE))
        self._room = {False: count, True: count // 5}
        self._drawn: dict[bool, list[tuple[float, Tile]]] = {False: [], True: []}

    @property
    def tiles(self) -> list[Tile]:
        return [tile for drawn in self._drawn.values() for _, tile in drawn]

    def take_from(self, passes: Sequence[TrainingPage]) -> list[TrainingPage]:
        """Sample one page, given as for `harvest`. Returns its passes less the band that is held aside."""
        start, stop = _band_to_hold_aside(passes[0], self._scale) if self._hold_aside else (0, 0)
        repeats, rest = Counter(map(id, passes)), []
        for page in {id(page): page for page in passes}.values():
            steps = len(page.target) // _STEP
            first, last = round(start * steps), round(stop * steps)
            cuts = [slice(0, first), slice(last, steps)]
            parts = [page.rows(cut) for cut in cuts if cut.start < cut.stop] if first < last else [page]
            for part in parts:
                self._draw(replace(part, weight=repeats[id(page)]), aside=False)
            if page is passes[0] and first < last:
                self._draw(page.rows(slice(first, last)), aside=True)
            rest += parts * repeats[id(page)]
        return rest

    def _draw(self, page: TrainingPage, aside: bool) -> None:
        """Efraimidis and Spirakis's weighted sampling, which needs to keep only the winners so far."""
        entries = list(self._drawn[aside])
        for tile in _cut(page, self._scale):
            if (amount := amount_of_print(_usable(tile), self._scale)) >= _LEAST_PRINT:
                key = self._rng.exponential() / (amount * page.weight)
                entries.append((key, Tile(self._digest, tile, aside)))
        self._drawn[aside] = heapq.nsmallest(self._room[aside], entries, key=lambda entry: entry[0])


def amount_of_print(page: U8x2, scale: int) -> int:
    """About in proportion to the sites that it gives, and never zero."""
    return 1 + int(_edges(page, scale).sum())


def _edges(page: U8x2, scale: int) -> Array:
    coarse = np.asarray(Image.fromarray(page).reduce(scale), np.int16)
    return abs(np.diff(coarse)) > FAINTEST_EDGE


def _usable(page: TrainingPage) -> U8x2:
    return page.target if page.valid is None else page.target * page.valid


def _band_to_hold_aside(page: TrainingPage, scale: int) -> tuple[float, float]:
    """Its limits, as shares of the height. It lies amid the print, and is empty if there is little."""
    above = _edges(_usable(page), scale).sum(1).cumsum()
    start, stop = np.searchsorted(above, above[-1] * np.array([0.5, 0.5 + 1 / _ASIDE])) / len(above)
    stop = min(max(stop, start + _THINNEST_BAND * _STEP / len(page.target)), 1)
    share = (above[int(stop * len(above)) - 1] - above[int(start * len(above))]) / max(above[-1], 1)
    return (start, stop) if 0 < share < 0.35 else (0, 0)


def _cut(page: TrainingPage, scale: int) -> Iterator[TrainingPage]:
    """Into tiles of about one size. They are copies, so that they do not keep the page in memory."""

    def spans(length: int) -> list[tuple[int, int]]:
        count = math.ceil(length / SIDE)
        return [(length * n // count, length * (n + 1) // count) for n in range(count)]

    for rows, columns in itertools.product(*(spans(length // scale) for length in page.target.shape)):
        coarse = slice(*rows), slice(*columns)
        fine = tuple(slice(span.start * scale, span.stop * scale) for span in coarse)
        yield TrainingPage(
            page.target[fine].copy(),
            None if page.captured is None else page.captured[coarse].copy(),
            valid=None if page.valid is None else page.valid[fine].copy(),
            weight=page.weight,
        )
