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

_SAMPLES, _FEWEST_A_SOURCE = 256, 4  # of one run's sources together
_FEWEST = 100  # in all, to estimate a covariance from
_RIDGE = 0.01  # added to each variance, as a share of it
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
    count = max(_SAMPLES // len(by_source), _FEWEST_A_SOURCE)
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
    """From 0 to 1; None if the store has too few samples, or none of some source."""
    samples = list(store.statistics.values())
    if not store.model or len(samples) < len(store.sources) or sum(map(len, samples)) < _FEWEST:
        return None
    found = distance(page_statistics(store.model, plane), np.vstack(samples))
    return float(np.interp(found, _DISTANCE, (1, 0)))


def distance(point: Array, samples: Array) -> float:
    """Mahalanobis's, over its root mean square among the samples."""
    offsets = (np.vstack([samples, point]) - samples.mean(0)) / (samples.std(0, float) + 1e-3)
    covariance = np.cov(offsets[:-1].T) + _RIDGE * np.eye(len(point))
    squares = np.einsum("ni,in->n", offsets, np.linalg.solve(covariance, offsets.T))
    return float(np.sqrt(squares[-1] / (squares[:-1].mean() + 1e-9)))
