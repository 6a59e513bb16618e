"""A store in memory."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from toolkit.compute.arrays import Array, F32x2, U8x2
from toolkit.compute.threads import cached_property
from toolkit.errors import UsageError
from toolkit.image.base import Base, Bilinear
from toolkit.limits import ENLARGEMENTS, MAX_BLUR
from toolkit.network.model import Model
from toolkit.network.resize import Network
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import WIDTH
from toolkit.patches.search import Index, group_by
from toolkit.store.population import Population
from toolkit.store.tiles import Tile

BaseName = Literal["net", "bilinear"]
ARRAY = "array"  # the name of a source that was no file
_HOMOGENEITY_SAMPLE = 60_000  # pairs
_FEWEST_SAMPLES = 100  # to estimate the statistics' covariance from


@dataclass(frozen=True)
class Settings:
    """How pairs are made. They are fixed when a store is created."""

    scale: int = 3
    base: BaseName = "net"
    blur: float | None = None  # a Gaussian's sigma in sharp pixels; None for the whole range of degradations
    text_height: float | None = None  # the x-height, in pixels, of the coarse pages that it is for...
    for_dpi: float | None = None  # ...or their resolution

    def __post_init__(self) -> None:
        if (
            type(self.scale) is not int
            or self.scale not in ENLARGEMENTS
            or self.base not in ("net", "bilinear")
        ):
            raise UsageError("a store's scale is 2, 3 or 4, and its base is net or bilinear")
        if self.blur is not None and not 0 < self.blur <= MAX_BLUR:
            raise UsageError(f"a store's blur must be above 0 and at most {MAX_BLUR}")
        if self.for_dpi is not None and not 10 <= self.for_dpi <= 2400:
            raise UsageError("--for-dpi must be from 10 to 2400")
        if self.text_height is not None and (self.for_dpi or not 1 <= self.text_height <= 1000):
            raise UsageError("give either --like, with a page of text, or --for-dpi")


@dataclass(frozen=True)
class Source:
    """A file, a captured pair of files, or an array."""

    name: str  # the file's name, without its folder
    digest: str  # SHA-256 of its content

    @classmethod
    def of_array(cls, grey: U8x2) -> "Source":
        return cls(ARRAY, hashlib.sha256(grey.tobytes()).hexdigest())

    def generator(self) -> np.random.Generator:
        """Seeded by the content, so that a source always gives the same pairs."""
        return np.random.default_rng(int(self.digest[:16], 16))


@dataclass(frozen=True, eq=False)
class Store:
    settings: Settings
    model: Model | None  # the general network: details are relative to it, so the store keeps its own copy
    projection: F32x2  # from patch to key, kept for the same reason
    sources: tuple[Source, ...]
    pairs: Pairs  # in the index's order
    index: Index
    indexed_pairs: int = 0  # how many there were when the index's centres were placed
    widest_angle: float | None = None  # degrees between cells that the graph joins; None with no graph
    attributes: dict[str, Any] = field(default_factory=dict)  # that other programs gave its file
    tiles: tuple[Tile, ...] = ()  # of the sources that were added with refining on
    refined: Model | None = None  # `model` after training on all the tiles that are not held aside
    statistics: dict[str, F32x2] = field(default_factory=dict)  # by a source's digest; see `likeness`

    @property
    def base(self) -> Base:
        return Network(self.model) if self.model else Bilinear(self.settings.scale)

    @property
    def refined_base(self) -> Base:
        return Network(self.refined) if self.refined else self.base

    @cached_property
    def homogeneity(self) -> float:
        """From 0 to 1: how far the sources teach the same. Pages of one book do; unlike books do not.

        Each source has a covariance of keys and details. This is the share of the covariances' power that
        lies in their mean. Powers are products of two half-samples, so that noise adds none.
        """
        if len(self.sources) < 2:
            return 1
        sample = self.pairs.take(np.arange(0, len(self.pairs), 1 + len(self.pairs) // _HOMOGENEITY_SAMPLE))
        order, starts = group_by(sample.sources, len(self.sources))
        halves = [rows[n::2] for rows in np.split(order, starts[1:-1]) if len(rows) > 1 for n in (0, 1)]
        covariances = [sample.keys[rows].T @ sample.dequantised(rows) / len(rows) for rows in halves]
        first, second = np.reshape(covariances, (-1, 2, WIDTH * WIDTH)).swapaxes(0, 1)
        power = np.vdot(first, second)
        if not 0 < power < np.inf:
            return 1
        return float(np.clip(np.vdot(first.sum(0), second.mean(0)) / power, 0, 1))

    @property
    def unity(self) -> float:
        """From 0 to 1: how far it may be trusted as a store of one kind of print."""
        return float(np.interp(self.homogeneity, (0.2, 0.8), (0, 1)))

    @cached_property
    def populations(self) -> list[Population]:
        """Of all the `statistics`, and of each source with enough; none unless every source has some."""
        samples = list(self.statistics.values())
        if not samples or len(samples) < len(self.sources):
            return []
        return [
            Population.of(rows) for rows in (np.vstack(samples), *samples) if len(rows) >= _FEWEST_SAMPLES
        ]

    @cached_property
    def taught(self) -> Array:
        """For each source, whether the refined network has learnt it."""
        digests = {tile.digest for tile in self.tiles if self.refined and not tile.aside}
        return np.array([source.digest in digests for source in self.sources], bool)

    def own(self, tiles: Iterable[Tile]) -> list[Tile]:
        """Those of its sources. A capture that got no pairs is not one."""
        digests = {source.digest for source in self.sources}
        return [tile for tile in tiles if tile.digest in digests]

    def pairs_by_source(self) -> Array:
        return np.bincount(self.pairs.sources, minlength=len(self.sources))
