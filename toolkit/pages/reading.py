"""The one way in: any file, as headers and then as pages."""

import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from toolkit.errors import TkError
from toolkit.limits import MAX_MEGAPIXELS
from toolkit.pages.failures import Unreadable, guarded, reading
from toolkit.pages.formats import reader_of, sniff
from toolkit.pages.page import Header, Page

_PRINT_DPI = 300
_CAMERA_RAW = {".dng", ".cr2", ".nef", ".arw"}  # TIFF inside, where only a preview would be found


def read_pages(path: Path, *, vector_dpi: float = _PRINT_DPI) -> Iterator[Page]:
    """Each page as a viewer shows it, decoded as it is reached."""
    with open_pages(path, vector_dpi=vector_dpi) as headers:
        for header in headers:
            rows, columns = header.shape
            if rows * columns > MAX_MEGAPIXELS * 1e6:
                raise TkError(f"{path}: a page of {columns}x{rows} is over {MAX_MEGAPIXELS} megapixels")
        for header in headers:
            yield header.load()


@contextmanager
def open_pages(path: Path, *, vector_dpi: float = _PRINT_DPI) -> Iterator[list[Header]]:
    """The headers of all the file's pages. A PDF page has its scan's dpi, or `vector_dpi` without one."""
    format = format_of(path)
    with ExitStack() as stack:
        with reading(path):
            extra = (vector_dpi,) if format == "pdf" else ()
            headers = stack.enter_context(reader_of(format).open_headers(path, *extra))
            if not headers:
                raise Unreadable("it holds no page")
        yield [guarded(path, replace(header, number=number)) for number, header in enumerate(headers, 1)]


def format_of(path: Path) -> str:
    with reading(path):
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise Unreadable("it is not a regular file")
        if path.suffix.lower() in _CAMERA_RAW:
            raise Unreadable("it is a camera's raw file; develop it to TIFF first")
        if (format := sniff(path)) == "archive":
            raise Unreadable("it is an archive, which tk does not open; unpack its pages first")
        if format:
            return format
        raise Unreadable("it is not an image in a format that tk reads" if status.st_size else "it is empty")
