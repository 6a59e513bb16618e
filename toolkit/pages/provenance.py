"""The record of how an output was made. It names no file."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolkit import __version__
from toolkit.pages import jpeg_segments, png_chunks
from toolkit.pages.formats import sniff

if TYPE_CHECKING:
    import pikepdf

# In a PDF's document information. Editors keep unknown keys, so the second tells whether one has been at it.
_PDF_RECORD, _PDF_EDITION = "/TkProvenance", "/TkEdition"


@dataclass(frozen=True)
class Provenance:
    input_sha256: str
    options: dict[str, Any]  # the command, the method and all else that shapes the result
    stores: list[tuple[float, str]]  # each factor applied, with the store or model that served it

    def __str__(self) -> str:
        return f"tk {__version__} {json.dumps(asdict(self))}"

    @classmethod
    def parse(cls, text: object) -> "Provenance | None":
        text = text.decode("latin-1") if isinstance(text, bytes) else text
        if not (isinstance(text, str) and (match := re.fullmatch(r"tk \S+ (\{.*\})", text))):
            return None
        try:
            fields = json.loads(match[1])
            stores = [(float(factor), str(store)) for factor, store in fields["stores"]]
            return cls(fields["input_sha256"], fields["options"], stores)
        except (ValueError, KeyError, TypeError):
            return None


def read_provenance(path: Path) -> Provenance | None:
    """The record of a file that tk wrote; None for any other file, or one that cannot be read."""
    try:
        return Provenance.parse(_stored_text(path))
    except Exception:  # parsers raise every kind on damaged data
        return None


def stamp_pdf(pdf: "pikepdf.Pdf", record: str) -> None:
    pdf.docinfo[_PDF_RECORD], pdf.docinfo[_PDF_EDITION] = record, _edition(pdf)


def _edition(pdf: "pikepdf.Pdf") -> str:
    return ascii([len(pdf.pages), *(str(pdf.docinfo.get(key, "")) for key in ("/Producer", "/ModDate"))])


def _stored_text(path: Path) -> object:
    format = sniff(path)
    if format == "tiff":
        from toolkit.pages.read_tiff import open_directories

        with open_directories(path) as directories:
            return directories[0].software
    if format == "pdf":
        from toolkit.pages.read_pdf import open_pdf

        with open_pdf(path) as pdf:
            return (
                str(pdf.docinfo.get(_PDF_RECORD)) if pdf.docinfo.get(_PDF_EDITION) == _edition(pdf) else None
            )
    if format == "png":
        return png_chunks.metadata_chunks(path).get(b"tEXt", b"").removeprefix(b"Software\0")
    if format == "jpeg":
        with path.open("rb") as file:
            return dict(jpeg_segments.read_head(file)).get(jpeg_segments.COMMENT)
    return None
