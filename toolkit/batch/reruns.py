"""What tk may do with a file that it meets again.

The rule: it replaces or skips only a file that is, byte for byte, what it wrote from this same
input, which is the same content or a rescan in the same place.
"""

import functools
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from toolkit.batch.jobs import Job, Options
from toolkit.batch.record import Record, content_hash, hashed_names
from toolkit.errors import TkError
from toolkit.pages.reading import reading


def own_record(job: Job, wanted: Record) -> Record:
    """The record of the job's existing output. Raises unless the rule lets tk replace that file."""
    found = Record.of(job.target)
    with reading(job.target):
        if found is None:
            cause = "it exists, and is not a file as tk wrote it"
        elif found.sha256 is None:
            cause = (
                f"tk {found.version} wrote it, and edits to its files do not show; --skip-existing keeps it"
            )
        elif not found.seals(job.target):
            cause = "it has changed since tk wrote it"
        elif found.input_sha256 == wanted.input_sha256 or (
            wanted.input_place and found.input_place == wanted.input_place
        ):
            return found
        else:
            cause = f"tk made it from another input than {job.source}"
    raise TkError(f"{job.target}: {cause}; --force replaces it")


def is_up_to_date(found: Record, wanted: Record, options: Options) -> bool:
    return (found.input_sha256, found.options) == (wanted.input_sha256, wanted.options) and all(
        options.recipe.identity(factor) == store for factor, store in found.stores
    )


def earlier_outputs(folder: Path, files: Sequence[Path]) -> set[Path]:
    """Those of a folder's files that tk made from the others, or bound from a part of it."""
    # Opening a named pipe would wait for ever.
    records = {path: record for path in files if os.path.isfile(path) and (record := Record.of(path))}  # noqa: PTH113
    if not records:
        return set()
    folders = {folder / parent for path in files for parent in path.relative_to(folder).parents}
    places: dict[tuple[tuple[str, ...], str], Path] = {}  # by each folder above, and the way down from it
    for path in {*files, *folders}:
        names = Path(os.path.realpath(path)).parts
        places |= {(names[:depth], hashed_names(names[depth:])): path for depth in range(len(names) + 1)}

    @functools.cache
    def contents() -> set[str]:
        hashes = set()
        for path in filter(os.path.isfile, files):
            with suppress(OSError):  # its own job will report it
                hashes.add(content_hash([path]))
        return hashes

    def is_from_here(path: Path, record: Record) -> bool:
        if not record.input_place:
            return record.input_sha256 in contents()
        *up, down = str(record.input_place).split("/")
        # An output that was moved into its input's place has become the input.
        return places.get((Path(os.path.realpath(path)).parts[: -1 - len(up)], down), path) != path

    return {path for path, record in records.items() if is_from_here(path, record)}
