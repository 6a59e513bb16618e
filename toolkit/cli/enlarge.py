"""`tk sr` and `tk nn-resize`."""

import gc
import logging
import time
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolkit.cli.common import Quiet, Threads, progress_bar
from toolkit.errors import UsageError

if TYPE_CHECKING:
    from toolkit.batch.jobs import Options

_LEFTOVER_AGE = 3600  # seconds without a write, after which a temporary's run is taken to be dead
_DPI_RANGE = (10, 100_000)


class Method(StrEnum):
    consistent = "consistent"
    chang = "chang"
    base = "base"


class Format(StrEnum):
    tif = "tif"
    tiff = "tiff"
    png = "png"
    jpg = "jpg"
    jpeg = "jpeg"
    pdf = "pdf"


Input = Annotated[str, typer.Argument(metavar="IN", help="An image, a PDF, a folder, or - for stdin.")]
Output = Annotated[
    str, typer.Argument(metavar="OUT", help="A .tif, .png, .jpg or .pdf file, a folder, or - for stdout.")
]
Dpi = Annotated[
    float | None,
    typer.Option(
        metavar="N",
        help="Bring each page to this resolution, in place of --scale. Photos and pages with no dpi "
        "go by the height of their text.",
    ),
]
InputDpi = Annotated[float | None, typer.Option(metavar="N", help="The resolution of pages that state none.")]
OutputFormat = Annotated[
    Format | None,
    typer.Option(
        "--format",
        metavar="tif|png|jpg|pdf",
        case_sensitive=False,
        help="One format for all outputs of a folder or pipe.",
    ),
]
Grey = Annotated[bool, typer.Option("--grey", "--gray", help="Write bilevel pages as grey.")]
Force = Annotated[
    bool, typer.Option("--force", help="Redo every output, and replace files that tk did not write.")
]
SkipExisting = Annotated[
    bool, typer.Option("--skip-existing", help="Leave every existing output alone, stale or not.")
]
MaxMegapixels = Annotated[float, typer.Option(metavar="N", help="Refuse a page larger than this.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Json = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each file.")]


