"""`tk score` and `tk compare`."""

import logging
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from toolkit.cli.common import Quiet, Threads, printable
from toolkit.errors import TkError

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
