"""WebP, lossy or lossless. It holds grey as RGB."""

import io

import imagecodecs
import numpy as np

from toolkit.pages import quality
from toolkit.pages.output import Output
from toolkit.pages.page import Page
from toolkit.pages.stored import exif_of
from toolkit.pages.webp.chunks import RECORD, chunk, pixel_chunks

_FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04}
_ALPHA_FLAG = 0x10
_LOSSLESS_EFFORT = {"level": 25, "method": 1}  # more takes several times as long to save little


def write_page(output: Output, page: Page) -> None:
    if page.icc and page.channels < 3:
        output.notes.append("WebP holds no profile for grey, so that is left out")
    icc = page.icc if page.channels >= 3 else None
    extras = {b"ICCP": icc, b"EXIF": exif_of(page), b"XMP ": page.metadata.xmp_with_iptc()}
    chunks = {kind: chunk(kind, data) for kind, data in extras.items() if data}
    flags = sum(_FLAGS[kind] for kind in chunks) + _ALPHA_FLAG * page.has_alpha
    size = b"".join((side - 1).to_bytes(3, "little") for side in page.shape[::-1])
    parts = [
        b"WEBP",
        chunk(b"VP8X", flags.to_bytes(4, "little") + size),
        chunks.pop(b"ICCP", b""),
        output.coded(page, "webp") or _encoded(output, page),
        *chunks.values(),
        chunk(RECORD, output.record.encode() + b"\0"),
    ]
    output.path.write_bytes(chunk(b"RIFF", b"".join(parts)))


def _encoded(output: Output, page: Page) -> bytes:
    channels = {1: [0, 0, 0], 2: [0, 0, 0, 1]}.get(page.channels)
    pixels = np.ascontiguousarray(np.atleast_3d(page.pixels).take(channels, 2) if channels else page.pixels)

    def encode(**options: object) -> bytes:
        return pixel_chunks(io.BytesIO(imagecodecs.webp_encode(pixels, **options)))

    if not quality.is_lossy(page.lossy, output.settings):
        return encode(lossless=True, **_LOSSLESS_EFFORT)
    count = page.shape[0] * page.shape[1]
    return quality.compress(
        lambda level: encode(level=level, lossless=False), count, page.lossy, output.settings
    )
