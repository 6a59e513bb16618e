"""PNG. Each frame of an animation is a page."""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import imagecodecs
from PIL import PngImagePlugin

from toolkit.compute.arrays import Array
from toolkit.pages import pillow, profiles
from toolkit.pages.metadata import exif, iptc
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Header, Page
from toolkit.pages.png.chunks import KEYWORDS, RECORD_KEYWORD, XMP_KEYWORD, chunk, read_chunks

_LONGEST_TEXT = 1 << 28  # bytes; Pillow's own limit is below many profiles and Photoshop's histories
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = _LONGEST_TEXT
_COLOUR_CHUNKS = (b"cICP", b"sRGB", b"gAMA", b"cHRM")


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    found = list(read_chunks(path))
    chunks, metadata = dict(reversed(found)), _metadata(found)
    with pillow.open_frames(path, "PNG") as (image, decoders):
        if chunks[b"IHDR"][8] == 16:  # Pillow would silently cut colour to 8 bits
            decoders[0] = lambda: imagecodecs.png_decode(path.read_bytes())
        page = partial(_page, chunks, image.info.get("icc_profile"))
        yield [
            pillow.stored(image, partial(page, each), metadata, _resolution(chunks)).header()
            for each in decoders
        ]


def read_record(path: Path) -> str:
    texts = (data for kind, data in read_chunks(path) if kind == b"tEXt")
    return next(texts, b"").removeprefix(RECORD_KEYWORD + b"\0").decode("latin-1")


def _page(chunks: dict[bytes, bytes], icc: bytes | None, decode: Callable[[], Array]) -> Page:
    pixels = decode()
    kinds = [kind for kind in _COLOUR_CHUNKS if kind in chunks]
    icc = icc or _stated_profile(chunks, pixels)
    colour = b"".join(chunk(kind, chunks[kind]) for kind in kinds if not (icc and kind == b"sRGB"))
    return Page(pixels, icc=icc, png_colour=colour)


def _stated_profile(chunks: dict[bytes, bytes], pixels: Array) -> bytes | None:
    if len(chunks.get(b"cICP", b"")) == 4:
        return profiles.from_code_points(chunks[b"cICP"][0], chunks[b"cICP"][1], pixels)
    if b"sRGB" in chunks:
        return None
    exponent, stated = int.from_bytes(chunks.get(b"gAMA", b"")), chunks.get(b"cHRM", b"")
    points = [each / 1e5 for each in struct.unpack(">8I", stated)] if len(stated) == 32 else []
    with suppress(imagecodecs.CmsError):  # viewers too ignore numbers that make no sense
        return profiles.from_chromaticities(
            points or profiles.SRGB, 1e5 / exponent if exponent else None, pixels
        )
    return None


def _resolution(chunks: dict[bytes, bytes]) -> tuple[float, float, int] | None:
    if len(chunks.get(b"pHYs", b"")) != 9:
        return None
    across, down, in_metres = struct.unpack(">IIB", chunks[b"pHYs"])
    return across / 100, down / 100, 3 if in_metres else 1


def _metadata(found: list[tuple[bytes, bytes]]) -> Metadata:
    texts = dict(_text(*each) for each in found if each[0] in (b"tEXt", b"zTXt", b"iTXt"))

    def raw(*kinds: bytes) -> bytes:
        """As ImageMagick writes it: an empty line, a name, a length and hexadecimal digits."""
        lines = next(
            filter(None, (texts.get(b"Raw profile type " + kind) for kind in kinds)), b""
        ).splitlines()
        with suppress(ValueError):
            return bytes.fromhex(b"".join(lines[3:]).decode())
        return b""

    fields = exif.read((dict(found).get(b"eXIf") or raw(b"exif", b"APP1")).removeprefix(exif.PREFIX))
    fields = exif.with_texts(fields, {tag: texts.get(keyword) for tag, keyword in KEYWORDS.items()})
    datasets = raw(b"iptc", b"8bim")
    return Metadata(
        exif.with_texts(fields, {exif.DESCRIPTION: texts.get(b"Comment")}),
        texts.get(XMP_KEYWORD) or raw(b"xmp"),
        iptc.in_resources(datasets) or datasets,
    )


def _text(kind: bytes, data: bytes) -> tuple[bytes, bytes]:
    """A text chunk's keyword, and its text in UTF-8."""
    keyword, _, text = data.partition(b"\0")
    compressed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
    if kind != b"tEXt":  # past the compression's fields, and a language and a translation
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    try:
        text = zlib.decompressobj().decompress(text, _LONGEST_TEXT) if compressed else text
    except zlib.error:
        return keyword, b""
    return keyword, text if kind == b"iTXt" or keyword == XMP_KEYWORD else text.decode("latin-1").encode()
