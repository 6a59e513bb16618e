"""`tk sr` and `tk nn-resize`, which differ only in the options that choose the method."""

import functools
import gc
import inspect
import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from toolkit.cli.common import Quiet, Threads, progress_bar
from toolkit.errors import UsageError
from toolkit.limits import MAX_MEGAPIXELS, MAX_SCALE, MIN_SCALE

if TYPE_CHECKING:
    from toolkit.batch.jobs import Outcome

_LEFTOVER_AGE = 3600  # seconds without a write, after which a temporary's run is taken to be dead

_log = logging.getLogger("toolkit")


def _number(text: str) -> Any:
    return typer.Option(metavar="N", help=text)


def _enlarge(
    source: Annotated[str, typer.Argument(metavar="IN", help="An image, a PDF, a folder, or - for stdin.")],
    output: Annotated[
        str,
        typer.Argument(
            metavar="OUT",
            help="A .tif, .png, .jpg, .webp, .jp2 or .pdf file, a folder, or - for stdout. "
            "A folder's pages are bound into a .pdf or .tif.",
        ),
    ],
    *,
    command: Literal["sr", "nn-resize"],
    scale: float | None,
    file: Path | None,
    method: Literal["consistent", "chang", "base"] = "consistent",
    dpi: Annotated[
        float | None,
        _number(
            "Bring each page to this resolution, in place of --scale. Photos and pages with no dpi "
            "go by the height of their text."
        ),
    ] = None,
    input_dpi: Annotated[float | None, _number("The resolution of pages that state none.")] = None,
    assume_dpi: Annotated[float | None, _number("The resolution of all pages, whatever they state.")] = None,
    format: Annotated[
        Literal["tif", "tiff", "png", "jpg", "jpeg", "webp", "jp2", "pdf"] | None,
        typer.Option(
            "--format",
            metavar="tif|png|jpg|webp|jp2|pdf",
            case_sensitive=False,
            help="One format for all outputs of a folder or pipe.",
        ),
    ] = None,
    quality: Annotated[
        int | None,
        _number("Compress with loss, from 1 to 100. By default a page keeps its source's quality."),
    ] = None,
    lossless: Annotated[bool, typer.Option("--lossless", help="Compress without loss.")] = False,
    grey: Annotated[
        bool, typer.Option("--grey", "--gray", help="Write black-and-white pages as grey.")
    ] = False,
    bilevel: Annotated[
        bool, typer.Option("--bilevel", help="Write all pages in black and white, for the smallest files.")
    ] = False,
    metadata: Annotated[
        Literal["catalogue", "all", "none"],
        typer.Option(
            help="catalogue keeps dates, descriptions and rights, but no location or serial number."
        ),
    ] = "catalogue",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page that shows before and after.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Redo every output, and replace whatever file is in its place.")
    ] = False,
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Leave every existing output alone, stale or not.")
    ] = False,
    max_megapixels: Annotated[float, _number("Refuse a page larger than this.")] = MAX_MEGAPIXELS,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each file.")] = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    gc.disable()  # until the imports are done
    from toolkit.atomic import clear_leftovers
    from toolkit.batch import pipes, summary
    from toolkit.batch.cluster import run_on_cluster
    from toolkit.batch.jobs import Options
    from toolkit.batch.local import run_locally
    from toolkit.batch.planning import plan
    from toolkit.methods import Recipe
    from toolkit.pages.formats import WRITTEN
    from toolkit.pages.settings import WriteSettings

    # What is imported lives to the end. Collecting among it, now and at exit, costs a small page a fifth.
    gc.freeze()
    gc.enable()
    if not (source and output):
        raise UsageError("IN and OUT must not be empty")
    if json and output == pipes.STANDARD:
        raise UsageError("--json and the image cannot both go to standard output")
    if (cluster or report) and (pipes.is_pipe(source) or output == pipes.STANDARD):
        raise UsageError(f"{'--cluster' if cluster else '--report'} needs files, not a pipe")
    started = time.perf_counter()
    recipe, write = Recipe(command, method, file), WriteSettings(quality, lossless, bilevel, metadata)
    options = Options(
        recipe, scale, dpi, input_dpi, assume_dpi, grey, write, max_megapixels, force, skip_existing
    )
    options = options.checked()
    format_name = WRITTEN[f".{format}"] if format else None
    run = functools.partial(run_on_cluster, cluster, threads) if cluster else run_locally

    with pipes.open_ends(source, output, format_name) as ends, progress_bar(command) as progress:
        jobs, failures = plan(ends.source, ends.output, format_name)
        jobs = [replace(job, piped=bool(ends.names)) for job in jobs]
        if report:
            from toolkit.batch import proof

            proof.check(report, jobs, [file] if file else [])
        clear_leftovers(*(job.target for job in jobs), idle_seconds=_LEFTOVER_AGE)
        with closing(run(jobs, options, progress)) as finished:  # if stdout fails, no more jobs start
            outcomes = [_told(ends.named(each), json) for each in chain(failures, finished)]
    failed = any(outcome.error for outcome in outcomes)
    if not failed or Path(source).is_dir():  # a single file's failure has said it all
        for line in (
            *summary.doubts(outcomes),
            summary.totals(outcomes, options, time.perf_counter() - started),
        ):
            _log.info("%s", line)
    if report:
        proof.write(report, Path(source), jobs, outcomes)
    if failed:
        raise typer.Exit(1)


