"""tk on files. The package exports `enlarge_file`."""

import os
from pathlib import Path
from typing import Literal, get_args

from toolkit.batch.jobs import Options, Outcome
from toolkit.batch.one_file import run_job
from toolkit.batch.planning import plan
from toolkit.errors import TkError, UsageError
from toolkit.limits import MAX_MEGAPIXELS
from toolkit.methods import Method, Recipe
from toolkit.pages.formats import WRITTEN
from toolkit.pages.settings import Kept, WriteSettings

AnyPath = str | os.PathLike[str]


def enlarge_file(
    source: AnyPath,
    target: AnyPath,
    scale: float | None = None,
    *,
    dpi: float | None = None,
    command: Literal["sr", "nn-resize"] = "sr",
    store: AnyPath | None = None,
    model: AnyPath | None = None,
    method: Method = "consistent",
    input_dpi: float | None = None,
    assume_dpi: float | None = None,
    format: str | None = None,
    quality: int | None = None,
    lossless: bool = False,
    grey: bool = False,
    bilevel: bool = False,
    metadata: Kept = "catalogue",
    force: bool = False,
    skip_existing: bool = False,
    max_megapixels: float = MAX_MEGAPIXELS,
) -> Outcome:
    """Do for one file, or for a folder that is bound into one, what the command does.

    The keywords are the command's options; `store` is `--db`. The outcome's status is "done" or
    "skipped". A failure raises `TkError`, and leaves the target as it was.
    """
    for name, value, known in (
        ("command", command, ("sr", "nn-resize")),
        ("metadata", metadata, get_args(Kept)),
        ("format", format, (None, *(suffix[1:] for suffix in WRITTEN))),
    ):
        if value not in known:
            raise UsageError(f"{name} is one of {', '.join(filter(None, known))}, not {value}")
    file, stray = (store, model) if command == "sr" else (model, store)
    if stray:
        raise UsageError('a store goes with command="sr", and a model with command="nn-resize"')
    options = Options(
        Recipe(command, method, Path(file) if file else None),
        scale,
        dpi,
        input_dpi,
        assume_dpi,
        grey,
        WriteSettings(quality, lossless, bilevel, metadata),
        max_megapixels,
        force,
        skip_existing,
    ).checked()
    jobs, failures = plan(Path(source), os.fspath(target), WRITTEN.get(f".{format}"))
    if {job.source for job in jobs} | {failure.source for failure in failures} != {Path(source)}:
        raise UsageError(
            f"{source}: it is a folder; bind it into a .pdf or .tif, or enlarge each of its files"
        )
    outcome = failures[0] if failures else run_job(jobs[0], options)
    if outcome.error:
        raise TkError(outcome.error)
    return outcome
