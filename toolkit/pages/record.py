"""Where each format holds the record of how tk made it."""

from pathlib import Path

from toolkit.pages import jpeg_segments, png_chunks
from toolkit.pages.formats import sniff


def read_record(path: Path) -> str | None:
    """The text in the record's place, which other programs may have used too. Damaged files raise."""
    format = sniff(path)
    if format == "tiff":
        from toolkit.pages.read_tiff import open_directories

        with open_directories(path) as directories:
            return directories[0].software
    if format == "pdf":
        from toolkit.pages.read_pdf import open_pdf

        with open_pdf(path) as pdf:
            return str(pdf.docinfo.get("/TkProvenance", ""))
    if format == "png":
        text = png_chunks.metadata_chunks(path).get(b"tEXt", b"")
        return text.removeprefix(b"Software\0").decode("latin-1")
    if format == "jpeg":
        with path.open("rb") as file:
            return dict(jpeg_segments.read_head(file)).get(jpeg_segments.COMMENT, b"").decode("latin-1")
    return None
