"""A PDF's metadata: its XMP, and the older dictionary of information."""

from contextlib import suppress

import pikepdf
from pikepdf import Name
from pikepdf.models.metadata import decode_pdf_date

from toolkit.pages.metadata import xmp
from toolkit.pages.metadata.model import Metadata
from toolkit.pages.settings import Kept

_INFO = {
    "/Title": "dc:title",
    "/Subject": "dc:description",
    "/Author": "dc:creator",
    "/Keywords": "dc:subject",
}


def of_document(pdf: pikepdf.Pdf) -> Metadata:
    info = pdf.trailer.get("/Info")
    texts = {key: str(value) for key, value in (info or {}).items() if isinstance(value, pikepdf.String)}
    properties = {name: [texts.get(key, "")] for key, name in _INFO.items()}
    with suppress(ValueError):
        properties["xmp:CreateDate"] = [decode_pdf_date(texts.get("/CreationDate", "")).isoformat()]
    return Metadata(xmp=xmp.extended(_packet(pdf.Root), properties))


def of_page(page: pikepdf.Page) -> Metadata | None:
    packet = _packet(page.obj)
    return Metadata(xmp=packet) if packet else None


def add(pdf: pikepdf.Pdf, page: pikepdf.Page, metadata: Metadata) -> None:
    """The document takes the first metadata that it is given, and each later page keeps its own."""
    packet = metadata.xmp_with_all()
    if packet and "/Metadata" not in pdf.Root:
        texts = xmp.texts(packet)
        keywords = ", ".join(texts.get("dc:subject", []))
        _attach(pdf, pdf.Root, xmp.extended(packet, {"pdf:Keywords": [keywords]}))
        for key, name in _INFO.items():
            if values := texts.get(name):
                pdf.docinfo[key] = keywords if key == "/Keywords" else values[0]
    elif packet:
        _attach(pdf, page.obj, packet)


def prune(pdf: pikepdf.Pdf, kept: Kept) -> None:
    """For a copy of a PDF, which keeps the properties that standards and other programs rely on."""
    if kept == "none" and "/Info" in pdf.trailer:
        del pdf.trailer["/Info"]

    def wanted(name: str) -> bool:
        return not (kept == "none" or xmp.is_picture(name) or (kept != "all" and xmp.is_private(name)))

    for owner in [each for each in pdf.objects if isinstance(each, pikepdf.Dictionary | pikepdf.Stream)]:
        if owner.get("/Type") == Name.Page and "/Thumb" in owner:
            del owner["/Thumb"]
        if (packet := _packet(owner)) and (kept == "none" or not all(map(wanted, xmp.texts(packet)))):
            del owner["/Metadata"]
            _attach(pdf, owner, xmp.selected(packet, wanted))


def _packet(owner: pikepdf.Object) -> bytes:
    stream = owner.get("/Metadata")
    with suppress(pikepdf.PdfError, pikepdf.DataDecodingError):
        return stream.read_bytes() if isinstance(stream, pikepdf.Stream) else b""
    return b""


def _attach(pdf: pikepdf.Pdf, owner: pikepdf.Object, packet: bytes) -> None:
    if packet:
        owner.Metadata = pdf.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)
