"""Standard streams that are closed, full or no longer read."""

import io
import os
import sys
from typing import Any

from toolkit.errors import TkError


class _Stream(io.FileIO):
    """After one failure it drops what it is given, so that Python's last flush has nothing to report."""

    failed = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            if self.fileno() == 1:
                raise TkError(f"stdout: cannot write: {error.strerror}") from error
            return len(data)  # a message that is lost is no reason to stop the work


def guard_streams() -> None:
    """A failed write to stdout becomes a TkError, whichever command or library makes it."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            # Fills the closed descriptor, or the next file opened would. Writing to it fails.
            stream = open(os.open(os.devnull, os.O_RDONLY), closefd=False)  # noqa: SIM115
        if number and not stream.isatty():
            raw = io.BufferedWriter(_Stream(number, "w", closefd=False))
            stream = io.TextIOWrapper(raw, stream.encoding, stream.errors, line_buffering=True)
        setattr(sys, name, stream)
