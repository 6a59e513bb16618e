"""Files that appear whole or not at all."""

import hashlib
import os
import secrets
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from toolkit.errors import TkError
from toolkit.permissions import restrict

PARTIAL_SUFFIX = ".tk-partial"

Stamp = tuple[int, ...]

_unfinished: set[Path] = set()
_creating = threading.Lock()


class Overtaken(TkError):
    """Another program wrote the target first."""


def stamp(path: Path) -> Stamp:
    """Changes whenever the file is written or replaced; empty if there is no such file."""
    with suppress(OSError):  # opening a file makes a network drive give fresh figures
        if path.is_file():
            path.open("rb").close()
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_writable(path: Path) -> None:
    """Refuse what `replacing` would, before any work is spent on it."""
    if not stamp(path):
        return
    if not path.is_file():
        raise TkError(f"{path}: cannot write: it is not a regular file")
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):  # root may write any file
        raise TkError(f"{path}: cannot write: it is read-only")


@contextmanager
def replacing(path: Path, *, made_from: Sequence[Path] = (), seen: Stamp | None = None) -> Iterator[Path]:
    """Yield an empty hidden file beside `path`, which takes its place if the block succeeds.

    The new file has the old one's owner and mode, but is no more readable than any file or folder in
    `made_from`. If the target no longer has the stamp `seen`, it stays, and `Overtaken` is raised.
    A symbolic link is written through. An OSError, from the block too, becomes a TkError.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f"{_prefix(target)}-{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        check_writable(path)
        with _creating:
            _unfinished.add(temporary)
            temporary.touch(exist_ok=False)
            usual = temporary.stat()  # what the umask and the folder give a new file
            temporary.unlink()
            temporary.touch(0o600, exist_ok=False)  # private from its first byte
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        restrict(temporary, target.stat() if target.exists() else usual, made_from)
        if not _publish(temporary, target, seen):
            raise Overtaken(f"{path}: another program wrote it meanwhile, so it is left as it is")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
        raise TkError(f"{path}: cannot write: {cause}") from error
    finally:
        _remove(temporary)
        _unfinished.discard(temporary)


def _publish(temporary: Path, target: Path, seen: Stamp | None) -> bool:
    if seen == ():
        # A link fails if the name is taken, so of two racing processes only one succeeds.
        with suppress(OSError):  # also on drives that have no links
            target.hardlink_to(temporary)
            return True
    if seen not in (None, stamp(target)):
        return False
    try:
        temporary.replace(target)
    except PermissionError as error:
        raise TkError(f"{target}: cannot replace it: it is protected, or open in another program") from error
    return True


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
    # A writer that opened its temporary now would make it again, so from here on opening waits for ever.
    sys.addaudithook(lambda event, arguments: event == "open" and _creating.acquire())
    for temporary in list(_unfinished):
        _remove(temporary)


def _prefix(target: Path) -> str:
    """A hash, because the target's own name may be as long as a name can be."""
    return "." + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]


def _remove(temporary: Path) -> None:
    with suppress(OSError):
        temporary.unlink()
