"""Drawing a page with PDFium, which only one thread may be in at a time."""

import io
import threading
from contextlib import closing

import pikepdf
import pypdfium2
from pypdfium2 import raw

from toolkit.compute.arrays import Array
from toolkit.pages.page import Shape
from toolkit.pages.pdf.opening import AS_THEY_ARE

_lock = threading.Lock()


def render(pdf: pikepdf.Pdf, shape: Shape, *, grey: bool = False) -> Array:
    """The first page with its annotations, over white and stretched to `shape`, as RGB or grey."""
    file, (rows, columns) = io.BytesIO(), shape
    pdf.save(file, **AS_THEY_ARE)
    kind = raw.FPDFBitmap_Gray if grey else raw.FPDFBitmap_BGR
    # All is closed here, since the garbage collector would do it outside the lock.
    with (
        _lock,
        closing(pypdfium2.PdfDocument(file)) as document,
        closing(document[0]) as page,
        closing(pypdfium2.PdfBitmap.new_native(columns, rows, kind)) as bitmap,
    ):
        pixels = bitmap.to_numpy()  # whose memory is Python's
        pixels.fill(255)
        flags = raw.FPDF_ANNOT | (0 if grey else raw.FPDF_REVERSE_BYTE_ORDER)
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, columns, rows, 0, flags)
    return pixels.reshape(shape) if grey else pixels
