"""Input files together with the way to write their new pages in a chosen format."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.errors import TkError
from toolkit.pages.failures import reading
from toolkit.pages.formats import LONGEST_SIDES, NAMES, PAGED, writer_of
from toolkit.pages.output import AddPage, Output
from toolkit.pages.page import Header, Page, Resize, Shape
from toolkit.pages.reading import format_of, open_pages
from toolkit.pages.settings import DEFAULT_SETTINGS, WriteSettings

if TYPE_CHECKING:
    from toolkit.pages.pdf.edit import PdfEdit

_PILLOWS_LIMIT = 178_956_970  # pixels
_VECTOR_DPI = 100  # what a PDF page without a scan counts as, so that the usual factor draws it at 300


@dataclass(frozen=True)
class Document:
    source: Path  # the first, if several are bound
    format: str  # of the output
    headers: list[Header]
    settings: WriteSettings
    edit: "PdfEdit | None" = None  # from PDF to PDF, where unchanged images need not be written
    notes: list[str] = field(default_factory=list)  # for the user; checking and writing add to them

    def check_room(self, shapes: Sequence[Shape]) -> None:
        """Refuse pages of these shapes if the output's format cannot hold them."""
        name = NAMES[self.format]
        if self.format not in PAGED and len(shapes) > 1:
            raise TkError(
                f"{self.source}: it has {len(shapes)} pages and {name} holds one; write TIFF or PDF"
            )
        if (longest := LONGEST_SIDES.get(self.format)) and max(shapes[0]) > longest:
            raise TkError(f"{self.source}: a {name} is at most {longest} pixels long; write TIFF or PNG")
        if self.format == "jpeg" and self.settings.lossless:
            raise TkError(f"{self.source}: a JPEG cannot be lossless; write TIFF or PNG")
        if any(rows * columns > _PILLOWS_LIMIT for rows, columns in shapes):
            self.notes.append("a page passes 179 megapixels, which Pillow and programs built on it refuse")

    @contextmanager
    def writer(self, path: Path, record: str, chosen: Sequence[int], raw_bytes: float) -> Iterator[AddPage]:
        """A function that takes the pages for the `chosen` headers in turn, `raw_bytes` in all."""
        output = Output(path, record, self.settings, raw_bytes, self.notes)
        if self.edit:
            with self.edit.writer(output, chosen) as add:
                yield add
            return
        module = writer_of(self.format)
        paged = self.format in PAGED
        with module.open_writer(output) if paged else nullcontext(partial(module.write_page, output)) as add:
            yield lambda page: add(self._finished(page))

    def _finished(self, page: Page) -> Page:
        if self.settings.bilevel:
            from toolkit.pages.fitting import as_bilevel, fit

            page, _ = fit(as_bilevel(page), self.format)
        return replace(page, metadata=page.metadata.kept(self.settings.metadata))


@contextmanager
def open_document(
    source: Path | Sequence[Path], output_format: str, settings: WriteSettings = DEFAULT_SETTINGS
) -> Iterator[Document]:
    """A file, or several whose pages are to be bound into one."""
    sources = [source] if isinstance(source, Path) else source
    has_pdf = any(format_of(path) == "pdf" for path in sources)
    with ExitStack() as stack:
        if has_pdf and output_format == "pdf" and len(sources) == 1:
            from toolkit.pages.pdf.edit import PdfEdit
            from toolkit.pages.pdf.opening import open_pdf

            with reading(sources[0]):
                edit = PdfEdit(sources[0], stack.enter_context(open_pdf(sources[0])))
            yield Document(sources[0], "pdf", edit.headers, settings, edit, edit.notes)
        else:
            shelf = stack.enter_context(_Shelf())
            headers = [header for path in sources for header in shelf.headers(path)]
            notes = ["a PDF's pages are written as images, without any text layer"] * has_pdf
            yield Document(sources[0], output_format, headers, settings, notes=notes)


class _Shelf(ExitStack):
    """Any number of files, of which only the one last used is open."""

    _path: Path | None = None
    _headers: list[Header]

    def headers(self, path: Path) -> list[Header]:
        """Headers that open their file again if need be."""
        return [
            replace(header, load=partial(self._load, path, index), draw=partial(self._draw, path, index))
            for index, header in enumerate(self._opened(path))
        ]

    def _load(self, path: Path, index: int) -> Page:
        return self._opened(path)[index].load()

    def _draw(self, path: Path, index: int, shape: Shape, resize: Resize) -> Page:
        return self._opened(path)[index].resized(shape, resize)

    def _opened(self, path: Path) -> list[Header]:
        if path != self._path:
            self._path = None
            self.close()
            self._headers = self.enter_context(open_pages(path, vector_dpi=_VECTOR_DPI))
            self._path = path
        return self._headers