def sr(
    source: Input,
    output: Output,
    scale: Annotated[
        float | None,
        typer.Option(metavar="FACTOR", help="Above 1 and up to 8; by default the store's own scale, or 3."),
    ] = None,
    dpi: Dpi = None,
    db: Annotated[
        Path | None, typer.Option(metavar="STORE", help="A store in place of the shipped one.")
    ] = None,
    method: Annotated[
        Method,
        typer.Option(help="chang is plain neighbour embedding; base stops before the store."),
    ] = Method.consistent,
    input_dpi: InputDpi = None,
    format: OutputFormat = None,
    grey: Grey = False,
    force: Force = False,
    skip_existing: SkipExisting = False,
    max_megapixels: MaxMegapixels = 2000,
    cluster: Cluster = None,
    json: Json = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Enlarge pages as accurately as tk can.

    \b
    Examples:
      tk sr scan.tif sharp.tif --scale 3
      tk sr fax.pdf sharp.pdf --dpi 300
      tk sr archive/ enlarged/ --dpi 300 --db mine.h5
      tk sr scan.tif - | tesseract - text
    """
    if scale is not None and not 1 < scale <= 8:
        raise UsageError("--scale must be above 1 and at most 8; tk nn-resize also reduces")
    gc.disable()  # until the imports are done
    from toolkit.batch.jobs import Options
    from toolkit.methods import Recipe

    recipe = Recipe("sr", method.value, db)
    options = Options(recipe, scale, dpi, input_dpi, grey, max_megapixels, force, skip_existing)
    _enlarge(source, output, format, options, cluster, threads, json)


def nn_resize(
    source: Input,
    output: Output,
    scale: Annotated[
        float | None,
        typer.Option(metavar="FACTOR", help="From 0.25 to 8; by default the model's own scale, or 2."),
    ] = None,
    dpi: Dpi = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model in place of the shipped one.")
    ] = None,
    input_dpi: InputDpi = None,
    format: OutputFormat = None,
    grey: Grey = False,
    force: Force = False,
    skip_existing: SkipExisting = False,
    max_megapixels: MaxMegapixels = 2000,
    cluster: Cluster = None,
    json: Json = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Enlarge or reduce pages quickly, with the network alone.

    \b
    Examples:
      tk nn-resize scan300.tif scan600.tif
      tk nn-resize a4.png a3.png --scale 1.41
      tk nn-resize masters/ copies/ --scale 0.5 --format jpg
    """
    if scale is not None and not 0.25 <= scale <= 8:
        raise UsageError("--scale must be from 0.25 to 8")
    gc.disable()  # until the imports are done
    from toolkit.batch.jobs import Options
    from toolkit.methods import Recipe

    recipe = Recipe("nn-resize", file=model)
    options = Options(recipe, scale, dpi, input_dpi, grey, max_megapixels, force, skip_existing)
    _enlarge(source, output, format, options, cluster, threads, json)


def _checked(options: "Options") -> "Options":
    """The options with the scale settled. A bad store or model is refused here, before any work."""
    if options.scale is not None and options.dpi is not None:
        raise UsageError("give --scale or --dpi, not both")
    if options.force and options.skip_existing:
        raise UsageError("give --force or --skip-existing, not both")
    for name, value in (("--dpi", options.dpi), ("--input-dpi", options.input_dpi)):
        if value is not None and not _DPI_RANGE[0] <= value <= _DPI_RANGE[1]:
            raise UsageError(f"{name} must be from {_DPI_RANGE[0]} to {_DPI_RANGE[1]}")
    if not options.max_megapixels > 0:
        raise UsageError("--max-megapixels must be above 0")
    options = replace(options, recipe=options.recipe.pinned())
    own_scale = float(options.recipe.default_scale())
    return options if options.scale or options.dpi else replace(options, scale=own_scale)


def _enlarge(
    source: str,
    output: str,
    format: Format | None,
    options: "Options",
    cluster: str | None,
    threads: int | None,
    json: bool,
) -> None:
    from toolkit.atomic import clear_leftovers
    from toolkit.batch import pipes, report
    from toolkit.batch.cluster import run_on_cluster
    from toolkit.batch.local import run_locally
    from toolkit.batch.planning import plan
    from toolkit.pages.formats import WRITTEN

    # What is imported lives to the end. Collecting among it, now and at exit, costs a small page a fifth.
    gc.freeze()
    gc.enable()
    if not (source and output):
        raise UsageError("IN and OUT must not be empty")
    if json and output == pipes.STANDARD:
        raise UsageError("--json and the image cannot both go to standard output")
    if cluster and pipes.STANDARD in (source, output):
        raise UsageError("--cluster needs files that the workers can reach, not a pipe")
    started, log, options = time.perf_counter(), logging.getLogger("toolkit"), _checked(options)
    format_name = WRITTEN[f".{format}"] if format else None
    run = partial(run_on_cluster, cluster, threads) if cluster else run_locally

    outcomes = []
    with (
        pipes.open_ends(source, output, format_name) as ends,
        progress_bar(options.recipe.command) as progress,
    ):
        jobs, failures = plan(ends.source, ends.output, format_name)
        clear_leftovers(*(job.target for job in jobs), idle_seconds=_LEFTOVER_AGE)
        for outcome in map(ends.named, chain(failures, run(jobs, options, progress))):
            outcomes.append(outcome)
            for note in outcome.notes:
                log.info("%s: %s", outcome.source, note)
            if outcome.error:
                log.error("%s", outcome.error)
            if json:
                print(report.json_line(outcome), flush=True)
    failed = any(outcome.error for outcome in outcomes)
    if not failed or Path(source).is_dir():  # a single file's failure has said it all
        log.info("%s", report.summary(outcomes, time.perf_counter() - started))
    if failed:
        raise typer.Exit(1)
