"""The scanned images of a PDF."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pikepdf

from toolkit.pages import pdf_samples, samples
from toolkit.pages.page import Header
from toolkit.pages.pdf_placements import Placement, scans_on
from toolkit.pages.reading import Unreadable

_ENCRYPTED = "it is encrypted; remove the protection first, as with qpdf --decrypt"
_TAIL_BYTES = 4096  # within which a whole PDF has its end marker


@contextmanager
def open_pdf(path: Path) -> Iterator[pikepdf.Pdf]:
    # The file is opened here because qpdf cannot take every name that the system can.
    with path.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        ends_properly = b"%%EOF" in file.read()
        file.seek(0)
        try:
            pdf = pikepdf.open(file, access_mode=pikepdf.AccessMode.stream, inherit_page_attributes=True)
        except pikepdf.PasswordError:
            raise Unreadable(_ENCRYPTED) from None
        except pikepdf.PdfError:
            raise Unreadable("truncated or damaged: its pages cannot be found") from None
        with pdf:
            if pdf.is_encrypted:
                raise Unreadable(_ENCRYPTED)
            # qpdf rebuilds what it can of a cut file, and the lost pages would go unnoticed.
            if not ends_properly and pdf.get_warnings():
                raise Unreadable("truncated: its end is missing")
            yield pdf


@contextmanager
def open_scans(path: Path, whole: bool) -> Iterator[list[Header]]:
    with open_pdf(path) as pdf:
        headers = []
        for number, page in enumerate(pdf.pages, 1):
            scans = scans_on(page)
            usable = [scan for scan in scans if not pdf_samples.obstacle(scan.image)]
            if whole and not len(scans) == len(usable) == 1:
                raise Unreadable(f"page {number} is not one scanned image, so the output must be a PDF too")
            headers += [header_of(scan) for scan in usable]
        yield headers


def header_of(scan: Placement) -> Header:
    image, orientation = scan.image, scan.orientation
    assert image is not None
    rows, columns = int(image.Height), int(image.Width)
    width, height = scan.inches
    dpi = samples.stated_dpi(columns / width, rows / height) if width and height else None
    dpi = samples.upright_pair(dpi, orientation)
    channels = pdf_samples.channels_of(pdf_samples.colour_space(image)) or 1
    bits = int(image.get("/BitsPerComponent", 1 if image.get("/ImageMask") else 16))
    return Header(
        samples.upright_pair((rows, columns), orientation),
        dpi,
        1 if channels == bits == 1 else channels * max(bits, 8),
        partial(pdf_samples.decode, image, orientation, dpi),
    )
