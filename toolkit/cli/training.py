"""`tk train-nn`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from toolkit.cli.common import Quiet, Threads, progress_bar
from toolkit.cli.teaching import Blur, CapturedPairs, Scans, captures
from toolkit.errors import TkError, UsageError

_log = logging.getLogger("toolkit")
_MINUTES, _SCALE = 10, 2
_NOTICEABLE = 0.005  # a change in the error that is worth a new model
_RATE, _REFINING_RATE = 4e-3, 7e-4


def train_nn(
    model: Annotated[Path, typer.Option("--model", metavar="FILE", help="The model to write.")],
    scans: Scans = None,
    scale: Annotated[
        float | None, typer.Option(metavar="0.5|2|3|4", help="By default that of --from, or 2.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE|NAME",
            help="Refine a model, a store's network, or tk's own: quick or accurate.",
        ),
    ] = None,
    pair: CapturedPairs = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="The paper's network: one hidden layer of bipolar sigmoids.")
    ] = False,
    hidden: Annotated[
        int | None, typer.Option(metavar="N", help="Units in each hidden layer: 32, or 128 with --paper.")
    ] = None,
    layers: Annotated[int | None, typer.Option(metavar="N", help="3x3 layers: 12 by default.")] = None,
    blur: Blur = None,
    minutes: Annotated[
        float | None,
        typer.Option(min=0.001, metavar="N", help=f"The time budget: {_MINUTES} without --steps."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="A budget in steps, which repeats exactly.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="X", help="The peak learning rate.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Seeds every random choice.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing model.")] = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Train a model for nn-resize. If it is stopped, the same command resumes.

    \b
    Examples:
      tk train-nn masters/ --model mine.h5 --scale 2 --minutes 30
      tk train-nn more/ --model better.h5 --from quick --scale 3 --minutes 1
      tk train-nn masters/ --model paper.h5 --paper --hidden 64
    """
    from toolkit import hdf, shipped
    from toolkit.atomic import check_writable
    from toolkit.network.format import load_model
    from toolkit.network.model import Architecture, Model
    from toolkit.store.captures import captured_page, origins, read_greys
    from toolkit.training.checkpoints import train_to_file
    from toolkit.training.pages import TrainingPage, hold_aside
    from toolkit.training.train import Schedule, validation_error

    if start and (paper or hidden is not None or layers is not None):
        raise UsageError("--from fixes the network's shape, so --paper, --hidden and --layers do not apply")
    if paper and layers is not None:
        raise UsageError("the paper's network has no further layers")
    if model.exists() and model.stat().st_size:
        hdf.read(model, "model")  # no other kind of file is ever replaced
        if not force:
            raise TkError(f"{model}: exists already; --force replaces it")
    check_writable(model)
    sizes = {name: value for name, value in {"width": hidden, "depth": layers}.items() if value is not None}
    if start:
        first = load_model(shipped.network_file(start, _SCALE if scale is None else scale))
        first = first if scale is None else first.at_scale(scale)
    else:
        shape = Architecture.paper if paper else Architecture.standard
        first = Model.untrained(shape(_SCALE if scale is None else scale, **sizes), seed)
    if pair and first.architecture.scale < 1:
        raise UsageError("--pair teaches enlargement, not reduction")

    pages, read = [], [start] if start and start.exists() else []
    for paths in captures(scans, pair):
        read += paths
        if len(paths) == 2:
            pages.append(captured_page(*paths, int(first.architecture.scale)))
        else:
            pages += [TrainingPage.of_scan(page, first.architecture.scale) for page in read_greys(paths[0])]
    if not any(page.has_marks for page in pages):
        raise TkError(f"{model}: not made, since the scans are blank")
    seconds = None if steps and not minutes else 60 * (minutes or _MINUTES)
    schedule = Schedule(steps, seconds, seed, rate or (_REFINING_RATE if start else _RATE), blur=blur)
    training, validation = hold_aside(pages)
    with progress_bar("training") as report:
        error = train_to_file(
            first, training, validation, schedule, model, report, made_from=origins(read, model)
        )
    if start:
        _give_verdict(model, start, error / validation_error(first, validation, blur) - 1)


def _give_verdict(model: Path, start: Path, change: float) -> None:
    """`change` is relative, in the error on the parts of the pages that were held aside."""
    if change < -_NOTICEABLE:
        _log.info("%s: %.1f%% less error than %s on your pages", model, -100 * change, start)
    else:
        verdict = f"{change:.1%} more error than" if change > _NOTICEABLE else "no better than"
        advice = "keep to that, or try more pages, more minutes or a lower --rate"
        _log.warning("%s: %s %s on your pages; %s", model, verdict, start, advice)
