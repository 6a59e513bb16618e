"""Growing a store from files: what `tk build-db` does between parsing and printing."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from toolkit.errors import TkError, UsageError
from toolkit.patches.pairs import Pairs
from toolkit.store.captures import SharpPages, captured_page, digest_of
from toolkit.store.contents import Settings, Source, Store
from toolkit.store.grow import Harvester
from toolkit.store.harvest import harvest
from toolkit.store.skipped import Skipped
from toolkit.store.teaching import CannotTeach, at_sizes, sizes_to_learn
from toolkit.store.tiles import Tiling, amount_of_print

_log = logging.getLogger("toolkit")
_SAME_TEXT_HEIGHT = 1.2  # two pages of one book measure within this ratio
_SHORTEST_ID = 8  # digits

Capture = tuple[Path, ...]  # a sharp scan `(path,)`, or a captured pair `(low, high)`


def check_settings(settings: Settings, asked: dict[str, Any], path: Path) -> None:
    """Refuse options that contradict an existing store."""
    for name, value in asked.items():
        own = asdict(settings)[name]
        near = name == "text_height" and own and 1 / _SAME_TEXT_HEIGHT < value / own < _SAME_TEXT_HEIGHT
        if value != own and not near:
            option = "--like" if name == "text_height" else "--" + name.replace("_", "-")
            had = "without it" if own is None else f"with {name.replace('_', ' ')} {own}"
            raise UsageError(f"{path}: {option} contradicts this store, which was made {had}")


def check_renewal(old: Store, offered: Iterable[Source], path: Path) -> None:
    """Refuse a renewal that would lose a source."""
    digests = {source.digest for source in offered}
    if lost := [source.name for source in old.sources if source.digest not in digests]:
        others = f" and {len(lost) - 1} more" * (len(lost) > 1)
        raise TkError(f"{path}: not renewed, since {lost[0]}{others} would be lost; give or --remove them")


def named_sources(store: Store, name: Path, path: Path) -> set[str]:
    """The digests that `name` stands for: a file by its content, and else a bare name or an id.

    A store knows no folders, so a path cannot tell a source from its namesake in another.
    """
    namesakes = {source.digest for source in store.sources if source.name == name.name}
    found: set[str] = set()
    if name.is_file():
        content = digest_of(name)
        found = {source.digest for source in store.sources if content in source.digest.split("+")}
    elif str(name) == name.name:
        found = namesakes | {
            source.digest
            for source in store.sources
            if len(name.name) >= _SHORTEST_ID and source.digest.startswith(name.name)
        }
        if len(found) > 1:
            raise TkError(f"{name}: names {len(found)} sources of {path}; give the id that tk info lists")
    if not found:
        ids = " or ".join(sorted(digest[:12] for digest in namesakes))
        raise TkError(
            f"{name}: not a source of {path}" + f"; for one of that name, give its id, {ids}" * bool(ids)
        )
    return found


@dataclass
class Intake:
    """One run's captures on their way into a store. Those that fail or cannot teach are named."""

    skipped: Skipped  # those of earlier runs, and then of this one too
    tiling: Tiling
    learnt: set[Path] = field(default_factory=set)
    reasons: list[str] = field(default_factory=list)  # for which pages were skipped in this run
    failures: int = 0

    def harvesters(self, store: Store, captures: Sequence[Capture]) -> list[tuple[Source, Harvester]]:
        """For the captures that the store has not met."""
        known = {source.digest for source in store.sources}
        harvesters: list[tuple[Source, Harvester]] = []
        for paths in captures:
            try:
                digest = "+".join(map(digest_of, paths))
            except TkError as error:
                self._fail(error)
                continue
            if digest in self.skipped:
                self._skip(paths[0], self.skipped[digest])
            elif digest not in known:
                known.add(digest)
                source = Source(" + ".join(path.name for path in paths), digest)
                harvesters.append((source, partial(self._harvest, store, paths, source)))
        return harvesters

    def _harvest(self, store: Store, paths: Capture, source: Source, quota: int) -> Pairs:
        try:
            if len(paths) == 2:
                page = captured_page(*paths, store.settings.scale)
                passes = self.tiling.sampler(source.digest, quota)([page])
                pairs = harvest(store, passes, quota, source.generator())
            else:
                pairs = self._harvest_pages(store, paths[0], source, quota)
        except TkError as error:
            self._fail(error)
            return Pairs.none()
        if len(pairs):
            self.learnt.update(paths)
        return pairs

    def _harvest_pages(self, store: Store, path: Path, source: Source, quota: int) -> Pairs:
        """The pages share the quota by their amounts of print, so blank and short ones waste none."""
        pages, rng = SharpPages(path, store.settings), source.generator()
        sizes, amounts, reasons = [], [], []
        for sharp, dpi in pages:
            try:
                sizes.append(sizes_to_learn(sharp, dpi, store.settings))
                reasons.append("")
            except CannotTeach as reason:
                sizes.append([])
                reasons.append(str(reason))
            amounts.append(amount_of_print(sharp, store.settings.scale) * sum(sizes[-1]))
        if path not in self.learnt:  # else it is being asked for more
            self._skip(path, reasons)
        if all(reasons):
            self.skipped[source.digest] = reasons
            return Pairs.none()
        parts, sample = [], self.tiling.sampler(source.digest, quota)
        for number, (sharp, dpi) in enumerate(pages):
            if sizes[number]:
                share = round(quota * amounts[number] / sum(amounts[number:]))
                parts.append(harvest(store, sample(at_sizes(sharp, dpi, sizes[number])), share, rng))
                quota -= len(parts[-1])
        pairs = Pairs.joined(parts)
        return pairs.take(rng.permutation(len(pairs))) if len(parts) > 1 else pairs

    def _skip(self, path: Path, reasons: Sequence[str]) -> None:
        for number, reason in enumerate(reasons, 1):
            if reason:
                _log.warning("%s%s: skipped: %s", path, f", page {number}" * (len(reasons) > 1), reason)
                self.reasons.append(reason)

    def _fail(self, error: TkError) -> None:
        _log.error("%s", error)
        self.failures += 1
