"""JP2 files, lossy or lossless."""

import math
import struct

from toolkit.pages.codecs.boxes import box
from toolkit.pages.jpeg2000 import codec, uuids
from toolkit.pages.metadata import exif
from toolkit.pages.output import Output
from toolkit.pages.page import Page

_INCH = 254  # in tenths of a millimetre, so that a whole dpi is stated exactly


def write_page(output: Output, page: Page) -> None:
    stream = output.coded(page, "jpeg2000") or codec.encode(page, output.settings)
    extras = {
        uuids.RECORD: output.record.encode(),
        uuids.EXIF: exif.packed(page.metadata.exif),
        uuids.XMP: page.metadata.xmp_with_iptc(),
    }
    boxes = b"".join(box(b"uuid", name + data) for name, data in extras.items() if data)
    output.path.write_bytes(codec.contained(stream, page, _resolution(page), boxes))


def _resolution(page: Page) -> bytes:
    """It has no way to state only an aspect, so that is given as a density that no page has."""
    if not page.dpi and page.aspect == 1:
        return b""
    (across, across_power), (down, down_power) = map(_per_metre, page.dpi or (page.aspect / 100, 1 / 100))
    terms = struct.pack(">4H2b", down, _INCH, across, _INCH, down_power, across_power)
    return box(b"res ", box(b"resc", terms) + box(b"resd", terms))


def _per_metre(dpi: float) -> tuple[int, int]:
    """A 16-bit number and a power of ten, to be divided by `_INCH`. Some readers take no negative power."""
    power = max(math.ceil(math.log10(dpi * 1e4 / 65535)), 0)
    return round(dpi * 10 ** (4 - power)), power
