"""PNG. Pillow cannot write 16-bit colour, and imagecodecs writes neither 1 bit nor metadata."""

import struct
import zlib
from collections.abc import Iterator

from toolkit.pages import samples
from toolkit.pages.codecs.deflate import deflated_rows
from toolkit.pages.metadata import exif
from toolkit.pages.output import Output
from toolkit.pages.page import Page
from toolkit.pages.png.chunks import KEYWORDS, RECORD_KEYWORD, SIGNATURE, XMP_KEYWORD, chunk

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
_METRES_PER_INCH = 0.0254


def write_page(output: Output, page: Page) -> None:
    rows, columns = page.shape
    with output.path.open("wb") as file:
        file.write(SIGNATURE)
        file.write(
            chunk(b"IHDR", struct.pack(">IIBB3x", columns, rows, page.bits, _COLOUR_TYPES[page.channels]))
        )
        file.write(page.png_colour)
        if page.icc:
            file.write(chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(page.icc)))
        if page.dpi:
            file.write(
                chunk(b"pHYs", struct.pack(">IIB", *(round(d / _METRES_PER_INCH) for d in page.dpi), 1))
            )
        elif page.aspect != 1:
            file.write(chunk(b"pHYs", struct.pack(">IIB", *samples.aspect_terms(page.aspect), 0)))
        file.write(chunk(b"tEXt", RECORD_KEYWORD + b"\0" + output.record.encode()))
        file.writelines(_metadata(page))
        file.writelines(chunk(b"IDAT", piece) for piece in deflated_rows(page.pixels))
        file.write(chunk(b"IEND", b""))


def _metadata(page: Page) -> Iterator[bytes]:
    if fields := exif.packed(page.metadata.exif):
        yield chunk(b"eXIf", fields)
    main = page.metadata.exif.get(exif.MAIN, {})
    texts = {keyword: exif.text(main, tag).encode() for tag, keyword in KEYWORDS.items()}
    for keyword, text in {**texts, XMP_KEYWORD: page.metadata.xmp_with_iptc()}.items():
        if text:  # after the keyword: uncompressed, no language, no translation
            yield chunk(b"iTXt", keyword + bytes(5) + text)
