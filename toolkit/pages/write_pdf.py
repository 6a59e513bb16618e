"""A new PDF with one image on each page."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pikepdf
from pikepdf import Name

from toolkit.pages.page import Page
from toolkit.pages.pdf_spool import ImageSpool
from toolkit.pages.provenance import stamp_pdf

DEVICE_SPACES = {1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}
_ASSUMED_DPI = (300.0, 300.0)  # a PDF page must have a size
_INFO_KEYS = {"DocumentName": "/Title", "Description": "/Subject", "Artist": "/Author"}


@contextmanager
def pdf_writer(path: Path, record: str, lossy: bool) -> Iterator[Callable[[Page], None]]:
    with pikepdf.new() as pdf, tempfile.TemporaryFile(dir=path.parent) as file:
        spool, images = ImageSpool(file), []
        profile = functools.cache(lambda icc, channels: pdf.make_stream(icc, N=channels))

        def add(page: Page) -> None:
            spool.add(page, lossy=lossy)
            space = (
                [Name.ICCBased, profile(page.icc, page.channels)]
                if page.icc
                else Name(DEVICE_SPACES[page.channels])
            )
            images.append(pdf.make_stream(b"", Type=Name.XObject, Subtype=Name.Image, ColorSpace=space))
            _place(pdf, images[-1], page)

        yield add
        stamp_pdf(pdf, record)
        spool.save(pdf, images, path)


def _place(pdf: pikepdf.Pdf, image: pikepdf.Object, page: Page) -> None:
    across, down = page.dpi or _ASSUMED_DPI
    width, height = 72 * page.pixels.shape[1] / across, 72 * page.pixels.shape[0] / down
    sheet = pdf.add_blank_page()
    sheet.MediaBox = [0, 0, width, height]
    sheet.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=image))
    sheet.Contents = pdf.make_stream(f"q {width:.6f} 0 0 {height:.6f} 0 0 cm /Scan Do Q".encode())
    for name, key in _INFO_KEYS.items():
        if name in page.tags and key not in pdf.docinfo:
            pdf.docinfo[key] = page.tags[name]
