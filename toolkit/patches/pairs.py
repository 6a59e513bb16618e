"""The paper's training set: pairs of a primitive and the detail that it lacked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, I8x2, I32x1, U8x1
from toolkit.compute.threads import parallel_map
from toolkit.patches.primitives import WIDTH


@dataclass(frozen=True)
class Pairs:
    """One row a pair."""

    keys: I8x2
    details: I8x2
    quantisation_scales: F32x1  # a detail times this is the missing detail over the patch's contrast
    cells: I8x2  # of a waiting pair: that of its nearest neighbour in the graph, or zero
    waiting: U8x1  # 1 until `build_graph` has found the pair's own cell
    sources: I32x1  # numbers in the store's list

    @classmethod
    def new(cls, keys: I8x2, details: I8x2, quantisation_scales: F32x1) -> "Pairs":
        waiting, sources = np.ones(len(keys), np.uint8), np.zeros(len(keys), np.int32)
        return cls(keys, details, quantisation_scales, np.zeros_like(keys), waiting, sources)

    @classmethod
    def none(cls) -> "Pairs":
        return cls.new(np.empty((0, WIDTH), np.int8), np.empty((0, WIDTH), np.int8), np.empty(0, np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        columns = zip(*(part.columns().values() for part in parts), strict=True)
        return cls(*parallel_map(np.concatenate, columns))

    def columns(self) -> dict[str, Array]:
        return dict(vars(self))

    def take(self, rows: Array) -> "Pairs":
        return Pairs(*parallel_map(lambda column: column.take(rows, 0), self.columns().values()))

    def dequantised(self, rows: Array | slice = slice(None)) -> Array:
        """The details of these rows, as float32."""
        return self.details[rows] * self.quantisation_scales[rows][..., None]

    def __len__(self) -> int:
        return len(self.keys)
