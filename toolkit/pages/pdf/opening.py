"""Opening a PDF that is whole and unprotected."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pikepdf

from toolkit.pages.failures import Unreadable

RECORD = "/TkProvenance"  # its key in the document's information
# For saving, so that no stream is decoded or changed.
AS_THEY_ARE: dict[str, Any] = {
    "compress_streams": False,
    "stream_decode_level": pikepdf.StreamDecodeLevel.none,
    "fix_metadata_version": False,
}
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
