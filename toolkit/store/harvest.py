"""Making pairs: degrade a sharp page, run the front half of `sr`, and keep what the base missed."""

from collections.abc import Sequence

import numpy as np

from toolkit.compute.arrays import Array, I8x2, U8x2
from toolkit.compute.threads import parallel_map
from toolkit.image.windows import mirrored
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import cut_details, describe, find_sites
from toolkit.simulate.degrade import Degradation, degrade, random_degradation
from toolkit.store.contents import Settings, Store
from toolkit.training.pages import TrainingPage

_TILE, _MARGIN = 144, 6  # coarse pixels; each tile gets a degradation of its own
_TILES_AT_ONCE = 4  # fixed, so that the thread count does not change the pairs
_SURPLUS = 1.03  # gathered over the quota, since near-duplicates are then dropped
_BLANK = 24  # a tile whose levels span less holds no boundary worth learning
_LIKENESS = 2  # keys that differ only in so many low bits are near-duplicates


def harvest(store: Store, passes: Sequence[TrainingPage], quota: int, rng: np.random.Generator) -> Pairs:
    """Up to `quota` pairs in random order, from tiles of the pages taken in random order.

    A page that is listed again is degraded again, at another phase and by other devices.
    """
    side = _TILE * store.settings.scale
    tiles: list[tuple[TrainingPage, Array]] = []
    for page in passes:
        shift = 0 if page.captured is not None else rng.integers(store.settings.scale, size=2)
        tiles += [(page, corner * side + shift) for corner in np.argwhere(_marked(page.target, side))]
    jobs = list(zip(rng.permutation(len(tiles)).tolist(), rng.spawn(len(tiles)), strict=True))
    parts, unique = [Pairs.none()], np.empty(0, np.int64)
    while jobs and len(unique) < quota:
        gathered = len(unique)
        while jobs and gathered < quota * _SURPLUS:
            batch, jobs = jobs[:_TILES_AT_ONCE], jobs[_TILES_AT_ONCE:]
            made = parallel_map(lambda job: _pairs_of_tile(store, tiles[job[0]], job[1]), batch)
            parts += made
            gathered += sum(map(len, made))
        parts = [Pairs.joined(parts)]
        unique = _distinct(parts[0].keys)
    return parts[0].take(rng.permutation(unique)[:quota])


def simulated(
    sharp: U8x2, settings: Settings, rng: np.random.Generator, window: tuple[int, ...] | None = None
) -> U8x2:
    """The page, or a window of it, as one of the devices that the store is for would capture it."""
    blur, scale = settings.blur, settings.scale
    degradation = random_degradation(rng) if blur is None else Degradation(blur / scale)
    return degrade(sharp, scale, degradation, rng, window)


def _marked(page: Array, side: int) -> Array:
    """For each tile of the page, whether anything is printed on it."""
    rows, columns = (np.arange(0, length, side) for length in page.shape)
    darkest, lightest = (
        extreme.reduceat(np.array([extreme.reduce(page[y : y + side]) for y in rows]), columns, 1)
        for extreme in (np.minimum, np.maximum)
    )
    return lightest - darkest >= _BLANK


def _distinct(keys: I8x2) -> Array:
    """One row of each set of near-duplicates, such as the length of a rule gives."""
    words = ((keys.view(np.uint8) + np.uint8(1 << _LIKENESS - 1)) >> _LIKENESS).view(np.uint64)
    hashes = np.zeros(len(keys), np.uint64)
    for word in words.T:
        hashes = (hashes ^ hashes >> 29) * np.uint64(0x9E3779B97F4A7C15) + word
    return np.unique(hashes, return_index=True)[1]


def _pairs_of_tile(store: Store, tile: tuple[TrainingPage, Array], rng: np.random.Generator) -> Pairs:
    page, corner = tile
    scale = store.settings.scale
    size = np.minimum(_TILE, (page.target.shape - corner) // scale)
    if size.min() < 1:
        return Pairs.none()
    window = (*(corner - _MARGIN * scale), *((size + 2 * _MARGIN) * scale))
    if page.captured is not None:
        coarse = mirrored(page.captured, *(length // scale for length in window))
    else:
        coarse = simulated(page.target, store.settings, rng, window)
    base = store.base.open(coarse)(0, len(coarse) * scale)
    sites = find_sites(base, scale)
    inside = ((sites >= _MARGIN * scale) & (sites < (size + _MARGIN) * scale)).all(1)
    if page.valid is not None:
        inside &= mirrored(page.valid, *window)[*sites.T]
    kept = describe(base, sites[inside], store.projection)
    return Pairs.new(kept.keys, *cut_details(mirrored(page.target, *window) - base, kept))
