"""Refining a store's network on its tiles, and measuring the store on those that were held aside."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from toolkit.banding import store_enlarger
from toolkit.compute.threads import parallel_map
from toolkit.errors import UsageError
from toolkit.network.model import Model
from toolkit.store.contents import Store
from toolkit.store.harvest import simulated
from toolkit.store.tiles import SIDE, Tile
from toolkit.training.pages import TrainingPage
from toolkit.training.train import Progress, Schedule, train

_RATE, _WARM_UP = 1e-3, 15  # the whole run is only some 200 steps
_SECONDS, _SECONDS_TO_GROW = 45, 30  # by default; the pairs and the measuring take the rest of a minute
_STEPS_A_TILE = 25  # by default; after so many, a small capture has little left to teach
_NEW_SHARE = 0.5  # of the draws at least, on growth; the old tiles get the rest, so that nothing is forgotten
_SIMULATED_SHARE = 0.25  # of a captured pair's draws, so that other devices are not forgotten
_TRIALS, _TRIALS_A_TILE = 16, 4  # at most, to measure a store; each is by another device


@dataclass(frozen=True)
class Refined:
    store: Store
    gain: float | None = None  # the share of the general network's error that goes; None if not measured


def wants_tiles(store: Store, minutes: float | None) -> bool:
    if minutes is not None and not 0 <= minutes < math.inf:
        raise UsageError("the minutes must be a number, 0 or more")
    return store.model is not None and minutes != 0


def refine(
    store: Store,
    new: Sequence[Tile],
    minutes: float | None = None,
    report: Callable[[float, float], None] = lambda done, total: None,
) -> Refined:
    """Add the `new` tiles of the store's sources, and teach its network those that it has not seen.

    The refined network is kept only if the store then does better on the tiles that were held aside. So
    with too little print to hold any aside, there is none.
    """
    new = store.own(new)
    seen, unseen = (store.tiles, new) if store.refined else ((), [*store.tiles, *new])
    old_pages, new_pages = _training_pages(seen), _training_pages(unseen)
    start = store.refined or store.model
    if not (wants_tiles(store, minutes) and start and new_pages):
        return Refined(store)
    store = replace(store, tiles=(*store.tiles, *new))
    if not any(tile.aside for tile in store.tiles):
        return Refined(store)
    if minutes:
        schedule = Schedule(seconds=60 * minutes)
    else:
        area = sum(tile.page.target.size for tile in unseen if not tile.aside)
        steps = math.ceil(_STEPS_A_TILE * area / (SIDE * store.settings.scale) ** 2)
        schedule = Schedule(steps, _SECONDS_TO_GROW if seen else _SECONDS)
    schedule = replace(
        schedule, seed=len(store.tiles), rate=_RATE, warm_up=_WARM_UP, blur=store.settings.blur
    )
    model = _trained(start, _favouring(new_pages, old_pages), schedule, report)
    finite = all(np.isfinite(values).all() for values in model.parameters.values())
    unrefined = replace(store, refined=None)
    rivals = [unrefined, replace(store, refined=model)] if finite else [unrefined]
    return max((Refined(rival, gain_of(rival)) for rival in rivals), key=lambda each: each.gain or 0)


def _trained(
    start: Model, pages: Sequence[TrainingPage], schedule: Schedule, report: Callable[[float, float], None]
) -> Model:
    progress = Progress(start)
    for _ in train(progress, pages, schedule):
        report(min(progress.share_done(schedule), 1), 1)
    return progress.model


def _training_pages(tiles: Sequence[Tile]) -> list[TrainingPage]:
    """A source's usual size weighs 1, however many passes it had."""
    heaviest: dict[str, float] = {}
    for tile in tiles:
        heaviest[tile.digest] = max(heaviest.get(tile.digest, 0), tile.page.weight)
    pages = []
    for tile in tiles:
        if not tile.aside:
            page = replace(tile.page, weight=tile.page.weight / heaviest[tile.digest])
            pages.append(page)
            if page.captured is not None:
                pages.append(replace(page, captured=None, weight=_SIMULATED_SHARE / (1 - _SIMULATED_SHARE)))
    return pages


def _favouring(new: list[TrainingPage], old: list[TrainingPage]) -> list[TrainingPage]:
    new_draws, old_draws = (sum(page.target.size * page.weight for page in pages) for pages in (new, old))
    factor = max(1, old_draws / new_draws * _NEW_SHARE / (1 - _NEW_SHARE))
    return [replace(page, weight=page.weight * factor) for page in new] + old


def gain_of(store: Store) -> float:
    """The share of the general network's RMSE that the store takes away, on the tiles held aside."""
    aside = [tile.page for tile in store.tiles if tile.aside]
    enlarge = store_enlarger(store, consistent=False)  # the new pairs are not in the graph yet

    trials = min(_TRIALS, _TRIALS_A_TILE * len(aside))

    def errors(trial: int) -> list[float]:
        page = aside[trial * len(aside) // trials]
        coarse = page.captured
        if coarse is None:
            coarse = simulated(page.target, store.settings, np.random.default_rng(trial))
        general = store.base.open(coarse)(0, len(page.target))
        own = np.concatenate([band.levels for band in enlarge(coarse)])
        counted = True if page.valid is None else page.valid
        squares = ((levels.clip(0, 255) - page.target) ** 2 for levels in (general, own))
        return [page.target.size * math.sqrt(square.mean(where=counted)) for square in squares]

    before, after = np.sum(parallel_map(errors, range(trials)), 0)
    return float(1 - after / max(before, 1e-9))
