"""Standard input and output, by way of temporary files: TIFF and PDF cannot be streamed."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from toolkit.batch.jobs import Outcome
from toolkit.batch.planning import usual_format
from toolkit.errors import TkError, UsageError
from toolkit.pages.formats import suffix_for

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


@contextmanager
def open_ends(source: str, output: str, format: str | None) -> Iterator[Ends]:
    """Collect a piped input first, and send the output on when the block has made it."""
    piped_in = source == STANDARD or Path(source).is_fifo()
    if not piped_in and output != STANDARD:
        yield Ends(Path(source), output, {})
        return
    _check_usage(source, output)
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
                _send(result)
        except TkError as error:
            raise type(error)(_renamed(str(error), names)) from error


def _check_usage(source: str, output: str) -> None:
    if source == STANDARD and sys.stdin.isatty():
        raise UsageError("- reads an image from a pipe, and standard input is a terminal")
    if output == STANDARD and sys.stdout.isatty():
        raise UsageError("- writes an image to a pipe, and standard output is a terminal")
    if output == STANDARD and source != STANDARD and Path(source).is_dir():
        raise UsageError(f"{source}: a folder cannot be written to standard output")


def _collect(source: str, path: Path) -> None:
    try:
        with (
            nullcontext(sys.stdin.buffer) if source == STANDARD else Path(source).open("rb") as pipe,
            path.open("wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
    except OSError as error:
        raise TkError(f"{path}: cannot read: {error.strerror}") from error


def _send(result: Path) -> None:
    try:
        # Its own buffer, so that Python does not try a failed write again as it exits.
        with result.open("rb") as file, open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            shutil.copyfileobj(file, pipe)
    except OSError as error:
        raise TkError(f"stdout: cannot write: {error.strerror}") from error


def _renamed(message: str, names: dict[str, str]) -> str:
    for path, name in names.items():
        message = message.replace(path, name)
    return message
