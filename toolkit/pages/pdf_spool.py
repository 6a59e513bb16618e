"""New images for a PDF, kept on disk until it is saved.

pikepdf holds the streams that it is given in memory, but reads those of a file one at a time. So the
document is saved with empty images, their data is appended to that file as an incremental update,
and the result is opened and saved again.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pikepdf
from pikepdf import Name

from toolkit.pages import encoders
from toolkit.pages.page import Page

_MARK = "/TkSpooled"
_AS_THEY_ARE: dict[str, Any] = {
    "compress_streams": False,
    "stream_decode_level": pikepdf.StreamDecodeLevel.none,
    "fix_metadata_version": False,
}


@dataclass(frozen=True)
class _Spooled:
    start: int
    length: int
    entries: dict[str, Any]  # for the image's dictionary


class ImageSpool:
    """`add` touches no PDF, so it may run on another thread while the document is being read."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._images: list[_Spooled] = []

    def add(self, page: Page, *, lossy: bool) -> None:
        pieces, entries = _encode(page, lossy)
        start = self._file.tell()
        self._file.writelines(pieces)
        self._images.append(_Spooled(start, self._file.tell() - start, entries))

    def save(self, pdf: pikepdf.Pdf, images: Sequence[pikepdf.Object], path: Path) -> None:
        """Save `pdf`, with the pages that were added in place of `images`."""
        for number, (image, spooled) in enumerate(zip(images, self._images, strict=True)):
            image.write(b"")
            for key in {"/Filter", "/DecodeParms", "/Decode"} & set(image.keys()):
                del image[key]
            image[_MARK] = number
            image.Width, image.Height = spooled.entries["/Width"], spooled.entries["/Height"]
        with tempfile.TemporaryFile(dir=path.parent) as draft:
            pdf.save(draft, object_stream_mode=pikepdf.ObjectStreamMode.disable, **_AS_THEY_ARE)
            if images:
                self._append_images(draft)
            draft.seek(0)
            with pikepdf.open(draft, access_mode=pikepdf.AccessMode.stream) as whole, path.open("wb") as file:
                whole.save(file, **_AS_THEY_ARE)

    def _append_images(self, draft: BinaryIO) -> None:
        draft.seek(0)
        with pikepdf.open(draft, access_mode=pikepdf.AccessMode.stream) as pdf:
            trailer = pdf.trailer.unparse(resolved=True)
            marked = [each for each in pdf.objects if isinstance(each, pikepdf.Stream) and _MARK in each]
            updates = [self._update(image) for image in marked]
        draft.seek(-64, os.SEEK_END)
        previous = re.findall(rb"startxref\s+(\d+)", draft.read())[-1]
        table = b"xref\n"
        for number, dictionary, spooled in updates:
            table += b"%d 1\n%010d 00000 n \n" % (number, draft.tell())
            draft.write(b"%d 0 obj\n%s\nstream\n" % (number, dictionary))
            self._file.seek(spooled.start)
            draft.write(self._file.read(spooled.length))
            draft.write(b"\nendstream\nendobj\n")
        trailer = trailer.replace(b"<<", b"<< /Prev " + previous, 1)
        draft.write(b"%strailer\n%s\nstartxref\n%d\n%%%%EOF\n" % (table, trailer, draft.tell()))

    def _update(self, image: pikepdf.Object) -> tuple[int, bytes, _Spooled]:
        spooled = self._images[int(image[_MARK])]
        kept = {key: value for key, value in image.items() if key != _MARK and value is not None}
        dictionary = pikepdf.Dictionary({**kept, **spooled.entries, "/Length": spooled.length})
        return image.objgen[0], dictionary.unparse(resolved=True), spooled


def _encode(page: Page, lossy: bool) -> tuple[Iterable[bytes], dict[str, Any]]:
    pixels = page.pixels
    rows, columns = pixels.shape[:2]
    bits = 1 if pixels.dtype == np.bool_ else 8 * pixels.itemsize
    entries = {"/Width": columns, "/Height": rows, "/BitsPerComponent": bits}
    if bits == 1:
        fax = {"/K": -1, "/Columns": columns, "/Rows": rows}
        return [encoders.group4(pixels)], {**entries, "/Filter": Name.CCITTFaxDecode, "/DecodeParms": fax}
    if lossy and bits == 8:
        inversion = {"/Decode": [1, 0] * 4} if page.cmyk else {}
        return [encoders.jpeg(pixels)], {**entries, "/Filter": Name.DCTDecode, **inversion}
    png = {"/Predictor": 12, "/Columns": columns, "/Colors": page.channels, "/BitsPerComponent": bits}
    return encoders.deflated_rows(pixels), {**entries, "/Filter": Name.FlateDecode, "/DecodeParms": png}
