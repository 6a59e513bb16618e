"""Samples of the encoder's statistics on a store's captures, by which `likeness` judges a page."""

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


def with_samples(store: Store, tiles: Sequence[Tile], like: U8x2 | None = None) -> Store:
    """The store with statistics for the sources of these tiles. `like` is a coarse page that they are for."""
    model, by_source = store.model, defaultdict(list)
    for tile in store.own(tiles):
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
