"""Files that appear whole or not at all."""

import hashlib
import os
import secrets
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toolkit.errors import TkError

PARTIAL_SUFFIX = ".tk-partial"

_unfinished: set[Path] = set()
_creating = threading.Lock()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty hidden file beside `path`, which takes its place if the block succeeds.

    A symbolic link is written through. An OSError, from the block too, becomes a TkError.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f"{_prefix(target)}-{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        if target.exists() and not target.is_file():
            raise TkError(f"{path}: cannot write: it is not a regular file")
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        with _creating:
            _unfinished.add(temporary)
            # A private file's successor is private from its first byte.
            temporary.touch(0o666 if mode is None else mode | 0o600, exist_ok=False)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if mode is not None:
            temporary.chmod(mode)
        try:
            temporary.replace(target)
        except PermissionError as error:
            raise TkError(
                f"{path}: cannot replace it: it is protected, or open in another program"
            ) from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
        raise TkError(f"{path}: cannot write: {cause}") from error
    finally:
        _remove(temporary)
        _unfinished.discard(temporary)


def clear_leftovers(*paths: Path, idle_seconds: float | None = None) -> None:
    """Delete the temporaries that killed runs left for these targets.

    Hold the targets' lock, or else give `idle_seconds` to spare those that were written to lately.
    """
    prefixes = defaultdict(set)
    for path in paths:
        target = Path(os.path.realpath(path))
        prefixes[target.parent].add(_prefix(target))
    for folder, wanted in prefixes.items():
        for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                idle = idle_seconds is None or time.time() - leftover.stat().st_mtime > idle_seconds
                if idle and leftover.name.partition("-")[0] in wanted:
                    leftover.unlink()


def abandon() -> None:
    """Delete every thread's temporaries and let none be made again: the process is about to exit."""
    _creating.acquire()
    for temporary in list(_unfinished):
        _remove(temporary)


def _prefix(target: Path) -> str:
    """A hash, because the target's own name may be as long as a name can be."""
    return "." + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]


def _remove(temporary: Path) -> None:
    with suppress(OSError):
        temporary.unlink()
