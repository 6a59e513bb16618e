"""The methods as `Resizer`s of any factor, and the recipes by which commands name them."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from toolkit import hdf, shipped
from toolkit.atomic import Stamp, stamp
from toolkit.banding import store_enlarger
from toolkit.compute.arrays import Array
from toolkit.errors import TkError, UsageError
from toolkit.image.bands import Band, Resizer, Shape
from toolkit.image.base import base_bands, scaled_shape
from toolkit.image.resample import Interpolation, resample_bands, resample_plane
from toolkit.network.format import model_from
from toolkit.network.model import Model
from toolkit.network.resize import Network
from toolkit.store.contents import Store
from toolkit.store.format import store_from

Method = Literal["consistent", "chang", "base"]

_THINNEST = 5  # pixels; a thinner page holds no letter, and a network's margins would be most of the work


@dataclass(frozen=True)
class _AnyFactor:
    """Runs a method at its own scale, and resamples the rest."""

    scale: float
    run: Callable[[Array], Iterator[Band]]

    def bands(self, plane: Array, shape: Shape) -> Iterator[Band]:
        if min(plane.shape) < _THINNEST:
            return Interpolation("lanczos").bands(plane, shape)
        rows, columns = plane.shape
        if self.scale < 1 and (rows % 2 or columns % 2):
            # Stretched by a pixel, not padded, so that the result covers just the sheet.
            plane = resample_plane(plane, (rows + rows % 2, columns + columns % 2))
        return resample_bands(self.run(plane), scaled_shape(plane, self.scale), shape, "lanczos")


def network_resizer(model: Model) -> Resizer:
    return _AnyFactor(model.architecture.scale, functools.partial(base_bands, base=Network(model)))


def store_resizer(store: Store, method: Method = "consistent") -> Resizer:
    if method == "base":
        return _AnyFactor(store.settings.scale, functools.partial(base_bands, base=store.base))
    if method not in ("consistent", "chang"):
        raise UsageError(f"the method is consistent, chang or base, not {method}")
    return _AnyFactor(store.settings.scale, store_enlarger(store, consistent=method == "consistent"))


@dataclass(frozen=True)
class _Opened:
    scale: float
    identity: str
    resizer: Resizer


@dataclass(frozen=True)
class Recipe:
    """A method by name, small enough to send to another machine."""

    command: Literal["sr", "nn-resize"]
    method: Method = "consistent"
    file: Path | None = None  # the user's store or model
    version: str | None = None  # the identity that the file must have; None follows its changes

    def pinned(self) -> "Recipe":
        """The recipe for one run, which keeps to the file as it is now even while that grows."""
        if not self.file:
            return self
        pinned = replace(self, version=self.identity(1))
        pinned._open(1)
        return pinned

    def default_scale(self) -> float:
        return self._open(1).scale if self.file else {"sr": 3, "nn-resize": 2}[self.command]

    def identity(self, factor: float) -> str:
        """A short hash of the store or model that serves this factor."""
        return self._open(factor).identity

    def resizer(self, factor: float) -> Resizer:
        """A page whose pixels were repeated needs a larger factor than this, so each page chooses anew."""
        return self._open(factor).resizer if self.file else self

    def bands(self, plane: Array, shape: Shape) -> Iterator[Band]:
        factor = max((shape[0] - 0.5) / len(plane), (shape[1] - 0.5) / plane.shape[1])  # before rounding
        return self._open(factor).resizer.bands(plane, shape)

    def _open(self, factor: float) -> _Opened:
        if self.file and self.version:
            return _open_version(self.file, self.command, self.method, self.version)
        usual = shipped.starter_store if self.command == "sr" else shipped.quick_model
        path = self.file or usual(factor)
        return _open(path, self.command, self.method, stamp(path))


@functools.lru_cache(maxsize=4)
def _open_version(path: Path, command: str, method: Method, version: str) -> _Opened:
    opened = _open(path, command, method, stamp(path))
    if opened.identity != version:
        raise TkError(f"{path}: it has changed since this run began; run again to use it as it is now")
    return opened


@functools.lru_cache(maxsize=8)
def _open(path: Path, command: str, method: Method, state: Stamp) -> _Opened:
    """`state` only keys the cache."""
    contents = hdf.read(path, "store" if command == "sr" else "model")
    if command == "sr":
        store = store_from(contents, path)
        return _Opened(store.settings.scale, contents.identity, store_resizer(store, method))
    with hdf.blaming(path):
        model = model_from(contents)
    return _Opened(model.architecture.scale, contents.identity, network_resizer(model))
