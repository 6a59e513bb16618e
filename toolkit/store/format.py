"""Stores as files. docs/formats.md describes the layout."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from toolkit import hdf
from toolkit.atomic import clear_leftovers
from toolkit.compute.arrays import Array
from toolkit.errors import TkError
from toolkit.network.format import model_from, model_parts
from toolkit.network.model import Model
from toolkit.patches.pairs import Pairs
from toolkit.patches.primitives import PROJECTION_ROWS, WIDTH
from toolkit.patches.search import Index
from toolkit.store.contents import Settings, Source, Store
from toolkit.store.tiles import SIDE, Tile
from toolkit.training.pages import TrainingPage

_COLUMNS = {name: f"pairs/{name}" for name in Pairs.none().columns()} | {"quantisation_scales": "pairs/steps"}
_NO_GRAPH = 90  # the file's `widest_angle` before there is one
_REFINED = "refined/"  # before the names of that network's datasets


def save_store(store: Store, path: Path | str, *, made_from: Sequence[Path] = ()) -> None:
    """Replace the file whole. Those who have the old one open keep reading it.

    It is no more readable than the old one, nor than any file or folder in `made_from`.
    """
    settings, arrays = model_parts(store.model) if store.model else ({}, {})
    settings |= {
        "store": asdict(store.settings),
        "sources": [asdict(source) for source in store.sources],
        "indexed_pairs": store.indexed_pairs,
        "widest_angle": _NO_GRAPH if store.widest_angle is None else store.widest_angle,
    }
    arrays |= {_COLUMNS[name]: values for name, values in store.pairs.columns().items()}
    arrays |= {f"index/{name}": values for name, values in vars(store.index).items()}
    arrays["projection"] = store.projection
    if store.tiles:
        arrays |= _tile_arrays(store)
    if store.statistics:
        arrays |= _statistics_arrays(store)
    if store.refined:
        arrays |= {_REFINED + name: values for name, values in model_parts(store.refined)[1].items()}
    hdf.write(Path(path), "store", settings, arrays, made_from=made_from, attributes=store.attributes)


def load_store(path: Path | str) -> Store:
    """Map a store's file, having checked its checksums."""
    return store_from(hdf.read(Path(path), "store"), Path(path))


def store_from(contents: hdf.Contents, path: Path) -> Store:
    """Kernels check no bounds, so every shape and offset that they rely on is checked here."""
    with hdf.blaming(path):
        arrays, settings = contents.arrays, Settings(**contents.settings["store"])
        pairs = Pairs(**{name: arrays[dataset] for name, dataset in _COLUMNS.items()})
        for name, empty in Pairs.none().columns().items():
            column = getattr(pairs, name)
            hdf.require(
                column.dtype == empty.dtype and column.shape == (len(pairs), *empty.shape[1:]),
                f"{_COLUMNS[name]} is misshapen",
            )
        index = Index(
            *(arrays[f"index/{name}"] for name in ("branches", "branch_starts", "leaves", "leaf_starts"))
        )
        for centres, starts, total in (
            (index.branches, index.branch_starts, len(index.leaves)),
            (index.leaves, index.leaf_starts, len(pairs)),
        ):
            hdf.require(
                (centres.dtype, centres.shape[1:], starts.dtype) == (np.int8, (WIDTH,), np.int64)
                and starts.shape == (len(centres) + 1,)
                and (starts[0], starts[-1]) == (0, total)
                and (starts[1:] > starts[:-1]).all(),
                "the index does not fit the pairs",
            )
        projection = arrays["projection"]
        hdf.require(
            projection.dtype == np.float32
            and projection.shape in [(rows, WIDTH) for rows in PROJECTION_ROWS]
            and np.isfinite(projection).all(),
            "the projection is misshapen",
        )
        model = model_from(contents) if settings.base == "net" else None
        hdf.require(
            not model or model.architecture.scale == settings.scale, "its network is of another scale"
        )
        sources = tuple(
            Source(str(entry["name"]), str(entry["digest"])) for entry in contents.settings["sources"]
        )
        numbers = pairs.sources
        hdf.require(
            0 <= numbers.min(initial=0) <= numbers.max(initial=0) < max(1, len(sources)),
            "a source is unknown",
        )
        indexed, angle = int(contents.settings["indexed_pairs"]), float(contents.settings["widest_angle"])
        hdf.require(0 <= angle <= 90, "the graph's threshold is no angle")
        hdf.require(
            len(pairs) or (indexed, angle) == (0, _NO_GRAPH), "it has an index or a graph, but no pairs"
        )
        widest_angle = None if angle == _NO_GRAPH else angle
        store = Store(
            settings, model, projection, sources, pairs, index, indexed, widest_angle, contents.attributes
        )
        tiles, statistics = _tiles_from(arrays, store), _statistics_from(arrays, store)
        return replace(store, tiles=tiles, statistics=statistics, refined=_refined_from(contents, store))


