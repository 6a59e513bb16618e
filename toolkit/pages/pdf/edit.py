"""Replacing the scanned images of a PDF, and nothing else that it shows."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pikepdf

from toolkit.errors import TkError
from toolkit.pages.failures import Unreadable, guarded
from toolkit.pages.output import AddPage, Output
from toolkit.pages.page import Header, Page
from toolkit.pages.pdf import catalogue, colours, tiles
from toolkit.pages.pdf.content import Box, marks_on, view_of
from toolkit.pages.pdf.encode import encode, encode_lossless, without_camera_tags
from toolkit.pages.pdf.layers import Layer, as_stored, finest, layers_of
from toolkit.pages.pdf.opening import RECORD
from toolkit.pages.pdf.spool import ImageSpool


@dataclass(frozen=True)
class _Scan:
    """What is needed of a layer on the thread that adds pages, from which qpdf is not to be entered."""

    layer: Layer
    header: Header
    stencil: bool
    layered: bool  # it is a mask, or gives the colours behind one


class PdfEdit:
    """`headers` has each scanned image once, and each of their masks, where text often lives."""

    def __init__(self, source: Path, pdf: pikepdf.Pdf) -> None:
        if _is_signed(pdf):
            raise Unreadable("it is digitally signed, and enlarging it would void the signature")
        self._source, self._pdf = source, pdf
        self.notes: list[str] = []
        largest: dict[object, _Scan] = {}
        for number, page in enumerate(pdf.pages, 1):
            layers = layers_of(marks_on(page), view_of(page)[1])
            for reason in dict.fromkeys(layer.obstacle for layer in layers if layer.obstacle):
                self.notes.append(f"page {number}: an image is left as it is, because {reason}")
            for scan in _scans(layers, number):
                known = largest.get(scan.layer.key)
                if not known or scan.layer.box.area > known.layer.box.area:
                    largest[scan.layer.key] = scan
        if not largest and not self.notes:
            self.notes.append("it holds no scanned page, and is copied as it is")
        self._scans = list(largest.values())
        self.headers = [guarded(source, scan.header) for scan in self._scans]

    @contextmanager
    def writer(self, output: Output, chosen: Sequence[int]) -> Iterator[AddPage]:
        """Take new pages for the headers at the `chosen` positions, in that order."""
        scans = [self._scans[index] for index in chosen]
        kinds: list[tuple[int, int, bytes | None]] = []

        def add(page: Page) -> None:
            scan = scans[len(kinds)]
            if output.settings.bilevel and scan.layered:
                output.notes.append("a page in layers keeps its colours")
            elif output.settings.bilevel:
                from toolkit.pages.fitting import as_bilevel

                page = as_bilevel(page)
            page = as_stored(page, scan.layer.orientation, scan.stencil)
            exact = scan.layer.is_mask and not page.lossy
            spool.add(encode_lossless(page) if exact else encode(page, output))
            kinds.append((page.channels, page.bits, page.icc))

        with tempfile.TemporaryFile(dir=output.path.parent) as file:
            spool, pdf = ImageSpool(file), self._pdf
            yield add
            try:
                images = tiles.join(pdf, [scan.layer.tiling for scan in scans])
                for image, kind in zip(images, kinds, strict=True):
                    colours.renew_space(pdf, image, *kind)
                replaced = {image.objgen for image in images}
                for image in pdf.objects:
                    if (bare := without_camera_tags(image)) and image.objgen not in replaced:
                        spool.add(bare)
                        images.append(image)
                catalogue.prune(pdf, output.settings.metadata)
                pdf.docinfo[RECORD] = output.record
                spool.save(pdf, images, output.path)
            except (pikepdf.PdfError, RuntimeError, ValueError, TypeError) as error:
                raise TkError(f"{self._source}: damaged: its structure cannot be copied") from error


def _scans(layers: Sequence[Layer], number: int) -> Iterator[_Scan]:
    """The text's masks decide: the coarser layers behind them state their dpi, and so share their factor."""
    text = finest([layer for layer in layers if layer.is_mask], layers)
    edges = list(zip(*(layer.box for layer in text), strict=True))
    region = Box(*map(min, edges[:2]), *map(max, edges[2:])) if text else None
    for layer in layers:
        if layer.obstacle:
            continue
        behind = region is not None and layer.box.within(region).area > 0
        dpi = text[0].dpi if behind and layer.fineness < text[0].fineness else layer.dpi
        layered = layer.is_mask or behind or bool(colours.masks_of(layer.image))
        header = replace(layer.header(), dpi=dpi, number=number)
        yield _Scan(layer, header, bool(layer.image.get("/ImageMask")), layered)


def _is_signed(pdf: pikepdf.Pdf) -> bool:
    """A signature is a dictionary with a /ByteRange: an object itself, or the value of a field."""
    dictionaries = (each for each in pdf.objects if isinstance(each, pikepdf.Dictionary))
    return any(
        isinstance(candidate, pikepdf.Dictionary) and "/ByteRange" in candidate
        for each in dictionaries
        for candidate in (each, each.get("/V"))
    )
