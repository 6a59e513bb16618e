"""An input file together with the way to write its new pages in a chosen format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.errors import TkError
from toolkit.pages.page import Header, Page
from toolkit.pages.reading import format_of, open_pages, reading
from toolkit.pages.settings import DEFAULT_SETTINGS, WriteSettings

if TYPE_CHECKING:
    from toolkit.pages.edit_pdf import PdfEdit

_MAX_JPEG_SIDE = 65500


@dataclass(frozen=True)
class Document:
    source: Path
    format: str  # of the output
    headers: list[Header]
    lossy: bool = False  # the input is a JPEG
    edit: "PdfEdit | None" = None  # from PDF to PDF, where unchanged images need not be written
    notes: list[str] = field(default_factory=list)

    def check_room(self, shapes: Sequence[tuple[int, int]]) -> None:
        """Refuse pages of these shapes if the output's format cannot hold them."""
        if self.format in ("png", "jpeg") and len(shapes) > 1:
            name = self.format.upper()
            raise TkError(
                f"{self.source}: it has {len(shapes)} pages and {name} holds one; write TIFF or PDF"
            )
        if self.format == "jpeg" and max(shapes[0]) > _MAX_JPEG_SIDE:
            raise TkError(f"{self.source}: a JPEG is at most {_MAX_JPEG_SIDE} pixels long; write TIFF or PNG")

    def writer(
        self, path: Path, record: str, chosen: Sequence[int], raw_bytes: float
    ) -> AbstractContextManager[Callable[[Page], None]]:
        """A function that takes the pages for the `chosen` headers in turn, `raw_bytes` in all."""
        if self.edit:
            return self.edit.writer(path, record, chosen)
        if self.format == "pdf":
            from toolkit.pages.write_pdf import pdf_writer

            return pdf_writer(path, record, self.lossy)
        if self.format == "tiff":
            from toolkit.pages.write_tiff import tiff_writer

            return tiff_writer(path, record, raw_bytes)
        if self.format == "png":
            from toolkit.pages.write_png import write_png

            return nullcontext(partial(write_png, path, record))
        from toolkit.pages.write_jpeg import write_jpeg

        return nullcontext(partial(write_jpeg, path, record))


@contextmanager
def open_document(
    source: Path | Sequence[Path], output_format: str, settings: WriteSettings = DEFAULT_SETTINGS
) -> Iterator[Document]:
    """A file, or several whose pages are to be bound into one."""
    if not isinstance(source, Path):
        yield Document(source[0], output_format, [header for path in source for header in _detached(path)])
        return
    input_format = format_of(source)
    if not input_format == output_format == "pdf":
        with open_pages(source, whole=True) as headers:
            notes = ["only its scanned images are written, without any text layer"] * (input_format == "pdf")
            yield Document(source, output_format, headers, lossy=input_format == "jpeg", notes=notes)
        return

    from toolkit.pages.edit_pdf import PdfEdit
    from toolkit.pages.read_pdf import open_pdf

    with ExitStack() as stack:
        with reading(source):
            edit = PdfEdit(source, stack.enter_context(open_pdf(source)))
        yield Document(source, "pdf", edit.headers, edit=edit, notes=edit.notes)


def _detached(path: Path) -> list[Header]:
    def load(index: int) -> Page:
        with open_pages(path, whole=True) as headers:
            return headers[index].load()

    with open_pages(path, whole=True) as headers:
        return [replace(header, load=partial(load, index)) for index, header in enumerate(headers)]
