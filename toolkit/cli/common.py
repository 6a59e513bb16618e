"""Options, messages and the progress bar that the commands share."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from toolkit.errors import UsageError
from toolkit.limits import MAX_BLUR

_log = logging.getLogger("toolkit")


def _use_threads(count: int | None) -> int | None:
    from toolkit.compute.threads import set_threads

    set_threads(count)
    return count


def _be_quiet(quiet: bool) -> bool:
    _log.setLevel(logging.ERROR if quiet else logging.INFO)
    return quiet


def checked_blur(sigma: float | None) -> float | None:
    """A callback for --blur."""
    if sigma is not None and not 0 < sigma <= MAX_BLUR:
        raise UsageError(f"--blur must be above 0 and at most {MAX_BLUR}")
    return sigma


# These two take effect as they are parsed: a command only has to declare them.
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads",
        min=1,
        max=1024,
        metavar="N",
        callback=_use_threads,
        help="Threads to use; all cores by default.",
    ),
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", callback=_be_quiet, help="Print no message but errors.")
]


def printable(text: str) -> str:
    """A file's name may hold line breaks or a terminal's escape codes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, since a progress bar redirects it.
        print(f"tk: {printable(record.getMessage())}", file=sys.stderr, flush=True)


def start_logging() -> None:
    """Print the toolkit's messages to stderr, and drop the libraries' remarks on odd files."""
    _log.handlers = [_Messages()]
    _log.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())
    logging.captureWarnings(True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """Yield `callback(done, total)`, which draws a bar if stderr is a terminal and --quiet is off."""
    if not (sys.stderr.isatty() and _log.isEnabledFor(logging.INFO)):
        yield lambda done, total: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
