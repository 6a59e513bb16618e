"""Standard input and output, by way of temporary files: TIFF and PDF cannot be streamed."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from toolkit.batch.jobs import Outcome
from toolkit.batch.planning import usual_format
from toolkit.errors import TkError, UsageError
from toolkit.pages.formats import PAGED, suffix_for
from toolkit.permissions import restrict

STANDARD = "-"


@dataclass(frozen=True)
class Ends:
    """The files that stand for a command's IN and OUT."""

    source: Path
    output: str
    names: dict[str, str]  # what the user calls each temporary file

    def named(self, outcome: Outcome) -> Outcome:
        source, target = (self.names.get(str(path), path) for path in (outcome.source, outcome.target))
        error = outcome.error and _renamed(outcome.error, self.names)
        return replace(
            outcome, source=Path(source or ""), target=Path(target) if target else None, error=error
        )


def is_pipe(source: str) -> bool:
    return source == STANDARD or Path(source).is_fifo()


@contextmanager
def open_ends(source: str, output: str, format: str | None) -> Iterator[Ends]:
    """Collect a piped input first, and send the output on when the block has made it."""
    piped_in = is_pipe(source)
    if not piped_in and output != STANDARD:
        yield Ends(Path(source), output, {})
        return
    _check_usage(source, output, format)
    with tempfile.TemporaryDirectory(prefix="tk-", ignore_cleanup_errors=True) as folder:
        path, names = Path(source), {}
        try:
            if piped_in:
                path = Path(folder, "stdin")
                names[str(path)] = "stdin" if source == STANDARD else source
                _collect(source, path)
            if output != STANDARD:
                yield Ends(path, output, names)
                return
            result = Path(folder, "result" + suffix_for(format or usual_format(path)))
            names[str(result)] = "stdout"
            yield Ends(path, str(result), names)
            if result.exists():
                with result.open("rb") as file:
                    shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.flush()
        except TkError as error:
            raise type(error)(_renamed(str(error), names)) from error


def _check_usage(source: str, output: str, format: str | None) -> None:
    if source == STANDARD and sys.stdin.isatty():
        raise UsageError("- reads an image from a pipe, and standard input is a terminal")
    if output == STANDARD and sys.stdout.isatty():
        raise UsageError("- writes an image to a pipe, and standard output is a terminal")
    if output == STANDARD and source != STANDARD and Path(source).is_dir() and format not in PAGED:
        raise UsageError(f"{source}: to bind a folder to standard output, give --format pdf or tif")


def _collect(source: str, path: Path) -> None:
    try:
        with (
            nullcontext(sys.stdin.buffer) if source == STANDARD else Path(source).open("rb") as pipe,
            path.open("wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
            if stat.S_ISREG(
                (status := os.fstat(pipe.fileno())).st_mode
            ):  # as in `tk sr - out.tif < private.tif`
                restrict(path, status, [])
    except OSError as error:
        raise TkError(f"{path}: cannot read: {error.strerror}") from error


def _renamed(message: str, names: dict[str, str]) -> str:
    for path, name in names.items():
        message = message.replace(path, name)
    return message
