"""HEIC and AVIF, which share a container. Each image is a page, unless it is a part or preview of another."""

import io
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from PIL import Image

from toolkit.compute.arrays import Array
from toolkit.pages import pillow, profiles
from toolkit.pages.codecs.boxes import boxes_in, read_boxes
from toolkit.pages.failures import Unreadable
from toolkit.pages.formats import sniff
from toolkit.pages.page import Header, Page
from toolkit.pages.quality import Lossy

_UNSTATED = 2  # a colour code


@contextmanager
def open_headers(path: Path) -> Iterator[list[Header]]:
    with (_open_avif if sniff(path) == "avif" else _open_heic)(path) as headers:
        yield headers


@contextmanager
def _open_heic(path: Path) -> Iterator[list[Header]]:
    try:
        import pillow_heif
    except ImportError:
        raise Unreadable("reading HEIC needs pillow-heif: install tk with its extra [heic]") from None
    pillow_heif.register_heif_opener()
    headers = []
    with pillow.open_frames(path, "HEIF") as (image, decoders):
        for index, decode in enumerate(decoders):
            image.seek(index)
            nclx = image.info.get("nclx_profile") or {}
            codes = [nclx.get(key, _UNSTATED) for key in ("color_primaries", "transfer_characteristics")]
            headers.append(_header(image, decode, codes, path.stat().st_size // len(decoders), turned=True))
        yield headers


@contextmanager
def _open_avif(path: Path) -> Iterator[list[Header]]:
    with path.open("rb") as file:
        meta = dict(boxes_in(next((data for _, data in read_boxes(file, [b"meta"])), b"")[4:]))
    items, size = _images(meta), path.stat().st_size
    if len(items) < 2:
        with pillow.open_frames(path, "AVIF") as (image, decoders):
            yield [_header(image, decode, _colour_codes(meta), size // len(decoders)) for decode in decoders]
        return

    def opened(item: bytes) -> Image.Image:
        """Pillow reads only the primary image, so it is shown a copy that names this one."""
        primary = b"pitm" + meta[b"pitm"]
        named = primary[:8] + item.rjust(len(primary) - 8, b"\0")
        return pillow.open_image(io.BytesIO(path.read_bytes().replace(primary, named, 1)), "AVIF")

    def decode(item: bytes) -> Array:
        return pillow.pixels_of(opened(item))

    yield [
        _header(opened(item), partial(decode, item), _colour_codes(meta), size // len(items))
        for item in items
    ]


def _header(
    image: Image.Image, decode: Callable[[], Array], codes: Sequence[int], size: int, turned: bool = False
) -> Header:
    icc, lossy = image.info.get("icc_profile"), Lossy("heif", size, image.width * image.height)

    def page() -> Page:
        pixels = decode()
        return Page(pixels, icc=icc or profiles.from_code_points(codes[0], codes[1], pixels), lossy=lossy)

    return replace(pillow.stored(image, page), turned=turned).header()


def _images(meta: dict[bytes, bytes]) -> list[bytes]:
    """The ids of an AVIF's pictures, without hidden ones, tiles, thumbnails and alpha planes."""
    listing, references = meta.get(b"iinf", bytes(6)), meta.get(b"iref", bytes(4))
    items = []
    for _, entry in boxes_in(listing[8 if listing[0] else 6 :]):
        width = 4 if entry[0] > 2 else 2
        if entry[6 + width : 10 + width] in (b"av01", b"grid") and not entry[3] & 1:
            items.append(entry[4 : 4 + width])
    width, parts = 4 if references[0] else 2, set()
    for kind, data in boxes_in(references[4:]):
        targets = [data[start : start + width] for start in range(width + 2, len(data), width)]
        if kind in (b"thmb", b"auxl"):
            parts.add(data[:width])
        elif kind == b"dimg":  # a grid's tiles; or a picture and then its gain map
            parts.update(targets if data[:width] in items else targets[1:])
    return [item for item in items if item not in parts]


def _colour_codes(meta: dict[bytes, bytes]) -> tuple[int, ...]:
    """An AVIF's primaries and transfer curve, which Pillow does not pass on."""
    properties = boxes_in(dict(boxes_in(meta.get(b"iprp", b""))).get(b"ipco", b""))
    stated = [data for kind, data in properties if kind == b"colr" and data.startswith(b"nclx")]
    return struct.unpack_from(">HH", stated[0], 4) if stated else (_UNSTATED, _UNSTATED)
