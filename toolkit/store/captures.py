"""Sharp captures and captured pairs, read from their files."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from toolkit.compute.arrays import U8x2
from toolkit.errors import TkError
from toolkit.image.luminance import ordinary_grey
from toolkit.image.text_height import text_height
from toolkit.pages import read_pages
from toolkit.pages.page import Dpi
from toolkit.pages.reading import open_pages, reading
from toolkit.store.contents import Settings
from toolkit.store.teaching import USUAL_DPI, rendering_dpi
from toolkit.training.pages import TrainingPage


class SharpPages:
    """Each page's luminance and real resolution. A lone page is decoded once, however often it is read."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._vector_dpi = path, rendering_dpi(settings)
        with open_pages(path, vector_dpi=self._vector_dpi) as headers:
            self._dpis = [header.sheet_dpi for header in headers]
        self._held = list(self._decode()) if len(self._dpis) == 1 else None

    def __len__(self) -> int:
        return len(self._dpis)

    def __iter__(self) -> Iterator[tuple[U8x2, Dpi | None]]:
        return zip(self._held or self._decode(), self._dpis, strict=True)

    def _decode(self) -> Iterator[U8x2]:
        return read_greys(self._path, self._vector_dpi)


def read_greys(path: Path, vector_dpi: float = USUAL_DPI) -> Iterator[U8x2]:
    """Each page as the methods see it: a dim scan, or one of 10 bits in 16, is in ordinary tones."""
    for page in read_pages(path, vector_dpi=vector_dpi):
        yield ordinary_grey(page.pixels, cmyk=page.cmyk)


def digest_of(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def page_with_text(path: Path) -> tuple[U8x2, float]:
    """The first, and the height of its text."""
    for page in read_greys(path):
        if height := text_height(page):
            return page, round(height, 2)
    raise TkError(f"{path}: no text was found in it, so it cannot show a size")


def captured_page(low: Path, high: Path, scale: int) -> TrainingPage:
    from toolkit.alignment.align import align_pair

    def only_page(path: Path) -> U8x2:
        pages = SharpPages(path, Settings(scale))
        if len(pages) > 1:
            raise TkError(f"{path}: --pair takes files of one page")
        return next(iter(pages))[0]

    pages = only_page(low), only_page(high)
    try:
        return align_pair(*pages, scale)
    except TkError as error:
        raise TkError(f"{low} and {high}: {error}") from error


def origins(inputs: Iterable[Path], product: Path) -> list[Path]:
    """The `made_from` of a store or model: its inputs, and the folders that hide them but not it."""
    files = {path.resolve() for path in inputs}
    folders = {folder for file in files for folder in file.parents} - set(product.resolve().parents)
    return [path for path in files | folders if path.exists()]
