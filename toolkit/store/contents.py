"""A store in memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I8x2, I32x1, U8x1, U8x2
from toolkit.compute.threads import parallel_map
from toolkit.errors import UsageError
from toolkit.image.base import Base, Bilinear
from toolkit.network.model import Model
from toolkit.network.resize import Network
from toolkit.patches.primitives import WIDTH
from toolkit.patches.search import Index, group_by

BaseName = Literal["net", "bilinear"]
SCALES = (2, 3, 4)
_CONCORD_SAMPLE = 60_000  # pairs


@dataclass(frozen=True)
class Settings:
    """How pairs are made. They are fixed when a store is created."""

    scale: int = 3
    base: BaseName = "net"
    blur: float | None = None  # a Gaussian's sigma in sharp pixels; None for the whole range of captures
    text_height: float | None = None  # the x-height, in pixels, of the coarse pages that it is for...
    for_dpi: float | None = None  # ...or their resolution

    def __post_init__(self) -> None:
        if type(self.scale) is not int or self.scale not in SCALES or self.base not in ("net", "bilinear"):
            raise UsageError("a store's scale is 2, 3 or 4, and its base is net or bilinear")
        if self.blur is not None and not 0 < self.blur <= 8:
            raise UsageError("a store's blur must be above 0 and at most 8")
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
        return cls("array", hashlib.sha256(grey.tobytes()).hexdigest())

    def generator(self) -> np.random.Generator:
        """Seeded by the content, so that a source always gives the same pairs."""
        return np.random.default_rng(int(self.digest[:16], 16))


@dataclass(frozen=True)
class Pairs:
    """One row a pair."""

    keys: I8x2
    details: I8x2
    steps: F32x1  # a detail times its step is the missing detail over the patch's contrast
    cells: I8x2  # of a waiting pair: that of its nearest neighbour in the graph, or zero
    waiting: U8x1  # 1 until `build_graph` has found the pair's own cell
    sources: I32x1  # numbers in the store's list

    @classmethod
    def new(cls, keys: I8x2, details: I8x2, steps: F32x1) -> "Pairs":
        count = len(keys)
        return cls(
            keys, details, steps, np.zeros_like(keys), np.ones(count, np.uint8), np.zeros(count, np.int32)
        )

    @classmethod
    def none(cls) -> "Pairs":
        return cls.new(np.empty((0, WIDTH), np.int8), np.empty((0, WIDTH), np.int8), np.empty(0, np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(
            *parallel_map(np.concatenate, zip(*(part.columns().values() for part in parts), strict=True))
        )

    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: Array) -> "Pairs":
        return Pairs(*parallel_map(lambda column: column.take(rows, 0), self.columns().values()))

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True, eq=False)
class Store:
    settings: Settings
    model: Model | None  # the base network: details are relative to it, so the store keeps its own copy
    projection: F32x2  # from patch to key, kept for the same reason
    sources: tuple[Source, ...]
    pairs: Pairs  # in the index's order
    index: Index
    indexed_pairs: int = 0  # how many there were when the index's centres were placed
    widest_angle: float = 90  # degrees between cells that the graph joins; 90 until there is a graph

    @property
    def base(self) -> Base:
        return Network(self.model) if self.model else Bilinear(self.settings.scale)

    @cached_property
    def concord(self) -> float:
        """From 0 to 1: how far the sources teach the same. Pages of one book do; unlike books do not.

        A source's lesson is the covariance of its keys and details. This is the share of the lessons'
        power that lies in their mean. Powers are products of two half-samples, so that noise adds none.
        """
        if len(self.sources) < 2:
            return 1
        step = 1 + len(self.pairs) // _CONCORD_SAMPLE
        keys, details, steps, _, _, sources = (column[::step] for column in self.pairs.columns().values())
        order, starts = group_by(sources, len(self.sources))
        halves = [(rows[::2], rows[1::2]) for rows in np.split(order, starts[1:-1]) if len(rows) > 1]
        lessons = np.array(
            [
                [keys[rows].T @ (details[rows] * steps[rows, None]) / len(rows) for rows in two]
                for two in halves
            ]
        ).reshape(-1, 2, WIDTH * WIDTH)
        each = np.vdot(lessons[:, 0], lessons[:, 1])
        return (
            float(np.clip(np.vdot(*lessons.sum(0)) / len(lessons) / each, 0, 1)) if 0 < each < np.inf else 1
        )

    def pairs_by_source(self) -> Array:
        return np.bincount(self.pairs.sources, minlength=len(self.sources))
