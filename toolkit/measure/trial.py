"""The conditions of a comparison, and one page's trial under them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from toolkit import shipped
from toolkit.compute.arrays import U8x2
from toolkit.compute.threads import parallel_map
from toolkit.errors import TkError
from toolkit.image.bands import Resizer
from toolkit.image.base import scaled_shape
from toolkit.image.resize import resize_pixels
from toolkit.measure.classical import CLASSICAL
from toolkit.measure.excerpts import Excerpt, cut_excerpt
from toolkit.measure.metrics import Scores, score
from toolkit.measure.ocr import Words, recognise
from toolkit.methods import Recipe, store_resizer
from toolkit.simulate.degrade import Degradation, degrade
from toolkit.store.contents import Store
from toolkit.store.format import load_store

Enlarger = Callable[[U8x2, int], U8x2]

ORIGINAL = "original"  # the sharp page, where it is listed among the methods' results
# Between a flatbed's sharpness and a phone's softness, and so the special case of no method.
_USUAL_DEGRADATION = Degradation(blur=0.3, sensor="area", noise=2)


@dataclass(frozen=True)
class Setup:
    store: Store
    store_name: str | None  # without its folder; None for the shipped store
    scale: int
    blur: float | None  # a Gaussian's sigma in sharp pixels; None for the usual degradation
    language: str | None  # Tesseract's; None for no OCR

    @classmethod
    def open(cls, db: Path | None, scale: int | None, blur: float | None, language: str | None) -> "Setup":
        """The scale and the blur default to the store's own."""
        store = load_store(db or shipped.starter_store(scale or Recipe("sr").default_scale()))
        scale, own = scale or store.settings.scale, store.settings
        if blur is None and own.blur:
            blur = own.blur * scale / own.scale
        return cls(store, db.name if db else None, scale, blur, language)

    def degradation(self) -> str:
        if self.blur:
            return f"a Gaussian blur of {self.blur:.3g} sharp pixels"
        blur, noise = _USUAL_DEGRADATION.blur * self.scale, _USUAL_DEGRADATION.noise
        return f"a Gaussian blur of {blur:.3g} sharp pixels, area sampling and noise of {noise:g} levels"

    def degraded(self, sharp: U8x2, scale: int) -> tuple[U8x2, U8x2]:
        """The page cut to whole coarse pixels, and its coarse version, which is the same on every run."""
        if min(sharp.shape) < scale:
            raise TkError(f"a page of {sharp.shape[1]}x{len(sharp)} is too small to reduce {scale} times")
        truth = np.ascontiguousarray(sharp[: len(sharp) // scale * scale, : sharp.shape[1] // scale * scale])
        degradation = Degradation(self.blur / self.scale) if self.blur else _USUAL_DEGRADATION
        return truth, degrade(truth, scale, degradation, np.random.default_rng(0))

    def methods(self, store: Store) -> dict[str, Enlarger]:
        """`store` is this setup's, less any pairs that would flatter it."""
        resizers = {"network": Recipe("nn-resize").resizer(self.scale)}
        resizers |= {method: store_resizer(store, method) for method in ("base", "chang")}
        resizers["consistent"] = resizers["chang"] if store.widest_angle is None else store_resizer(store)
        if self.store_name:
            resizers["starter"] = Recipe("sr").resizer(self.scale)
        return CLASSICAL | {name: partial(_enlarge, resizer) for name, resizer in resizers.items()}


@dataclass(frozen=True)
class Trial:
    """One page's figures, by method."""

    scores: dict[str, Scores]
    seconds: dict[str, float]
    words: dict[str, Words]  # what OCR read, in the original too; empty without OCR
    excerpt: Excerpt | None


def run_trial(setup: Setup, store: Store, sharp: U8x2, illustrated: bool) -> Trial:
    truth, coarse = setup.degraded(sharp, setup.scale)
    images, seconds = {}, {}
    for name, enlarge in setup.methods(store).items():
        started = time.perf_counter()
        images[name] = enlarge(coarse, setup.scale)
        seconds[name] = time.perf_counter() - started
    scores = {name: score(truth, image) for name, image in images.items()}
    images[ORIGINAL], words = truth, {}
    if setup.language:
        read = parallel_map(partial(recognise, language=setup.language), images.values())
        words = dict(zip(images, read, strict=True))
    return Trial(scores, seconds, words, cut_excerpt(truth, images) if illustrated else None)


def warm_up(setup: Setup) -> None:
    """Load every kernel, so that no method's seconds include that; and find out early if OCR works."""
    stripes = np.tile(np.repeat(np.array([30, 230], np.uint8), 4), (32, 4))
    if setup.language:
        recognise(stripes, setup.language)
    for enlarge in setup.methods(setup.store).values():
        enlarge(stripes, setup.scale)


def _enlarge(resizer: Resizer, coarse: U8x2, scale: int) -> U8x2:
    return resize_pixels(coarse, scaled_shape(coarse, scale), resizer).pixels
