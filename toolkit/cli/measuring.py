"""`tk score` and `tk compare`."""

import logging
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from toolkit.cli.common import Quiet, Threads, checked_blur, printable, progress_bar
from toolkit.errors import TkError, UsageError
from toolkit.limits import ENLARGEMENTS

Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]

_log = logging.getLogger("toolkit")


def score(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A sharp original, or a folder of them.")],
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="Its enlargement, or a folder of them.")],
    json: Json = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Measure results against the truth: RMSE, RMSEB, PSNR and SSIM.

    \b
    Examples:
      tk score original.tif enlarged.tif
      tk score originals/ enlarged/ --json
    """
    from toolkit.measure.metrics import Scores
    from toolkit.measure.scoring import score_paths
    from toolkit.measure.tables import SCORE_HEADINGS, as_text, score_cells

    pages, failed = [], False
    for outcome in score_paths(truth, result):
        if isinstance(outcome, TkError):
            _log.error("%s", outcome)
            failed = True
        else:
            pages.append(outcome)
    if pages:
        mean = Scores.mean([page.scores for page in pages])
        if json:
            listed = [{"name": page.name, "page": page.page, **page.scores.for_json()} for page in pages]
            print(dumps({"pages": listed, "mean": mean.for_json()}))
        else:
            rows = [[printable(page.name), str(page.page), *score_cells(page.scores)] for page in pages]
            print(as_text([["file", "page", *SCORE_HEADINGS], *rows, ["mean", "", *score_cells(mean)]]))
    if failed:
        raise typer.Exit(1)


def compare(
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN...", help="Sharp pages, or folders of them.")],
    db: Annotated[
        Path | None, typer.Option(metavar="STORE", help="A store to judge, beside the shipped one.")
    ] = None,
    scale: Annotated[
        int | None,
        typer.Option(
            min=min(ENLARGEMENTS),
            max=max(ENLARGEMENTS),
            metavar="N",
            help="By default the store's own, or 3.",
        ),
    ] = None,
    blur: Annotated[
        float | None,
        typer.Option(
            metavar="SIGMA",
            callback=checked_blur,
            help="Degrade by this Gaussian alone, in sharp pixels. By default the store's own blur, if it "
            "has one; otherwise a scanner's slight blur and noise.",
        ),
    ] = None,
    ocr: Annotated[bool, typer.Option("--ocr", help="Add Tesseract's word error.")] = False,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Tesseract's language for --ocr; eng by default.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an illustrated report.")
    ] = None,
    json: Json = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """See which method is best on your pages, and whether your store helps.

    Each sharp page is degraded, enlarged again by every method, and scored against itself.

    \b
    Examples:
      tk compare sharp/
      tk compare sharp/ --db book.h5 --html report.html
      tk compare page.tif --blur 1.4 --ocr --json
    """
    if language and not ocr:
        raise UsageError("--language needs --ocr")
    from toolkit.measure import comparison, report, summary
    from toolkit.measure.tables import as_text
    from toolkit.measure.trial import Setup
    from toolkit.pages import find_images

    paths = list(dict.fromkeys(find_images(scans)))
    if not paths:
        raise TkError(f"{', '.join(map(str, scans))}: no images were found")
    if html:
        report.check_report(html, [*paths, db] if db else paths)
    setup = Setup.open(db, scale, blur, (language or "eng") if ocr else None)
    with progress_bar("compare") as progress:
        found = comparison.compare(paths, setup, for_report=bool(html), progress=progress)
    if found.files:
        if json:
            print(dumps(summary.for_json(found)))
        else:
            print(as_text(summary.table(found)), "", *map(printable, summary.remarks(found)), sep="\n")
        if html:
            report.write_report(found, html, scans)
    if len(found.files) < len(paths):
        raise typer.Exit(1)
