"""PBM, PGM and PPM. Pillow would silently cut 16-bit colour to 8."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from toolkit.compute.arrays import Array
from toolkit.pages import pillow
from toolkit.pages.failures import Unreadable
from toolkit.pages.page import Header, Page
from toolkit.pages.samples import full_range


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    def decode() -> Page:
        pixels = _samples(path, image)
        return Page(by_pillow() if pixels is None else pixels)

    with pillow.open_frames(path, "PPM") as (image, (by_pillow,)):
        yield [pillow.stored(image, decode).header()]


def _samples(path: Path, image: Image.Image) -> Array | None:
    """None if Pillow's will do."""
    start = image.tile[0].offset  # type: ignore[attr-defined]
    with path.open("rb") as file:
        magic, *_, last = re.sub(rb"#.*", b"", file.read(start)).split()
        shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
        count = int(np.prod(shape))
        if magic in (b"P1", b"P2", b"P3"):
            if magic != b"P3" or int(last) < 256:
                return None
            return full_range(np.fromfile(file, np.uint16, count, sep=" ").reshape(shape), int(last))
        dtype = np.dtype("u1" if magic == b"P4" or int(last) < 256 else ">u2")
        size = image.height * ((image.width + 7) // 8) if magic == b"P4" else count * dtype.itemsize
        data = file.read(size)
        if len(data) < size:
            raise Unreadable("truncated: part of the page is missing")
        if re.match(rb"\s*P[1-6]\s", file.read(8)):
            raise Unreadable("it holds several images; split them with pnmsplit")
    return None if magic == b"P4" else full_range(np.frombuffer(data, dtype).reshape(shape), int(last))
