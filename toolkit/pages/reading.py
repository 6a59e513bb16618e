"""The one way in: any file, as headers and then as pages."""

import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from toolkit.errors import TkError
from toolkit.pages.formats import sniff
from toolkit.pages.page import Header, Page

MAX_MEGAPIXELS = 2000
_CAMERA_RAW = {".dng", ".cr2", ".nef", ".arw"}  # TIFF inside, where only a preview would be found


class Unreadable(Exception):
    """A reader's reason for refusing a file, to which `reading` adds the file's name."""


def read_pages(path: Path, *, vector_dpi: float = 300) -> Iterator[Page]:
    """Each page of an image file, or each scanned image of a PDF, decoded as it is reached."""
    with open_pages(path) as headers:
        for header in headers:
            rows, columns = header.shape
            if rows * columns > MAX_MEGAPIXELS * 1e6:
                raise TkError(f"{path}: a page of {columns}x{rows} is over {MAX_MEGAPIXELS} megapixels")
        for header in headers:
            yield header.load()


@contextmanager
def open_pages(path: Path, *, whole: bool = False, vector_dpi: float = 300) -> Iterator[list[Header]]:
    """The headers of all the file's pages. `whole` refuses a PDF that its scans do not stand for."""
    format = format_of(path)
    with ExitStack() as stack:
        with reading(path):
            headers = stack.enter_context(_open(path, format, whole))
            if not headers:
                raise Unreadable("it holds no scanned page")
        yield [guarded(path, header) for header in headers]


def format_of(path: Path) -> str:
    with reading(path):
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise Unreadable("it is not a regular file")
        if path.suffix.lower() in _CAMERA_RAW:
            raise Unreadable("it is a camera's raw file; develop it to TIFF first")
        if format := sniff(path):
            return format
        raise Unreadable("it is not an image in a format that tk reads" if status.st_size else "it is empty")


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
    """The header with a `load` that fails in one line and keeps to the promised shape."""
    if not all(isinstance(side, int) and side > 0 for side in header.shape):
        raise TkError(f"{path}: damaged: a page has no size")
    return replace(header, source=path, load=partial(_load, path, header.load, header.shape))


def _load(path: Path, load: Callable[[], Page], shape: tuple[int, int]) -> Page:
    with reading(path):
        page = load()
        if page.pixels.shape[:2] != shape or page.channels not in ((4, 5) if page.cmyk else (1, 2, 3, 4)):
            raise Unreadable("damaged: a page's pixels do not match its header")
        return page


def _open(path: Path, format: str, whole: bool) -> AbstractContextManager[list[Header]]:
    if format == "tiff":
        from toolkit.pages.read_tiff import open_tiff

        return open_tiff(path)
    if format == "pdf":
        from toolkit.pages.read_pdf import open_scans

        return open_scans(path, whole)
    from toolkit.pages.read_pillow import open_image

    return open_image(path, format)
