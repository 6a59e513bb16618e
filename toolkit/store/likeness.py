"""Whether a page looks like a store's own captures: their paper, ink, sharpness and camera.

Two books can share a typeface and differ in sharpness, which no patch tells apart, and what one teaches
then harms the other. The degradation encoder's statistics describe a page as a whole. A store keeps
samples of them for each source, and a page is judged by its Mahalanobis distance from those.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toolkit.compute.arrays import Array, U8x2
from toolkit.compute.threads import parallel_map
from toolkit.network.encoder import page_statistics
from toolkit.network.model import Model
from toolkit.store.contents import Settings, Store
from toolkit.store.harvest import simulated
from toolkit.store.tiles import Tile
from toolkit.training.pages import TrainingPage

_SAMPLES, _SAMPLES_A_SOURCE = 768, (4, 256)  # one run's sources share the first, within these bounds
_BETWEEN_PHOTOS = 1.6  # how much more photos differ than the parts of one, which share its light and focus
_DISTANCE = 1.1, 1.3  # a book's other pages measure about 0.7, and other books mostly over 1.5


def with_samples(store: Store, tiles: Sequence[Tile], like: U8x2 | None = None) -> Store:
    """The store with statistics for the sources of these tiles. `like` is a coarse page that they are for."""
    model, by_source = store.model, defaultdict(list)
    for tile in tiles:
        if any(source.digest == tile.digest for source in store.sources):  # it may have got no pairs
            by_source[tile.digest].append(tile.page)
    if not (by_source and model and model.architecture.has_encoder):
        return store
    count = int(np.clip(_SAMPLES // len(by_source), *_SAMPLES_A_SOURCE))
    samples = {digest: _samples(model, pages, store.settings, count) for digest, pages in by_source.items()}
    if like is not None:  # another scanner may have made it, so half of the samples take on its looks
        for rows in samples.values():
            rows[::2] += page_statistics(model, like) - rows.mean(0)
    return replace(store, statistics=store.statistics | samples)


def _samples(model: Model, pages: Sequence[TrainingPage], settings: Settings, count: int) -> Array:
    """Of one source at its usual size."""
    usual = [page for page in pages if page.weight == max(other.weight for other in pages)]

    def sample(number: int) -> Array:
        page, rng = usual[number % len(usual)], np.random.default_rng(number)
        coarse = simulated(page.target, settings, rng) if page.captured is None else page.captured
        top, left = rng.integers(1 + np.array(coarse.shape) // 5)
        return page_statistics(model, coarse[top:, left:])

    rows = np.array(parallel_map(sample, range(count)))
    return rows if pages[0].captured is None else rows + (_BETWEEN_PHOTOS - 1) * (rows - rows.mean(0))


def likeness(store: Store, plane: Array) -> float | None:
    """From 0 to 1, to the store as a whole or to its likest source; None if it has too few samples."""
    if not (store.model and store.populations):
        return None
    point = page_statistics(store.model, plane)
    whole, *sources = np.interp([each.distance(point) for each in store.populations], _DISTANCE, (1, 0))
    # Where the sources are unlike each other, a page may lie amid them and still be none's kind.
    return float(max([store.unity * whole, *sources]))
