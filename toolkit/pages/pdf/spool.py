"""New images for a PDF, kept on disk until it is saved.

pikepdf holds the streams that it is given in memory, but reads those of a file one at a time. So the
document is saved with empty images, their data is appended to that file as an incremental update,
and the result is opened and saved again.
"""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pikepdf

from toolkit.pages.pdf.decode import JPEG2000
from toolkit.pages.pdf.encode import Encoded, describe
from toolkit.pages.pdf.opening import AS_THEY_ARE

_MARK = "/TkSpooled"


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

    def add(self, encoded: Encoded) -> None:
        pieces, entries = encoded
        start = self._file.tell()
        self._file.writelines(pieces)
        self._images.append(_Spooled(start, self._file.tell() - start, entries))

    def save(self, pdf: pikepdf.Pdf, images: Sequence[pikepdf.Object], path: Path, version: str = "") -> None:
        """Save `pdf`, in at least this `version`, with what was added in place of `images`."""
        entries = [spooled.entries for spooled in self._images]
        if any(each.get("/BitsPerComponent") == 16 or each["/Filter"] == JPEG2000 for each in entries):
            version = max(version, "1.5")
        for number, (image, spooled) in enumerate(zip(images, self._images, strict=True)):
            image.write(b"")
            describe(image, {**spooled.entries, _MARK: number})
        with tempfile.TemporaryFile(dir=path.parent) as draft:
            pdf.save(draft, object_stream_mode=pikepdf.ObjectStreamMode.disable, **AS_THEY_ARE)
            if images:
                self._append_images(draft)
            draft.seek(0)
            with pikepdf.open(draft, access_mode=pikepdf.AccessMode.stream) as whole, path.open("wb") as file:
                whole.save(file, min_version=version, **AS_THEY_ARE)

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
