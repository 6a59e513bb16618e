"""The pages that a network or a store learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from toolkit.compute.arrays import Array, U8x2
from toolkit.image.resample import resample_plane
from toolkit.image.windows import mirrored

if TYPE_CHECKING:  # every store holds such pages, and the devices would cost each run SciPy's import
    from toolkit.simulate.devices import DeviceKind

_FAINTEST = 24  # levels; a page that spans fewer is blank


@dataclass(frozen=True)
class TrainingPage:
    """A page as it should come out, and where its input comes from."""

    target: U8x2
    captured: U8x2 | None = None  # a real input, aligned with the target; else one is simulated...
    original: U8x2 | None = None  # ...from this, for a reduction, or from the target
    valid: Array | None = None  # bool, as the target: where a captured input fits it
    devices: "tuple[tuple[DeviceKind, float], ...]" = ()  # with their shares of the draws; or the usual ones
    weight: float = 1  # how often a pixel of this page is drawn, against other pages'
    on_grid: bool = False  # its type is placed for the input's pixels, so patches start on whole ones

    @classmethod
    def of_scan(cls, scan: U8x2, scale: float) -> "TrainingPage":
        """To learn a reduction, the scan is the input, and the target is its half with no moire."""
        if scale > 1:
            return cls(scan)
        original = mirrored(scan, 0, 0, *(length + length % 2 for length in scan.shape))
        return cls(resample_plane(original, (len(original) // 2, original.shape[1] // 2)), original=original)

    @property
    def has_marks(self) -> bool:
        return int(self.target.max()) - int(self.target.min()) > _FAINTEST

    def rows(self, part: slice) -> "TrainingPage":
        """A slice of the page, counted in steps of 12 rows of the target, which every scale divides."""

        def cut(plane: Array) -> Array:
            step = 12 * len(plane) // len(self.target)
            return plane[part.start * step : part.stop * step]

        planes: dict[str, Any] = {name: cut(x) for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **planes)


def hold_aside(pages: Sequence[TrainingPage]) -> tuple[list[TrainingPage], list[TrainingPage]]:
    """Pages to train on, and a twelfth to validate on: a band from the middle of each page."""
    training, validation = [], []
    for page in pages:
        count = len(page.target) // 12
        if count < 3:
            training.append(page)
            continue
        band = slice(count // 2, count // 2 + max(1, count // 12))
        training += [page.rows(slice(0, band.start)), page.rows(slice(band.stop, count))]
        validation.append(page.rows(band))
    return training, validation or training
