"""PNG. Pillow cannot write 16-bit colour, and imagecodecs writes neither 1 bit nor metadata."""

import struct
import zlib
from pathlib import Path

import numpy as np

from toolkit.pages.encoders import deflated_rows
from toolkit.pages.page import Page
from toolkit.pages.png_chunks import KEYWORDS, SIGNATURE, chunk

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
_METRES_PER_INCH = 0.0254


def write_png(path: Path, record: str, page: Page) -> None:
    rows, columns = page.pixels.shape[:2]
    bits = 1 if page.pixels.dtype == np.bool_ else 8 * page.pixels.itemsize
    with path.open("wb") as file:
        file.write(SIGNATURE)
        file.write(chunk(b"IHDR", struct.pack(">IIBB3x", columns, rows, bits, _COLOUR_TYPES[page.channels])))
        if page.icc:
            file.write(chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(page.icc)))
        if page.dpi:
            file.write(
                chunk(b"pHYs", struct.pack(">IIB", *(round(d / _METRES_PER_INCH) for d in page.dpi), 1))
            )
        file.write(chunk(b"tEXt", b"Software\0" + record.encode()))
        for name, text in page.tags.items():
            # After the keyword: uncompressed, no language, no translation.
            file.write(chunk(b"iTXt", KEYWORDS[name].encode() + bytes(5) + text.encode()))
        for piece in deflated_rows(page.pixels):
            file.write(chunk(b"IDAT", piece))
        file.write(chunk(b"IEND", b""))
