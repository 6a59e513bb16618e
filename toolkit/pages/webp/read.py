"""WebP. Each frame of an animation is a page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from toolkit.compute.arrays import Array
from toolkit.pages import pillow
from toolkit.pages.page import Header, Page
from toolkit.pages.quality import Lossy
from toolkit.pages.webp import chunks


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    def page(decode: Callable[[], Array]) -> Page:
        with path.open("rb") as file:
            coded = chunks.pixel_chunks(file)
        lossy = coded.startswith(chunks.PIXELS[:2])
        source = Lossy("webp", len(coded), image.width * image.height) if lossy else None
        return Page(decode(), icc=image.info.get("icc_profile"), lossy=source, coded=coded if lossy else None)

    def frame(decode: Callable[[], Array]) -> Page:
        return Page(decode(), icc=image.info.get("icc_profile"))

    with pillow.open_frames(path, "WEBP") as (image, decoders):
        read = page if len(decoders) == 1 else frame
        yield [pillow.stored(image, partial(read, decode)).header() for decode in decoders]


def read_record(path: Path) -> str:
    with path.open("rb") as file:
        text = dict(chunks.read_chunks(file, [chunks.RECORD])).get(chunks.RECORD, b"")
    return text.removesuffix(b"\0").decode("latin-1")
