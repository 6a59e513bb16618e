"""Finding the images in folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from toolkit.atomic import PARTIAL_SUFFIX
from toolkit.errors import TkError
from toolkit.pages.formats import IMAGE_SUFFIXES, sniff

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and the images under each folder in sorted order."""
    found: list[Path] = []
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where access is denied)
            raise TkError(f"{path}: no such file or folder")
        found.extend(walk(path) if path.is_dir() else [path])
    return found


def walk(folder: Path, *, avoid: Path | None = None) -> Iterator[Path]:
    """The images under `folder`, outside `avoid`.

    Whatever cannot be examined is yielded too, so that reading it reports the cause.
    """
    return _walk(folder, frozenset([os.path.realpath(avoid)] if avoid else []))


def _walk(folder: Path, closed: frozenset[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in closed:  # a link back to a folder above, or the one to avoid
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for path in entries:
        try:
            if path.is_dir():
                if not path.name.startswith(".") and path.name not in _SYSTEM_FOLDERS:
                    yield from _walk(path, closed | {real})
            elif _is_image(path):
                yield path
        except OSError:
            yield path


def _is_image(path: Path) -> bool:
    if path.name.startswith("._") or path.suffix == PARTIAL_SUFFIX:
        return False
    return path.suffix.lower() in IMAGE_SUFFIXES or (path.is_file() and sniff(path) is not None)
