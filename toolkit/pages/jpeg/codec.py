"""JPEG's coded pixels."""

import functools
import io
import re
import struct
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np

from toolkit.compute.arrays import Array
from toolkit.pages import quality, samples
from toolkit.pages.codecs import libtiff
from toolkit.pages.failures import Unreadable
from toolkit.pages.formats import LONGEST_SIDES
from toolkit.pages.jpeg import segments
from toolkit.pages.jpeg.segments import Segment
from toolkit.pages.page import Page, Shape
from toolkit.pages.quality import Lossy
from toolkit.pages.settings import WriteSettings

_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the markers of frame headers
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1), 0xC2
_SUBSAMPLINGS = {(1, 1): "444", (2, 1): "422", (1, 2): "440"}  # by luminance samples to one of colour
_PLAIN_JFIF = (segments.JFIF, b"JFIF\0\1\1\0\0\1\0\1\0\0")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_LARGEST_OPTIMISED = 100e6  # samples: making Huffman tables for a page takes two bytes for each
_STRAY_BYTES = 32  # that encoders leave before a marker; more are the rest of a scan that ended too soon


@dataclass(frozen=True)
class Frame:
    bits: int
    shape: Shape
    channels: int
    subsampling: str

    @classmethod
    def of(cls, head: list[Segment]) -> "Frame":
        data = next((data for marker, data in head if marker in _FRAMES), b"")
        if len(data) < 9 or head[-1][0] != segments.SCAN:
            raise Unreadable("truncated or damaged: a JPEG header cannot be read")
        bits, rows, columns, channels = struct.unpack_from(">BHHB", data)
        luminance, colour = (divmod(factors, 16) for factors in (data[7], data[-2]))
        ratio = (luminance[0] // max(colour[0], 1), luminance[1] // max(colour[1], 1))
        return cls(bits, (rows, columns), channels, _SUBSAMPLINGS.get(ratio, "420"))


@dataclass(frozen=True)
class Jpeg:
    """A picture without its metadata, or whatever followed it, such as a phone's depth map or video."""

    head: list[Segment]
    scans: bytes
    ended: bool  # by the marker that should end it

    @classmethod
    def parse(cls, data: bytes) -> "Jpeg":
        file = io.BytesIO(data)
        found = list(segments.read_head(file))
        head = [_PLAIN_JFIF] * bool(segments.named(found, segments.JFIF, b"JFIF\0"))  # it implies YCbCr
        head += [each for each in found if each[0] < segments.JFIF or each[0] == segments.ADOBE]
        end = data.find(segments.END, file.tell())
        return cls(head, data[file.tell() : end if end >= 0 else None], end >= 0)

    @functools.cached_property
    def frame(self) -> Frame:
        return Frame.of(self.head)

    def __bytes__(self) -> bytes:
        return b"".join((segments.START, segments.packed(self.head), self.scans, segments.END))

    @property
    def is_common(self) -> bool:
        """Of a kind that every reader decodes."""
        return self.frame.bits == 8 and any(marker in (*_SEQUENTIAL, _PROGRESSIVE) for marker, _ in self.head)

    def with_rows(self, rows: int) -> "Jpeg":
        head = [
            (marker, data[:1] + rows.to_bytes(2) + data[3:] if marker in _FRAMES else data)
            for marker, data in self.head
        ]
        return replace(self, head=head)

    def late_rows(self) -> int:
        """The height that a scanner adds after the pixels, once it knows it; 0 if there is none."""
        found = re.search(rb"\xff\xdc\x00\x04(..)", self.scans, re.DOTALL)
        return int.from_bytes(found[1]) if found else 0

    def lossy(self) -> Lossy:
        rows, columns = self.frame.shape
        return Lossy("jpeg", len(self.scans), rows * columns, self.quality(), self.frame.subsampling)

    def quality(self) -> int:
        return _quality_of(self.head)

    def check(self) -> None:
        if self.is_damaged():
            raise Unreadable("truncated or damaged: part of a page's JPEG data cannot be decoded")

    def is_damaged(self) -> bool:
        head, sequential = self.head, any(marker in _SEQUENTIAL for marker, _ in self.head)
        if sequential:  # only the first warning is heard, so it must not be of these unused fields
            head = [*head[:-1], (segments.SCAN, head[-1][1][:-3] + b"\0\x3f\0")]
        frame, data = self.frame, bytes(replace(self, head=head))
        pixels, heard = libtiff.try_decoding(
            libtiff.wrapped(data, libtiff.JPEG, frame.shape, frame.channels, frame.bits)
        )
        if any(map(self._means_damage, heard)) or not (sequential or self.ended):  # cut between two scans
            return True
        # A TIFF cannot hold every kind of JPEG. One that is cut short would decode whatever came next.
        return pixels is None and not np.array_equal(
            self.decode(), replace(self, scans=self.scans + b"more data" * 8).decode()
        )

    def _means_damage(self, warning: str) -> bool:
        if not (left_over := _LEFT_OVER.search(warning)):
            return "Corrupt JPEG data" in warning
        # Padding is all left over. Zeros that stand in for lost data are partly decoded.
        padding = len(self.scans) - len(self.scans.rstrip(self.scans[-1:])) if left_over[2] == "d9" else 0
        count = int(left_over[1])
        return count > _STRAY_BYTES and abs(count - padding) > _STRAY_BYTES

    def decode(self, space: str | None = None) -> Array:
        """The samples, with CMYK as it is stored. `space` overrides the colour space that it implies."""
        wanted = {1: "GRAYSCALE", 3: "RGB", 4: "CMYK"}.get(self.frame.channels)
        pixels = imagecodecs.jpeg8_decode(bytes(self), colorspace=space, outcolorspace=wanted)
        return samples.full_range(pixels, (1 << self.frame.bits) - 1)


def holds(page: Page) -> bool:
    return page.bits == 8 and not page.has_alpha and max(page.shape) <= LONGEST_SIDES["jpeg"]


def encode(page: Page, settings: WriteSettings) -> bytes:
    """CMYK is inverted, as readers expect."""

    def at(level: int) -> bytes:
        if page.cmyk:
            with samples.inverted(page.pixels) as light:
                return bytes(imagecodecs.jpeg8_encode(light, level, colorspace="cmyk", outcolorspace="cmyk"))
        return _encoded(page.pixels, level, subsampling_for(page))

    return quality.compress(at, page.shape[0] * page.shape[1], page.lossy, settings)


def _encoded(pixels: Array, level: int, subsampling: str) -> bytes:
    optimise = pixels.size < _LARGEST_OPTIMISED
    return bytes(
        imagecodecs.jpeg8_encode(
            np.ascontiguousarray(pixels), level, subsampling=subsampling, optimize=optimise
        )
    )


def subsampling_for(page: Page) -> str:
    """A lossless source gets no subsampling, which smears coloured text."""
    return page.lossy.subsampling if page.lossy and page.channels == 3 else "444"


def _quality_of(head: list[Segment]) -> int:
    """The level at which libjpeg's own table for luminance is most like this picture's."""
    steps = _luminance_steps(head)
    if steps is None:  # lossless JPEG
        return quality.FULL_QUALITY
    levels = np.arange(1, 101)[:, None]
    percents = np.where(levels < 50, 5000 // levels, 200 - 2 * levels)
    tables = ((_standard_steps() * percents + 50) // 100).clip(1, 255)
    return int(np.abs(np.log(tables / np.maximum(steps, 1)).mean(axis=1)).argmin()) + 1


@functools.cache
def _standard_steps() -> Array:
    steps = _luminance_steps(Jpeg.parse(_encoded(np.zeros((8, 8), np.uint8), 50, "444")).head)
    assert steps is not None
    return steps


def _luminance_steps(head: list[Segment]) -> Array | None:
    data = next((data for marker, data in head if marker == segments.TABLES), None)
    return np.frombuffer(data, ">u2" if data[0] >> 4 else "u1", 64, 1).astype(int) if data else None