def _told(outcome: "Outcome", json: bool) -> "Outcome":
    from toolkit.batch.summary import json_line

    for note in outcome.notes:
        _log.info("%s: %s", outcome.source, note)
    if outcome.error:
        _log.error("%s", outcome.error)
    if json:
        print(json_line(outcome), flush=True)
    return outcome


def _with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the arguments and options of `_enlarge` in place of the command's `**shared`."""
    *own, _ = inspect.signature(command).parameters.values()
    source, output, *rest = inspect.signature(_enlarge).parameters.values()
    parameters = [source, output, *own, *(each for each in rest if hasattr(each.annotation, "__metadata__"))]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


@_with_shared_options
def sr(
    scale: Annotated[
        float | None,
        typer.Option(
            metavar="FACTOR",
            help=f"Above 1 and up to {MAX_SCALE:g}; by default 3, or the scale of your --db.",
        ),
    ] = None,
    db: Annotated[
        Path | None, typer.Option(metavar="STORE", help="Use what tk build-db has learnt from your pages.")
    ] = None,
    method: Annotated[
        Literal["consistent", "chang", "base"],
        typer.Option(
            help="For comparing methods: base stops before the store, and chang uses it without its graph."
        ),
    ] = "consistent",
    **shared: Any,
) -> None:
    """Enlarge pages as accurately as tk can.

    \b
    Examples:
      tk sr scan.tif sharp.tif --scale 3
      tk sr fax.pdf sharp.pdf --dpi 300
      tk sr archive/ enlarged/ --dpi 300 --report report.html
      tk sr pages/ book.pdf --dpi 300 --db mine.h5
      tk sr scan.tif - | tesseract - text
    """
    _enlarge(command="sr", scale=scale, file=db, method=method, **shared)


@_with_shared_options
def nn_resize(
    scale: Annotated[
        float | None,
        typer.Option(
            metavar="FACTOR",
            help=f"From {MIN_SCALE:g} to {MAX_SCALE:g}; by default 2, or the scale of your --model.",
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use a network that tk train-nn has trained.")
    ] = None,
    **shared: Any,
) -> None:
    """Enlarge or reduce pages quickly.

    \b
    Examples:
      tk nn-resize scan300.tif scan600.tif
      tk nn-resize a4.png a3.png --scale 1.41
      tk nn-resize masters/ copies/ --scale 0.5 --format jpg
    """
    _enlarge(command="nn-resize", scale=scale, file=model, **shared)
