"""PNG, PNM and JPEG 2000 of more than 8 bits, whose colour Pillow would silently cut to 8."""

import re
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from toolkit.compute.arrays import Array
from toolkit.pages.reading import Unreadable
from toolkit.pages.samples import full_range

_PNG_DEPTH = 24  # the offset of that byte in the file
_CODESTREAM = b"\xff\x4f\xff\x51"
_CODESTREAM_DEPTH = 42  # the offset of the first component's


def read(path: Path, image: Image.Image) -> Array | None:
    """The samples of the file that is open as `image`, or None if Pillow's will do."""
    if image.format == "PPM":
        return _pnm(path, image)
    if image.format == "JPEG2000":
        return jpeg2000(path.read_bytes())
    if image.format == "PNG" and not image.tell():
        with path.open("rb") as file:
            if file.read(_PNG_DEPTH + 1)[-1] == 16:
                return imagecodecs.png_decode(path.read_bytes())
    return None


def jpeg2000(data: bytes) -> Array | None:
    depth = data[data.index(_CODESTREAM) + _CODESTREAM_DEPTH] + 1  # the top bit means signed
    return full_range(imagecodecs.jpeg2k_decode(data), (1 << depth) - 1) if 8 < depth <= 32 else None


def _pnm(path: Path, image: Image.Image) -> Array | None:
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
