"""Adding sources to a store and taking them out. Each function returns a new store."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from toolkit import shipped
from toolkit.compute.arrays import Array
from toolkit.errors import UsageError
from toolkit.network.format import load_model
from toolkit.network.model import Model
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import WIDTH, make_projection
from toolkit.patches.search import SCANNED_ROWS, Index, build_index, fill_index, group_by, nearest_rows
from toolkit.store.contents import Settings, Source, Store

# Makes up to so many of a source's pairs, in random order; fewer means that it has no more.
Harvester = Callable[[int], Pairs]

_PROJECTIONS = {"bilinear": (0, 6.0), "net": (15, 32.0)}  # see `make_projection`
# Unless told otherwise, a source gets its share of the paper's number of pairs, within these bounds.
_USUAL_PAIRS, _PAIRS_A_SOURCE = 5_400_000, (100_000, 700_000)
_REINDEX_AT = 1.3  # the change in size at which the centres are placed anew
_GRAPH_NEIGHBOURS = 15  # among which a new pair looks for one that is in the graph
_NO_INDEX = Index(*(np.empty((0, WIDTH), np.int8), np.zeros(1, np.int64)) * 2)


class NoRoom(UsageError):
    """The store is as large as it may be, and may not shrink."""


def new_store(settings: Settings, model: Model | None = None) -> Store:
    """An empty store. Its network is `model`, or else the accurate one that tk ships."""
    if settings.base == "net":
        model = model or load_model(shipped.starter_store(settings.scale))
    projection = make_projection(*_PROJECTIONS[settings.base])
    return Store(settings, model, projection, (), Pairs.none(), _NO_INDEX)


def even_shares(supplies: Array, total: int) -> Array:
    """`total` split as evenly as the supplies allow; all of them, if they come to less."""
    shares, order = np.zeros_like(supplies), np.argsort(supplies, kind="stable")
    for place, n in enumerate(order):
        shares[n] = min(supplies[n], total // (len(order) - place))
        total -= shares[n]
    return shares


def add_sources(
    store: Store,
    harvesters: Sequence[tuple[Source, Harvester]],
    max_pairs: int | None = None,
    report: Callable[[float, float], None] = lambda done, total: None,
    *,
    shrink: bool = False,
) -> Store:
    """Returns `store` if nothing changes.

    New sources share evenly what `max_pairs` leaves. With `shrink`, the old ones give up pairs too.
    """
    if max_pairs is not None and max_pairs < 1:
        raise UsageError("a store's size must be at least one pair")
    held = store.pairs_by_source()
    usual = int(np.clip(_USUAL_PAIRS // max(len(held) + len(harvesters), 1), *_PAIRS_A_SOURCE))
    yielding = held if shrink else held[:0]
    room = max_pairs and max_pairs - int(held.sum() - yielding.sum())
    if harvesters and room is not None and room < len(harvesters):
        raise NoRoom(
            f"the store has {len(store.pairs):,} pairs, so a limit of {max_pairs:,} leaves no room; "
            "raise the limit, or ask with --shrink to drop old pairs for good"
        )
    shares, harvests = _gather([harvester for _, harvester in harvesters], yielding, room, usual, report)
    kept, shares = (shares[: len(held)], shares[len(held) :]) if shrink else (held, shares)
    if not shares.any() and (kept == held).all():
        return store
    sources, parts = list(store.sources), [Pairs.none()]
    for (source, _), share in zip(harvesters, shares, strict=True):
        part = harvests.pop(0)
        if share:
            parts.append(replace(part.take(np.arange(share)), sources=np.full(share, len(sources), np.int32)))
            sources.append(source)
    added = Pairs.joined(parts)
    del parts
    return _arranged(replace(store, sources=tuple(sources)), _thinned(store, kept), added)


def _gather(
    harvesters: Sequence[Harvester],
    held: Array,
    room: int | None,
    usual: int,
    report: Callable[[float, float], None],
) -> tuple[Array, list[Pairs]]:
    """The held and then the new sources' shares of the room, and of each new one its share or more."""
    supplies = np.concatenate([held, np.full(len(harvesters), room or usual)])
    harvests = [Pairs.none()] * len(harvesters)
    while True:  # a source that falls short leaves more to the others, so they may be asked again
        shares = even_shares(supplies, room or int(supplies.sum()))
        wanting = [(n, share) for n, share in enumerate(shares[len(held) :]) if len(harvests[n]) < share]
        if not wanting:
            return shares, harvests
        for done, (n, share) in enumerate(wanting, 1):
            asked = int(share * 1.1 if room else share)  # a little over, to spare most second rounds
            harvests[n] = harvesters[n](asked)
            if len(harvests[n]) < asked:
                supplies[len(held) + n] = len(harvests[n])
            report(done, len(wanting))


def remove_sources(store: Store, digests: Collection[str]) -> Store:
    """A refined network cannot unlearn, so one that has learnt any of them goes too."""
    staying = np.array([source.digest not in digests for source in store.sources], bool)
    if staying.all():
        return store
    smaller = _arranged(store, np.flatnonzero(staying[store.pairs.sources]), Pairs.none())
    renumbered = (np.cumsum(staying) - 1).astype(np.int32)[smaller.pairs.sources]
    sources = tuple(source for source in store.sources if source.digest not in digests)
    return replace(
        smaller,
        sources=sources,
        pairs=replace(smaller.pairs, sources=renumbered),
        tiles=tuple(tile for tile in store.tiles if tile.digest not in digests),
        statistics={digest: rows for digest, rows in store.statistics.items() if digest not in digests},
        refined=None if store.taught[~staying].any() else store.refined,
    )


def _thinned(store: Store, shares: Array) -> Array:
    """The rows that stay when each source keeps its share, spread over the index."""
    order, starts = group_by(store.pairs.sources, len(shares))
    kept = np.zeros(len(order), bool)
    for first, last, share in zip(starts, starts[1:], shares, strict=False):
        kept[order[first + np.arange(share) * (last - first) // max(share, 1)]] = True
    return np.flatnonzero(kept)


def _arranged(store: Store, kept: Array, added: Pairs) -> Store:
    """The store with only these of its rows, and the added ones, in the order of a balanced index."""
    count = len(kept) + len(added)
    if not count:
        return replace(store, pairs=Pairs.none(), index=_NO_INDEX, indexed_pairs=0, widest_angle=None)
    if len(added) and store.widest_angle is not None:
        nearest = nearest_rows(store.index, store.pairs.keys, added.keys, _GRAPH_NEIGHBOURS)
        joined = nearest[np.arange(len(nearest)), store.pairs.waiting[nearest].argmin(1)]
        added = replace(added, cells=store.pairs.cells.take(joined, 0))
    pairs = store.pairs if len(kept) == len(store.pairs) else store.pairs.take(kept)
    pairs = Pairs.joined([pairs, added]) if len(kept) else added
    if store.indexed_pairs / _REINDEX_AT < count < store.indexed_pairs * _REINDEX_AT:
        old = np.repeat(np.arange(len(store.index.leaves), dtype=np.int32), np.diff(store.index.leaf_starts))
        leaves = np.concatenate([old[kept], store.index.leaf_of(added.keys)])
        index, order = fill_index(store.index, pairs.keys, leaves)
        if np.diff(index.leaf_starts).max() <= SCANNED_ROWS:
            return replace(store, pairs=pairs.take(order), index=index)
    index, order = build_index(pairs.keys)
    return replace(store, pairs=pairs.take(order), index=index, indexed_pairs=count)
