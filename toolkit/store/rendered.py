"""Sources that tk renders itself, for a user who has no scans."""

import functools
import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress

from toolkit.errors import TkError
from toolkit.patches.pairs import Pairs
from toolkit.simulate.render import render_scan
from toolkit.simulate.typefaces import Typeface, installed_typefaces
from toolkit.store.contents import Source, Store
from toolkit.store.grow import Harvester
from toolkit.store.harvest import harvest
from toolkit.store.teaching import CannotTeach, passes_over

_SQUARES = 6  # of 512 pixels, in a source: enough for its share of the paper's 5.4 million pairs


def rendered_sources(count: int) -> list[Source]:
    """A source is the same in every run, so a larger count adds only the further ones."""
    names = [f"rendered {number + 1}" for number in range(count)]
    return [Source(name, hashlib.sha256(name.encode()).hexdigest()) for name in names]


def rendered_harvesters(store: Store, count: int) -> list[tuple[Source, Harvester]]:
    """They leave no tiles: the general network was trained on such pages."""
    fresh = [source for source in rendered_sources(count) if source not in store.sources]
    typefaces = _typefaces() if fresh else []
    return [(source, functools.partial(_harvest, store, source, typefaces)) for source in fresh]


def _typefaces() -> list[Typeface]:
    try:
        return installed_typefaces()
    except TkError as error:
        logging.getLogger("toolkit").warning("rendering in one typeface only: %s", error)
        return [Typeface()]


def _harvest(store: Store, source: Source, typefaces: Sequence[Typeface], quota: int) -> Pairs:
    rng, passes = source.generator(), []
    for seed in rng.integers(2**62, size=_SQUARES).tolist():
        with suppress(CannotTeach):
            passes += passes_over(render_scan(seed, typefaces=typefaces), None, store.settings)
    return harvest(store, passes, quota, rng)
