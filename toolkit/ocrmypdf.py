"""A plugin for OCRmyPDF that enlarges the image that OCR sees, and not the page that readers see.

ocrmypdf --plugin toolkit.ocrmypdf in.pdf out.pdf
"""

import logging
import math
import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING

from ocrmypdf import BadArgsError, OcrOptions, PageContext, hookimpl
from ocrmypdf.pdfinfo import PdfInfo
from PIL import Image

from toolkit.compute.threads import set_threads, thread_count
from toolkit.errors import TkError
from toolkit.limits import MAX_SCALE

if TYPE_CHECKING:
    from toolkit.methods import Recipe

_DPI = 300  # at which OCR engines read best
_LEAST_FACTOR = 1.25  # a page that needs less is fine enough
_TALLEST_TEXT = 30  # an x-height in pixels, past which Tesseract reads no better

_log = logging.getLogger(__name__)


@hookimpl
def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("tk", "Enlarging coarse pages for OCR")
    group.add_argument("--tk-db", metavar="STORE", help="Use what tk build-db has learnt from your pages.")


@hookimpl
def check_options(options: OcrOptions) -> None:
    try:
        options.extra_attrs["tk_version"] = _recipe(options).pinned().version
    except TkError as error:
        raise BadArgsError(str(error)) from error
    if options.oversample:
        _log.warning("--oversample blurs pages before tk can enlarge them; leave it out")


@hookimpl
def validate(pdfinfo: PdfInfo, options: OcrOptions) -> None:
    # Ghostscript renders a scan's very pixels. PDFium often rounds its size up by one and blurs it to fit.
    coarse = any(page and 0 < max(page.dpi.x, page.dpi.y) * _LEAST_FACTOR <= _DPI for page in pdfinfo.pages)
    if coarse and options.rasterizer == "auto" and shutil.which("gs"):
        options.rasterizer = "ghostscript"

    # Pages run side by side, so tk spreads one over several cores only if they are fewer than the jobs.
    jobs = options.jobs or thread_count()
    if options.use_threads:  # the pages share one pool; with a count of 1, each keeps to its own thread
        options.extra_attrs["tk_threads"] = jobs if len(pdfinfo) < jobs else 1
    else:
        options.extra_attrs["tk_threads"] = max(jobs // len(pdfinfo), 1)


@hookimpl
def filter_ocr_image(page: PageContext, image: Image.Image) -> Image.Image | None:
    """None leaves the page to OCRmyPDF's own filter."""
    dpi = image.info["dpi"][0]  # its pixels are square
    factor = min(_DPI / dpi, MAX_SCALE, _room(image, page.options))
    if factor < _LEAST_FACTOR:
        return None

    import numpy as np

    from toolkit.image.resize import resize_pixels
    from toolkit.image.text_height import text_height

    set_threads(page.options.extra_attrs["tk_threads"])
    grey = np.asarray(image.convert("L"))
    if height := text_height(grey):  # a sharp scan is often placed at 72 dpi
        factor = min(factor, _TALLEST_TEXT / height)
    if factor < _LEAST_FACTOR:
        return None

    # OCRmyPDF rounds the dpi and places the words by it, so the size has to follow a whole one.
    new_dpi = math.floor(dpi * factor + 1e-6)
    factor = new_dpi / dpi
    shape = (round(image.height * factor), round(image.width * factor))
    resized = resize_pixels(grey, shape, _recipe(page.options).resizer(factor))
    _log.info("tk enlarged the page from %.0f to %d dpi for OCR", dpi, new_dpi)
    if resized.doubtful:
        _log.warning("the print is too small or blurred to trust what OCR reads")
    enlarged = Image.fromarray(resized.pixels)
    enlarged.info["dpi"] = (new_dpi, new_dpi)
    return enlarged


def _recipe(options: OcrOptions) -> "Recipe":
    from toolkit.methods import Recipe

    store = options.extra_attrs.get("tk_db")
    return Recipe("sr", file=Path(store) if store else None, version=options.extra_attrs.get("tk_version"))


def _room(image: Image.Image, options: OcrOptions) -> float:
    """The largest factor within the limits on an OCR image, which OCRmyPDF does not apply after this hook."""
    side = min(options.tesseract.downsample_above, 32767)
    pixels = min(1e6 * (options.max_ocr_image_mpixels or math.inf), Image.MAX_IMAGE_PIXELS or math.inf)
    return min(side / max(image.size), math.sqrt(pixels / math.prod(image.size)))
