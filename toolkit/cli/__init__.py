"""The `tk` command. Its modules import the rest of the toolkit only when a command runs."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from toolkit import __version__
from toolkit.cli import enlarge, info, measuring, stores, training
from toolkit.cli.common import start_logging
from toolkit.cli.streams import guard_streams
from toolkit.errors import TkError

_INTERRUPTED = 130  # the shell's status for Ctrl-C, which Typer gives too

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,  # importing Rich would double the time that --help takes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("sr")(enlarge.sr)
app.command("nn-resize")(enlarge.nn_resize)
app.command("build-db")(stores.build_db)
app.command("build-graph")(stores.build_graph)
app.command("train-nn")(training.train_nn)
app.command("score")(measuring.score)
app.command("compare")(measuring.compare)
app.command("info")(info.info)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tk {__version__}")
        raise typer.Exit


@app.callback()
def _tk(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Enlarge coarse scans and photos of text into sharp pages.

    \b
    Examples:
      tk sr scan.tif sharp.tif --scale 3
      tk sr archive/ enlarged/ --dpi 300
      tk sr --help
    """


def main() -> None:
    """Exit with 0 when done, 1 when something failed and 2 on wrong usage."""
    guard_streams()
    start_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is as tidy as Ctrl-C
    try:
        try:
            app(prog_name="tk")
        except SystemExit as stop:
            if stop.code == _INTERRUPTED:
                _exit_at_once()
            raise
        finally:
            sys.stdout.flush()  # while a failure can still be reported
    except TkError as error:
        logging.getLogger("toolkit").error("%s", error)
        sys.exit(error.exit_status)
    except MemoryError:
        logging.getLogger("toolkit").error("out of memory")
        sys.exit(1)


def _exit_at_once() -> None:
    """An ordinary exit would wait for threads that are deep in a page or in the compiler."""
    from toolkit.atomic import abandon

    logging.getLogger("toolkit").error("interrupted")
    abandon()
    os._exit(_INTERRUPTED)
