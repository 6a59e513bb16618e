"""Growing a store from files: what `tk build-db` does between parsing and printing."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from toolkit.errors import TkError, UsageError
from toolkit.image.text_height import text_height
from toolkit.pages import read_pages
from toolkit.pages.page import Dpi
from toolkit.pages.reading import open_pages, reading
from toolkit.store.contents import Pairs, Settings, Source, Store
from toolkit.store.grow import add_sources
from toolkit.store.harvest import harvest
from toolkit.store.teaching import CannotTeach, passes_over
from toolkit.training.examples import TrainingPage

_log = logging.getLogger("toolkit")
_SAME_TEXT_HEIGHT = 1.2  # two pages of one book measure within this ratio


def digest_of(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sheet_dpis(path: Path) -> list[Dpi | None]:
    """Each page's real resolution, without decoding any."""
    with open_pages(path) as headers:
        return [header.sheet_dpi for header in headers]


def text_height_of(path: Path) -> float:
    for page in read_pages(path):
        if height := text_height(page.grey()):
            return round(height, 2)
    raise TkError(f"{path}: no text was found in it, so it cannot show a size")


def check_settings(settings: Settings, asked: dict[str, Any], path: Path) -> None:
    """Refuse options that contradict an existing store."""
    for name, value in asked.items():
        own = asdict(settings)[name]
        near = name == "text_height" and own and 1 / _SAME_TEXT_HEIGHT < value / own < _SAME_TEXT_HEIGHT
        if value != own and not near:
            option = "--like" if name == "text_height" else "--" + name.replace("_", "-")
            had = "without it" if own is None else f"with {name.replace('_', ' ')} {own}"
            raise UsageError(f"{path}: {option} contradicts this store, which was made {had}")


def named_sources(store: Store, names: Sequence[Path], path: Path) -> set[str]:
    """The digests of sources given as files, by name, or by the start of a digest."""
    digests = set()
    for name in names:
        content = digest_of(name) if name.is_file() else None
        found = {source.digest for source in store.sources if content in source.digest.split("+")} or {
            source.digest
            for source in store.sources
            if source.name == name.name or (len(str(name)) >= 8 and source.digest.startswith(str(name)))
        }
        if not found:
            raise TkError(f"{name}: not a source of {path}")
        if len(found) > 1 and not all(content in digest.split("+") for digest in found):
            raise TkError(f"{name}: names {len(found)} sources of {path}; give the id that tk info lists")
        digests |= found
    return digests


def captured_page(low: Path, high: Path, scale: int) -> TrainingPage:
    from toolkit.alignment.align import align_pair

    def only_page(path: Path) -> np.ndarray:
        if len(sheet_dpis(path)) > 1:
            raise TkError(f"{path}: --pair takes files of one page")
        return next(read_pages(path)).grey()

    pages = only_page(low), only_page(high)
    try:
        return align_pair(*pages, scale)
    except TkError as error:
        raise TkError(f"{low} and {high}: {error}") from error


def add_files(
    store: Store,
    captures: Sequence[tuple[Path, ...]],
    max_pairs: int | None,
    report: Callable[[float, float], None],
) -> tuple[Store, int]:
    """Add those that are new of the sharp scans `(path,)` and captured pairs `(low, high)`.

    Returns the store, and the number of captures that failed, which are named and skipped.
    """
    failed: list[tuple[Path, ...]] = []

    def fail(paths: tuple[Path, ...], error: TkError) -> Pairs:
        _log.error("%s", error)
        failed.append(paths)
        return Pairs.none()

    def make(paths: tuple[Path, ...], source: Source, quota: int) -> Pairs:
        try:
            return _pairs_of_file(store, paths, quota, source.generator())
        except TkError as error:
            return fail(paths, error)

    known, harvesters = {source.digest for source in store.sources}, []
    for paths in captures:
        try:
            digest = "+".join(map(digest_of, paths))
        except TkError as error:
            fail(paths, error)
            continue
        if digest not in known:
            known.add(digest)
            source = Source(" + ".join(path.name for path in paths), digest)
            harvesters.append((source, partial(make, paths, source)))
    return add_sources(store, harvesters, max_pairs, report), len(failed)


def _pairs_of_file(store: Store, paths: tuple[Path, ...], quota: int, rng: np.random.Generator) -> Pairs:
    if len(paths) == 2:
        return harvest(store, [captured_page(*paths, store.settings.scale)], quota, rng)
    dpis = sheet_dpis(paths[0])
    parts = [Pairs.none()]
    for number, (page, dpi) in enumerate(zip(read_pages(paths[0]), dpis, strict=True)):
        try:
            passes = passes_over(page.grey(), dpi, store.settings)
        except CannotTeach as reason:
            _log.warning("%s%s: skipped: %s", paths[0], f", page {number + 1}" * (len(dpis) > 1), reason)
            continue
        parts.append(harvest(store, passes, (quota - sum(map(len, parts))) // (len(dpis) - number), rng))
    pairs = Pairs.joined(parts)
    return pairs.take(rng.permutation(len(pairs))) if len(parts) > 2 else pairs
