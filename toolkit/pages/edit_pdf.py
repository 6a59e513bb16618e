"""Replacing the scanned images of a PDF, and nothing else in it."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pikepdf
from pikepdf import Name

from toolkit.errors import TkError
from toolkit.pages import pdf_samples
from toolkit.pages.page import Page
from toolkit.pages.pdf_placements import Placement, scans_on
from toolkit.pages.pdf_spool import ImageSpool
from toolkit.pages.provenance import stamp_pdf
from toolkit.pages.read_pdf import header_of
from toolkit.pages.reading import Unreadable, guarded
from toolkit.pages.samples import as_stored
from toolkit.pages.write_pdf import DEVICE_SPACES


class PdfEdit:
    """`headers` has each scanned image once, and each of their masks, where text often lives."""

    def __init__(self, source: Path, pdf: pikepdf.Pdf) -> None:
        if _is_signed(pdf):
            raise Unreadable("it is digitally signed, and enlarging it would void the signature")
        self._source, self._pdf = source, pdf
        self.notes: list[str] = []
        largest: dict[tuple[int, int], tuple[pikepdf.Object, Placement]] = {}
        for number, page in enumerate(pdf.pages, 1):
            for scan in scans_on(page):
                if reason := pdf_samples.obstacle(scan.image):
                    self.notes.append(f"page {number}: an image is left as it is, because {reason}")
                    continue
                for image in _with_masks(scan.image):
                    known = largest.get(image.objgen)
                    if not known or math.prod(scan.inches) > math.prod(known[1].inches):
                        largest[image.objgen] = image, replace(scan, image=image)
        if not largest and not self.notes:
            self.notes.append("it holds no scanned page, and is copied as it is")
        self._scans = list(largest.values())
        self._lossy = [pdf_samples.is_lossy(image) for image, _ in self._scans]
        self.headers = [guarded(source, header_of(scan)) for _, scan in self._scans]

    @contextmanager
    def writer(self, path: Path, record: str, chosen: Sequence[int]) -> Iterator[Callable[[Page], None]]:
        """Take new pages for the headers at the `chosen` positions, in that order."""
        images = [self._scans[index][0] for index in chosen]
        # Read now: qpdf is not to be entered from the thread that adds pages.
        orientations = [self._scans[index][1].orientation for index in chosen]
        stencil = [bool(image.get("/ImageMask")) for image in images]
        channels: list[int] = []

        def add(page: Page) -> None:
            index = len(channels)
            pixels = as_stored(page.pixels, orientations[index])
            if stencil[index] and pixels.dtype != bool:  # it cannot be grey
                pixels = pixels > 127
            spool.add(replace(page, pixels=pixels), lossy=self._lossy[chosen[index]])
            channels.append(page.channels)

        with tempfile.TemporaryFile(dir=path.parent) as file:
            spool = ImageSpool(file)
            yield add
            try:
                for image, count in zip(images, channels, strict=True):
                    _set_colour_space(image, count)
                stamp_pdf(self._pdf, record)
                spool.save(self._pdf, images, path)
            except (pikepdf.PdfError, RuntimeError, ValueError, TypeError) as error:
                raise TkError(f"{self._source}: damaged: its structure cannot be copied") from error


def _with_masks(image: pikepdf.Object | None) -> list[pikepdf.Object]:
    parts = [image, image.get("/Mask"), image.get("/SMask")] if image is not None else []
    return [part for part in parts if isinstance(part, pikepdf.Stream)]


def _set_colour_space(image: pikepdf.Object, channels: int) -> None:
    """A palette gives way to the space behind it, or to grey if that is all that it held."""
    if image.get("/ImageMask"):
        return
    space = pdf_samples.colour_space(image)
    fits = space is not None and pdf_samples.channels_of(space) == channels
    image.ColorSpace = space if fits else Name(DEVICE_SPACES[channels])


def _is_signed(pdf: pikepdf.Pdf) -> bool:
    """A signature is a dictionary with a /ByteRange: an object itself, or the value of a field."""
    dictionaries = (each for each in pdf.objects if isinstance(each, pikepdf.Dictionary))
    return any(
        isinstance(candidate, pikepdf.Dictionary) and "/ByteRange" in candidate
        for each in dictionaries
        for candidate in (each, each.get("/V"))
    )
