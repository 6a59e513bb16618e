"""A PDF's pages as a viewer shows them.

A page that shows one scan and nothing else is that scan, with its bits and its profile. Any other is drawn.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pikepdf

from toolkit.pages.metadata.model import Metadata
from toolkit.pages.page import Dpi, Header, Page, Resize, Shape
from toolkit.pages.pdf import catalogue, colours
from toolkit.pages.pdf.content import Box, Mark, is_upright, marks_on, view_of
from toolkit.pages.pdf.layers import Layer, covered, finest, layers_of
from toolkit.pages.pdf.opening import RECORD, open_pdf

_COARSEST_TEXT = 72  # dpi: typeset text is not drawn as coarsely as a backdrop behind it may be
_DRAWN_BITS = 64  # the page in RGB, and its scans beside it


@contextmanager
def open_headers(path: Path, vector_dpi: float) -> Iterator[list[Header]]:
    with open_pdf(path) as pdf:
        metadata = catalogue.of_document(pdf)
        yield [_header(pdf, page, catalogue.of_page(page) or metadata, vector_dpi) for page in pdf.pages]


def read_record(path: Path) -> str:
    with open_pdf(path) as pdf:
        return str(pdf.docinfo.get(RECORD, ""))


def _header(pdf: pikepdf.Pdf, page: pikepdf.Page, metadata: Metadata, vector_dpi: float) -> Header:
    marks, (_, shown) = marks_on(page), view_of(page)
    layers = layers_of(marks, shown)
    if not page.obj.get("/Annots") and (scan := _only_scan(marks, layers, shown)):
        return replace(scan.header(), load=lambda: replace(scan.load(), metadata=metadata))
    scan_dpi = _scan_dpi(marks, layers, shown)
    dpi = scan_dpi or (vector_dpi, vector_dpi)
    shape = max(round(shown.height / 72 * dpi[1]), 1), max(round(shown.width / 72 * dpi[0]), 1)

    def draw(shape: Shape, resize: Resize | None) -> Page:
        from toolkit.pages.pdf import drawing

        return replace(drawing.draw(pdf, page, scan_dpi, shape, resize), dpi=dpi, metadata=metadata)

    return Header(shape, dpi, _DRAWN_BITS, lambda: draw(shape, None), vector=not scan_dpi, draw=draw)


def _only_scan(marks: Sequence[Mark], layers: Sequence[Layer], shown: Box) -> Layer | None:
    """The image that is drawn last, if it is opaque and fills the page, all of it and no more."""
    if not layers or not (top := layers[-1]).dpi or top.obstacle or not is_upright(top.matrix):
        return None
    state, pixel = top.tiling.first.state, 72 / max(top.dpi)
    tiles = [mark for row in top.tiling.grid for mark in row]
    if marks[-1] not in tiles or state.effects or colours.masks_of(top.image):
        return None
    if top.is_mask and (state.fill or len(tiles) < len(marks)):  # a stencil is black on white only by default
        return None
    clips = [clip for clip in state.clips if clip.place not in top.tiling.own_clips]
    whole = shown.contains(top.box, pixel / 2) and all(clip.spares(top.box, pixel / 2) for clip in clips)
    return top if whole and top.box.contains(shown, pixel) else None


def _scan_dpi(marks: Sequence[Mark], layers: Sequence[Layer], shown: Box) -> Dpi | None:
    """None for a page that is typeset or drawn, with small pictures at most."""
    kinds, main = {mark.kind for mark in marks}, finest(layers, layers)
    if not main or (kinds != {"image"} and not covered(marks, shown)):
        return None
    return (
        (_COARSEST_TEXT, _COARSEST_TEXT)
        if "text" in kinds and main[0].fineness < _COARSEST_TEXT
        else main[0].dpi
    )
