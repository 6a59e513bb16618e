"""A new PDF with one image on each page."""

import functools
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import pikepdf
from pikepdf import Name

from toolkit.pages.output import AddPage, Output
from toolkit.pages.page import Page
from toolkit.pages.pdf import catalogue, colours
from toolkit.pages.pdf.encode import encode
from toolkit.pages.pdf.opening import RECORD
from toolkit.pages.pdf.spool import ImageSpool

_VERSION = "1.7"  # for today's ICC profiles, and for units of other sizes than a point
_ASSUMED_DPI = 300  # a PDF page must have a size
_LONGEST_SIDE = 14400  # units


@contextmanager
def open_writer(output: Output) -> Iterator[AddPage]:
    with pikepdf.new() as pdf, tempfile.TemporaryFile(dir=output.path.parent) as file:
        spool, images = ImageSpool(file), []
        space = functools.cache(functools.partial(colours.new_space, pdf))

        def add(page: Page) -> None:
            spool.add(encode(page, output))
            images.append(pdf.make_stream(b"", Type=Name.XObject, Subtype=Name.Image))
            images[-1].ColorSpace = space(page.channels, page.icc)
            catalogue.add(pdf, _sheet(pdf, images[-1], page), page.metadata)

        yield add
        pdf.docinfo[RECORD] = output.record
        spool.save(pdf, images, output.path, _VERSION)


def _sheet(pdf: pikepdf.Pdf, image: pikepdf.Object, page: Page) -> pikepdf.Page:
    across, down = page.dpi or (_ASSUMED_DPI, _ASSUMED_DPI / page.aspect)
    points = 72 * page.shape[1] / across, 72 * page.shape[0] / down
    unit = math.ceil(max(points) / _LONGEST_SIDE)
    width, height = (length / unit for length in points)
    sheet = pdf.add_blank_page()
    if unit > 1:
        sheet.UserUnit = unit
    sheet.MediaBox = [0, 0, width, height]
    sheet.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=image))
    sheet.Contents = pdf.make_stream(f"q {width:.6f} 0 0 {height:.6f} 0 0 cm /Scan Do Q".encode())
    return sheet
