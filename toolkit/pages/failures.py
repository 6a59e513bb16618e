"""A file that cannot be read fails in one line, which names it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from toolkit.errors import TkError
from toolkit.pages.page import Header, Page


class Unreadable(Exception):
    """A reader's reason for refusing a file, to which `reading` adds the file's name."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any failure into one line. On damaged data, decoders raise every kind of exception."""
    try:
        yield
    except TkError:
        raise
    except Unreadable as error:
        raise TkError(f"{path}: {error}") from error
    except MemoryError as error:
        raise TkError(f"{path}: not enough memory to read it") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise TkError(f"{path}: cannot read: {error.strerror}") from error
        detail = " ".join(str(error).replace(str(path), "").split()).strip(": ")[:160]
        raise TkError(f"{path}: damaged or unsupported: {detail or type(error).__name__}") from error


def guarded(path: Path, header: Header) -> Header:
    """The header of a page in `path`, which now fails in one line and keeps to the promised shape."""
    if not all(isinstance(side, int) and side > 0 for side in header.shape):
        raise TkError(f"{path}: damaged: a page has no size")
    guard = reading(path)
    return replace(
        header,
        source=path,
        load=guard(_checked(header)),
        draw=header.draw and guard(header.draw),
    )


def _checked(header: Header) -> Callable[[], Page]:
    def load() -> Page:
        page = header.load()
        if page.shape != header.shape or page.channels not in ((4, 5) if page.cmyk else (1, 2, 3, 4)):
            raise Unreadable("damaged: a page's pixels do not match its header")
        return page

    return load
