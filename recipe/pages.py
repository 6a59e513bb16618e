"""The rendered pages on which the shipped networks are trained, and the devices that degrade them."""

import functools
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from toolkit.atomic import replacing
from toolkit.compute.arrays import Array, U8x2
from toolkit.compute.threads import thread_count
from toolkit.simulate import devices, render
from toolkit.simulate.degrade import to_bytes
from toolkit.simulate.devices import DeviceKind
from toolkit.simulate.typefaces import Typeface
from toolkit.training.pages import TrainingPage


@dataclass(frozen=True)
class Genre:
    render: Callable[..., Any]
    count: int  # squares of 512 pixels
    share: float = 0  # of the training patches
    devices: tuple[tuple[DeviceKind, float], ...] = ()
    on_grid: bool = False


# Which picture is the right one follows from the device: a scan is wanted as it is, soft or crisp,
# and all else as it was printed or typeset.
GENRES = {
    "scans": Genre(
        render.render_scan, 1700, 0.425,
        (
            (devices.scanner, 0.91), (devices.later_generation, 0.035),
            (devices.thresholder, 0.035), (devices.ditherer, 0.02),
        ),
    ),
    "prints": Genre(
        render.render_print, 1600, 0.33,
        (
            (devices.camera, 0.7), (devices.copier, 0.14),
            (devices.thresholder, 0.1), (devices.scanner, 0.06),
        ),
    ),
    "close-ups": Genre(
        functools.partial(render.render_print, zoom=2.3), 200, 0.02, ((devices.oversampling_camera, 1),)
    ),
    "digital": Genre(
        render.render_digital, 1100, 0.125,
        ((devices.renderer, 0.96), (devices.thresholder, 0.04)), on_grid=True,
    ),
    # Without enough of these, a network finds hatching and halftone screens in photographs.
    "pictures": Genre(
        lambda seed, typefaces: render.render_photo(seed), 300, 0.035,
        ((devices.scanner, 0.45), (devices.later_generation, 0.42), (devices.ditherer, 0.13)),
    ),
    "originals": Genre(render.render_original, 300),
    "starter": Genre(render.render_scan, 100),
    "bilevel": Genre(render.render_bilevel, 400, 0.065, ((devices.scanner, 1),)),
}  # fmt: skip
_SHARPENED = 0.5  # of the scans
_HELD_ASIDE = 50  # one page in so many


@dataclass(frozen=True)
class Library:
    """Renders each genre once, into a folder."""

    folder: Path
    seed: int
    typefaces: tuple[Typeface, ...]
    size: float = 1  # of each genre, against its count

    def squares(self, name: str) -> list[Any]:
        file = self.folder / f"{name}.npz"
        if not file.exists():
            first = (self.seed * len(GENRES) + list(GENRES).index(name)) * 10**5
            seeds = range(first, first + max(2, round(GENRES[name].count * self.size)))
            with ProcessPoolExecutor(thread_count()) as pool:
                made = list(pool.map(functools.partial(_render, name, self.typefaces), seeds, chunksize=20))
            with replacing(file) as temporary, temporary.open("wb") as stream:
                np.savez(stream, *map(np.stack, zip(*made, strict=True)))
        with np.load(file) as planes:
            return list(zip(*planes.values(), strict=True))

    def training_pages(
        self, scale: float, soft: float, clean: float
    ) -> tuple[list[TrainingPage], list[TrainingPage]]:
        """Pages to train on, and others to validate on. `soft` and `clean` are shares of further pages."""
        rng = np.random.default_rng(self.seed)
        if scale < 1:
            pages = [TrainingPage(half, original=whole) for whole, half in self.squares("originals")]
        else:
            pages = [
                TrainingPage(
                    _sharpened(page, rng) if name == "scans" and rng.random() < _SHARPENED else page,
                    devices=genre.devices,
                    weight=genre.share / genre.count,
                    on_grid=genre.on_grid,
                )
                for name, genre in GENRES.items()
                if genre.share
                for (page,) in self.squares(name)
            ]
        if soft:  # under other devices, they would make a network timid on all blur
            pages += _softened(self.squares("scans")[::3], (0.5, 1.2), devices.flatbed, soft, rng)
        if clean:  # or a page without grain is taken for a bilevel master
            squares = self.squares("prints")[::6] + self.squares("digital")[::3]
            pages += _softened(squares, (0.2, 0.7), devices.scanner, clean, rng)
        return [page for n, page in enumerate(pages) if n % _HELD_ASIDE], pages[::_HELD_ASIDE]


def _sharpened(page: U8x2, rng: np.random.Generator) -> U8x2:
    """As scanning software leaves most masters. Without these, a network is too timid on crisp print."""
    levels = page.astype(np.float32)
    return to_bytes(
        levels + rng.uniform(0.4, 1.2) * (levels - gaussian_filter(levels, rng.uniform(0.9, 1.5)))
    )


def _softened(
    squares: list[Any], blurs: tuple[float, float], device: DeviceKind, share: float, rng: np.random.Generator
) -> list[TrainingPage]:
    originals = (gaussian_filter(page.astype(np.float32), rng.uniform(*blurs)) for (page,) in squares)
    return [TrainingPage(to_bytes(x), devices=((device, 1),), weight=share / len(squares)) for x in originals]


def _render(name: str, typefaces: tuple[Typeface, ...], seed: int) -> tuple[Array, ...]:
    made = GENRES[name].render(seed, typefaces=typefaces)
    return made if isinstance(made, tuple) else (made,)
