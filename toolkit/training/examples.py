"""Training patches, drawn from sharp pages and from captured pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.image.resample import resample
from toolkit.image.windows import mirrored
from toolkit.network.encoder import PATCH
from toolkit.network.model import Architecture
from toolkit.simulate.degrade import Degradation
from toolkit.simulate.devices import Device, DeviceKind, camera, kind_number, linear, scanner, thresholder
from toolkit.training.pages import TrainingPage

PATCHES_A_PAGE = 2  # they share a device and a degradation code, as the parts of a real page do
_PAD = 6  # cells around a patch, which take a device's edge effects
# How a user's own sharp scans are degraded. Without the camera, refining would forget photos.
_USUAL_DEVICES = ((scanner, 0.89), (camera, 0.08), (thresholder, 0.03))
_BLANK = 6  # a patch whose levels deviate less than this is usually drawn again


@dataclass(frozen=True)
class Example:
    levels: F32x2  # the input: PATCH cells a side, and the windows' margin
    base: Array  # its bilinear resizing, (PATCH, PATCH, pixels of a cell)
    target: Array  # likewise
    valid: Array | None
    kind: int | None = None  # of its device, as a place in KINDS, if that was drawn at random


class Examples:
    def __init__(self, pages: Sequence[TrainingPage], architecture: Architecture, blur: float | None) -> None:
        """`blur` is a Gaussian's sigma in the finer page's pixels; None draws from each page's devices."""
        self._pages, self._shape, self._blur = pages, architecture, blur
        self._ends = np.cumsum([page.target.size * page.weight for page in pages])

    def draw(self, rng: np.random.Generator) -> list[Example]:
        """Patches of one page, as one device sees them."""
        while True:
            page = self._pages[int(np.searchsorted(self._ends, rng.uniform(0, self._ends[-1]), "right"))]
            corners = [self._corner(page, rng) for _ in range(PATCHES_A_PAGE)]
            side = PATCH * self._shape.cell
            deviation = max(mirrored(page.target, y, x, side, side)[::3, ::3].std() for y, x in corners)
            if deviation > _BLANK or rng.random() < 0.1:
                break
        device, kind = self._device(page, rng)
        return [replace(self._example(page, corner, device, rng), kind=kind) for corner in corners]

    def _corner(self, page: TrainingPage, rng: np.random.Generator) -> Array:
        cell = self._shape.cell
        corner = rng.integers(np.maximum(np.subtract(page.target.shape, PATCH * cell), 0) + 1)
        return corner // cell * cell if page.on_grid or page.captured is not None else corner

    def _device(self, page: TrainingPage, rng: np.random.Generator) -> tuple[Device, int | None]:
        if self._blur is not None:
            return linear(Degradation(self._blur / self._shape.cell)), None
        if page.original is not None or page.captured is not None:  # their targets are fixed
            return scanner(rng), None
        kinds, shares = zip(*(page.devices or _USUAL_DEVICES), strict=True)
        kind: DeviceKind = kinds[rng.choice(len(kinds), p=np.divide(shares, sum(shares)))]
        return kind(rng), kind_number(kind)

    def _example(
        self, page: TrainingPage, corner: Array, device: Device, rng: np.random.Generator
    ) -> Example:
        cell, stride = self._shape.cell, self._shape.stride
        window = np.array([*(corner - _PAD * cell), *[(PATCH + 2 * _PAD) * cell] * 2])
        target = mirrored(page.target, *window)
        if page.captured is not None:
            coarse = mirrored(page.captured, *window // cell)
        elif page.original is not None:
            coarse, _ = device(mirrored(page.original, *window * stride), 1, rng)
        else:
            coarse, target = device(target, cell, rng)
        levels = coarse.astype(np.float32)
        base = resample(levels, (len(target), len(target)), "bilinear")
        valid = None if page.valid is None else _cells(mirrored(page.valid, *window), cell)
        unseen = _PAD * stride - self._shape.margin
        levels = np.ascontiguousarray(levels[unseen : len(levels) - unseen, unseen : len(levels) - unseen])
        return Example(levels, _cells(base, cell), _cells(target, cell), valid)


def _cells(padded: Array, cell: int) -> Array:
    """(PATCH, PATCH, pixels of a cell), without the padding."""
    pixels = padded[_PAD * cell : -_PAD * cell, _PAD * cell : -_PAD * cell]
    return pixels.reshape(PATCH, cell, PATCH, cell).swapaxes(1, 2).reshape(PATCH, PATCH, -1)
