"""Pairing inputs with outputs, and finding the pairs that cannot work before any work is done."""

import logging
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from toolkit.batch.jobs import Job, Outcome
from toolkit.batch.reruns import earlier_outputs
from toolkit.errors import TkError, UsageError
from toolkit.pages.finding import walk
from toolkit.pages.formats import IMAGE_SUFFIXES, PAGED, WRITTEN, suffix_for
from toolkit.pages.reading import format_of

_IGNORES_CASE = sys.platform in ("win32", "darwin")  # as their file systems usually do


def plan(source: Path, output: str, format: str | None) -> tuple[list[Job], list[Outcome]]:
    """The jobs, and the files that fail already. `output` is text, since a last slash has meaning."""
    target = Path(output)
    if _identity(source) is None:
        raise TkError(f"{source}: no such file or folder")
    a_folder = os.path.isdir(output) or output.endswith(("/", os.sep))  # noqa: PTH112
    if not (a_folder or source.is_dir()):
        return _sift([Job(source, target, _named_format(target, format))], [source])
    if not a_folder and target.suffix.lower() in WRITTEN:
        return _plan_binding(source, target, _named_format(target, format))
    if _identity(target) and not target.is_dir():
        raise UsageError(f"{target}: the output must be a folder, and this is a file")
    if _identity(source) == _identity(target):
        raise UsageError(f"{target}: the output folder must not be the input folder")

    root, sources = (source, _inputs(source, target)) if source.is_dir() else (source.parent, [source])
    jobs, failures = [], []
    for path in sources:
        try:
            chosen = format or usual_format(path)
            renamed = _renamed(path.relative_to(root), chosen)
            jobs.append(Job(path, target / renamed, chosen, folders=_folders(path, source)))
        except TkError as error:
            failures.append(Outcome(path, None, "failed", str(error)))
    jobs, clashes = _sift(jobs, sources)
    return jobs, failures + clashes


def _plan_binding(folder: Path, target: Path, format: str) -> tuple[list[Job], list[Outcome]]:
    if format not in PAGED:
        raise UsageError(f"{target}: bind a folder into a .pdf or .tif, or end the name in / for a folder")
    parts = sorted(_inputs(folder, target), key=_natural_order)
    folders = {each for path in parts for each in _folders(path, folder)}
    return _sift([Job(folder, target, format, tuple(parts), tuple(folders))], parts)


def _inputs(folder: Path, target: Path) -> list[Path]:
    files = list(walk(folder, avoid=target))
    outputs = earlier_outputs(folder, files)
    if outputs:
        count = f"{len(outputs)} file{'s' * (len(outputs) > 1)}"
        message = f"{folder}: passing over {count} that tk made from others in it, such as {min(outputs)}"
        logging.getLogger("toolkit").info("%s", message)
    inputs = [path for path in files if path not in outputs]
    if not inputs:
        raise TkError(f"{folder}: it holds no images")
    return inputs


def _folders(path: Path, root: Path) -> tuple[Path, ...]:
    """From the one that holds the file up to the root."""
    return tuple(root / parent for parent in path.relative_to(root).parents)


def _natural_order(path: Path) -> list[list[str | int]]:
    """Numbers go by value, letters whatever their case, and suffixes last: p2, P2a, p10."""
    names = (*path.parent.parts, path.stem, path.suffix)
    pieces = (re.split(r"(\d+)", name.casefold()) for name in names)
    return [[int(text) if index % 2 else text for index, text in enumerate(each)] for each in pieces]


def usual_format(source: Path) -> str:
    """The file's own format if tk writes that, and otherwise PNG."""
    format = WRITTEN.get(source.suffix.lower()) or format_of(source)
    return format if format in WRITTEN.values() else "png"


def _named_format(target: Path, format: str | None) -> str:
    named = WRITTEN.get(target.suffix.lower())
    if named and format in (None, named):
        return named
    if format and target.suffix.lower() not in IMAGE_SUFFIXES:
        return format
    if format:
        raise UsageError(f"{target}: its suffix contradicts --format")
    suffixes = ", ".join(dict.fromkeys(map(suffix_for, WRITTEN.values())))
    raise UsageError(f"{target}: end the output's name in one of {suffixes}, or in / for a folder")


def _renamed(path: Path, format: str) -> Path:
    suffix = path.suffix.lower()
    if WRITTEN.get(suffix) == format:
        return path
    # Any other ending is part of the name, as in fax.001 and fax.002.
    return path.with_name((path.stem if suffix in IMAGE_SUFFIXES else path.name) + suffix_for(format))


def _sift(jobs: list[Job], sources: list[Path]) -> tuple[list[Job], list[Outcome]]:
    """Set aside the jobs that would replace an input, by whatever link, or share an output."""
    inputs = {_identity(source) for source in sources} - {None}
    by_target = defaultdict(list)
    for job in jobs:
        real = os.path.realpath(job.target)
        by_target[real.casefold() if _IGNORES_CASE else real].append(job)
    sound, failures = [], []
    for group in by_target.values():
        for job in group:
            if _identity(job.target) in inputs:
                cause = f"its output {job.target} is an input, and tk never replaces those"
            elif len(group) > 1:
                rival = next(other.source for other in group if other is not job)
                cause = f"it and {rival} would both become {job.target}"
            else:
                sound.append(job)
                continue
            failures.append(Outcome(job.source, job.target, "failed", f"{job.source}: {cause}"))
    return sound, failures


def _identity(path: Path) -> object:
    """The same for all names of one file; None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
