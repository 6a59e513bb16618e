"""Every method on the user's own sharp pages: what `tk compare` does between parsing and printing."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from toolkit.compute.arrays import U8x2
from toolkit.errors import TkError
from toolkit.measure.curves import FEWEST_PAIRS, Curve, curves_of, find_matches
from toolkit.measure.ocr import Words, transcription
from toolkit.measure.trial import ORIGINAL, Setup, Trial, run_trial, warm_up
from toolkit.pages.page import Dpi
from toolkit.patches.pairs import Pairs
from toolkit.store.captures import SharpPages, digest_of
from toolkit.store.contents import ARRAY, Settings, Source
from toolkit.store.grow import remove_sources
from toolkit.store.harvest import harvest
from toolkit.store.teaching import CannotTeach, passes_over
from toolkit.training.pages import TrainingPage

_log = logging.getLogger("toolkit")
_TEST_PAIRS = 10_000  # for the curves, as in the paper
_ILLUSTRATED = 6  # pages; more would make a report long and heavy


@dataclass(frozen=True)
class Judged:
    """One file."""

    path: Path
    left_out: bool  # whether it is a source of the store, whose pairs were then not used
    transcription: Words | None
    pages: list[Trial] = field(default_factory=list)

    def reading(self, method: str) -> tuple[Words, Words]:
        """The file's true words, and those that were read in this method's results."""
        original, read = (
            sum((page.words[key] for page in self.pages), Counter[str]()) for key in (ORIGINAL, method)
        )
        return original if self.transcription is None else self.transcription, read


@dataclass(frozen=True)
class Comparison:
    setup: Setup
    files: list[Judged]  # those that could be judged
    curves: list[Curve]  # empty if they were not wanted, or there are too few pairs

    @property
    def trials(self) -> list[Trial]:
        return [trial for file in self.files for trial in file.pages]


def compare(
    scans: Sequence[Path], setup: Setup, *, for_report: bool, progress: Callable[[float, float], None]
) -> Comparison:
    """A file that cannot be judged is named and skipped. `for_report` adds excerpts and curves."""
    warm_up(setup)
    files: list[Judged] = []
    matches, waiting = [], [Pairs.none()]
    for done, path in enumerate(scans):
        progress(done, len(scans))
        room = _ILLUSTRATED * for_report - sum(len(file.pages) for file in files)
        try:
            file, stored, tests = _judge(path, setup, room, math.ceil(_TEST_PAIRS / len(scans)) * for_report)
        except TkError as error:
            _log.error("%s", error)
            continue
        files.append(file)
        if not file.left_out:
            waiting.append(tests)  # to be searched together, since each search indexes the store anew
        elif len(tests) and len(stored) >= FEWEST_PAIRS:
            matches.append(find_matches(stored, tests))
    if len(tests := Pairs.joined(waiting)) and len(setup.store.pairs) >= FEWEST_PAIRS:
        matches.append(find_matches(setup.store.pairs, tests))
    return Comparison(setup, files, curves_of(matches))


def _judge(path: Path, setup: Setup, illustrated: int, test_pairs: int) -> tuple[Judged, Pairs, Pairs]:
    """The file's trials, the store's pairs that served them, and so many test pairs from its pages."""
    pages, digests = SharpPages(path, setup.store.settings), {digest_of(path)}
    if setup.store_name and any(source.name == ARRAY for source in setup.store.sources):
        digests |= {Source.of_array(sharp).digest for sharp, _ in pages}  # `toolkit.learn` sees no file
    own = {source.digest for source in setup.store.sources if digests & {*source.digest.split("+")}}
    store = remove_sources(setup.store, own)
    file, tests = Judged(path, bool(own), transcription(path) if setup.language else None), [Pairs.none()]
    for page, dpi in pages:
        sharp = _at_learnt_size(page, dpi, store.settings, path)
        try:
            file.pages.append(run_trial(setup, store, sharp, len(file.pages) < illustrated))
            if test_pairs:
                degraded = TrainingPage(*setup.degraded(sharp, store.settings.scale))
                tests.append(
                    harvest(store, [degraded], math.ceil(test_pairs / len(pages)), np.random.default_rng(0))
                )
        except TkError as error:
            raise TkError(f"{path}: {error}") from error
    return file, store.pairs, Pairs.joined(tests)


def _at_learnt_size(sharp: U8x2, dpi: Dpi | None, settings: Settings, path: Path) -> U8x2:
    """A store made for one size of text is judged on that size."""
    if settings.text_height or settings.for_dpi:
        try:
            return passes_over(sharp, dpi, settings)[0].target
        except CannotTeach as reason:
            _log.warning("%s: judged at its own size, not the store's: %s", path, reason)
    return sharp