def _statistics_arrays(store: Store) -> dict[str, Array]:
    digests = [source.digest for source in store.sources]
    numbers = [np.full(len(rows), digests.index(each), np.int32) for each, rows in store.statistics.items()]
    rows = np.vstack(list(store.statistics.values()))
    return {"statistics/sources": np.concatenate(numbers), "statistics/values": rows}


def _statistics_from(arrays: dict[str, Array], store: Store) -> dict[str, Array]:
    if "statistics/values" not in arrays:
        return {}
    numbers, rows = arrays["statistics/sources"], arrays["statistics/values"]
    width = store.model and store.model.architecture.statistics
    hdf.require(
        rows.shape == (len(numbers), width) and np.isfinite(rows).all(), "the statistics are misshapen"
    )
    return {source.digest: rows[numbers == n] for n, source in enumerate(store.sources) if n in numbers}


def _refined_from(contents: hdf.Contents, store: Store) -> Model | None:
    own = {name.removeprefix(_REFINED): x for name, x in contents.arrays.items() if name.startswith(_REFINED)}
    return model_from(replace(contents, arrays=own)) if own and store.model else None


def _tile_arrays(store: Store) -> dict[str, Array]:
    numbers = {source.digest: number for number, source in enumerate(store.sources)}
    table, planes = [], []
    for tile in store.tiles:
        page = tile.page
        shape = (length // store.settings.scale for length in page.target.shape)
        table.append((numbers[tile.digest], *shape, page.weight, page.captured is not None, tile.aside))
        planes.append(page.target)
        if page.captured is not None:
            planes += [page.captured, np.ones_like(page.target) if page.valid is None else page.valid]
    return {"tiles/table": np.array(table, np.int32), "tiles/pixels": np.concatenate(planes, axis=None)}


def _tiles_from(arrays: dict[str, Array], store: Store) -> tuple[Tile, ...]:
    if "tiles/table" not in arrays:
        return ()
    table, pixels, scale = arrays["tiles/table"], arrays["tiles/pixels"], store.settings.scale
    hdf.require(
        (table.dtype, pixels.dtype, pixels.ndim) == (np.int32, np.uint8, 1)
        and (table >= (0, 1, 1, 1, 0, 0)).all()
        and (table[:, :3] <= (len(store.sources) - 1, SIDE, SIDE)).all(),
        "the tiles are misshapen",
    )

    def plane(rows: int, columns: int) -> Array:
        nonlocal pixels
        first, pixels = pixels[: rows * columns], pixels[rows * columns :]
        return first.reshape(rows, columns)

    tiles = []
    for number, rows, columns, passes, captured, aside in table.tolist():
        page = TrainingPage(plane(rows * scale, columns * scale), weight=passes)
        if captured:
            page = replace(page, captured=plane(rows, columns), valid=plane(*page.target.shape).view(bool))
        tiles.append(Tile(store.sources[number].digest, page, bool(aside)))
    return tuple(tiles)


@contextmanager
def writing_turn(path: Path) -> Iterator[None]:
    """Hold this from loading a store until saving it, so that two writers take turns."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise TkError(f"{path}: cannot write: its folder does not exist")
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            logging.getLogger("toolkit").info("%s: waiting for another writer", path)
            lock.acquire()
    except OSError as error:
        raise TkError(f"{path}: cannot write: {error.strerror}") from error
    try:
        clear_leftovers(path)
        yield
    finally:
        lock.release()
