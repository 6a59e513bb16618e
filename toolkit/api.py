"""tk on arrays. The package exports these names."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from toolkit.compute.arrays import Array
from toolkit.image.bands import Resizer
from toolkit.image.base import scaled_shape
from toolkit.image.conversion import as_array, as_pixels, with_samples
from toolkit.image.luminance import ordinary_grey
from toolkit.image.resize import resize_pixels
from toolkit.limits import MAX_SCALE, MIN_SCALE
from toolkit.methods import Method, Recipe, network_resizer, store_resizer
from toolkit.network.model import Model
from toolkit.patches.pairs import Pairs
from toolkit.store.contents import Settings, Source, Store
from toolkit.store.grow import add_sources, new_store


def super_resolve(
    image: ArrayLike, scale: float | None = None, *, store: Store | None = None, method: Method = "consistent"
) -> Array:
    """Enlarge a page as `tk sr` does.

    `image` is (rows, columns) or (rows, columns, channels): grey or RGB, with or without alpha, of
    bool, integers or floats (0 to 1). The result is an array of the same kind. `scale` is above 1 and at
    most 8; by default it is the store's own, or 3. `store` replaces the shipped one.
    """
    if scale is None:
        scale = store.settings.scale if store else Recipe("sr").default_scale()
    if not 1 < scale <= MAX_SCALE:
        raise ValueError(f"the scale must be above 1 and at most {MAX_SCALE:g}, not {scale}")
    return _resize(
        image, scale, store_resizer(store, method) if store else Recipe("sr", method).resizer(scale)
    )


def nn_resize(image: ArrayLike, scale: float | None = None, *, model: Model | None = None) -> Array:
    """Enlarge or reduce a page as `tk nn-resize` does.

    `image` is as for `super_resolve`. `scale` is from 0.25 to 8; by default it is the model's own, or 2.
    """
    if scale is None:
        scale = model.architecture.scale if model else Recipe("nn-resize").default_scale()
    if not MIN_SCALE <= scale <= MAX_SCALE:
        raise ValueError(f"the scale must be from {MIN_SCALE:g} to {MAX_SCALE:g}, not {scale}")
    return _resize(image, scale, network_resizer(model) if model else Recipe("nn-resize").resizer(scale))


def _resize(image: ArrayLike, scale: float, resizer: Resizer) -> Array:
    given = as_array(image)
    result = resize_pixels(as_pixels(given), scaled_shape(given, scale), resizer).pixels
    return result if given.dtype == np.bool_ else with_samples(result, given.dtype)


def learn(
    pages: Iterable[ArrayLike],
    start: Store | Settings | None = None,
    *,
    max_pairs: int | None = None,
    shrink: bool = False,
    minutes: float | None = None,
) -> Store:
    """A store that has learnt these sharp pages, as `tk build-db` makes it; `build_graph` comes next.

    `start` is a store to add to, which is not changed, or the settings of a new one. Pages that it
    knows already are passed over. One with no text, too coarse or too blurred raises `TkError`.
    `max_pairs`, `shrink` and `minutes` are as the command's options.
    """
    from toolkit.refining import refine, wants_tiles
    from toolkit.store.harvest import harvest
    from toolkit.store.sampling import with_samples
    from toolkit.store.teaching import passes_over
    from toolkit.store.tiles import Tiling

    store = start if isinstance(start, Store) else new_store(start or Settings())
    tiling = Tiling(store.settings.scale, refining=wants_tiles(store, minutes))

    def make(source: Source, quota: int) -> Pairs:
        passes = tiling.sampler(source.digest, quota)(passes_over(greys[source], None, store.settings))
        return harvest(store, passes, quota, source.generator())

    greys = {Source.of_array(grey): grey for grey in (ordinary_grey(as_pixels(page)) for page in pages)}
    fresh = [(source, partial(make, source)) for source in greys if source not in store.sources]
    grown = with_samples(add_sources(store, fresh, max_pairs, shrink=shrink), tiling.tiles)
    return refine(grown, tiling.tiles, minutes).store if tiling.tiles else grown
