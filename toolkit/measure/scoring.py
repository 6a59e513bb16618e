"""Scoring files against files, and folders against folders."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from toolkit.errors import TkError, UsageError
from toolkit.measure.metrics import Scores, score
from toolkit.pages import find_images, read_pages


@dataclass(frozen=True)
class Scored:
    name: str  # of the true file, within its folder
    page: int  # from 1
    scores: Scores


def score_paths(truth: Path, result: Path) -> Iterator[Scored | TkError]:
    """Each page's scores, or the reason why its file has none.

    In folders, a result has its truth's path, or that path with another suffix.
    """
    truths, results = find_images([truth]), find_images([result])
    if truth.is_dir() != result.is_dir():
        raise UsageError("give two files or two folders")
    if not truth.is_dir():
        yield from _score_file(truth.name, truth, result)
        return
    if not truths:
        raise TkError(f"{truth}: it holds no images")
    by_stem = defaultdict(list)
    for path in results:
        by_stem[result / path.relative_to(result).with_suffix("")].append(path)
    for path in truths:
        name = path.relative_to(truth)
        alike = by_stem[result / name.with_suffix("")]
        # A file that is another truth's namesake is not this one's result.
        others = [other for other in alike if not (truth / other.relative_to(result)).exists()]
        try:
            found = [result / name] if result / name in alike else others
            if len(found) != 1:
                raise TkError(f"{path}: {result} holds {'several results' if found else 'no result'} for it")
            yield from _score_file(name.as_posix(), path, found[0])
        except TkError as error:
            yield error


def _score_file(name: str, truth: Path, result: Path) -> list[Scored]:
    scored = []
    for number, (wanted, given) in enumerate(zip_longest(read_pages(truth), read_pages(result)), 1):
        if wanted is None or given is None:
            raise TkError(f"{result}: it has {'fewer' if wanted else 'more'} pages than {truth}")
        try:
            scored.append(Scored(name, number, score(wanted.grey(), given.grey())))
        except TkError as error:
            raise TkError(f"{result}: page {number}: {error}") from error
    return scored
