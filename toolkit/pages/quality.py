"""How hard a lossy page is compressed: about as its source was."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from toolkit.pages.settings import WriteSettings

FULL_QUALITY = 95  # where a lossless page must become a JPEG
# Three times the size is nine times the pixels, and may take a little under seven times the bytes.
_GROWTH = math.log(6.8, 9)
_STEPS_DOWN = (5, 12, 20, 30, 42, 55)  # of quality, towards that size
_LOWEST_QUALITY = 30  # to which they may lead; less would spoil the page
_USUAL_QUALITY = 85  # tried first where the source's is not known
_FAR_SMALLER = 0.4  # of the size allowed; at its source's quality, a page takes about 0.6


@dataclass(frozen=True)
class Lossy:
    """How a source was compressed."""

    format: str
    size: int  # in bytes
    pixels: int
    quality: int | None = None  # on JPEG's scale, which only a JPEG's own tables tell
    subsampling: str = "420"


def is_lossy(source: Lossy | None, settings: WriteSettings) -> bool:
    """Whether to write lossily, in a format that leaves the choice."""
    return not settings.lossless and bool(source or settings.quality)


def compress(
    encode: Callable[[int], bytes], pixels: int, source: Lossy | None, settings: WriteSettings
) -> bytes:
    """`encode` of the quality asked for, or else of the source's, lowered if the page grows too much."""
    if settings.quality or not source:
        return encode(settings.quality or FULL_QUALITY)
    if pixels <= source.pixels:
        return encode(source.quality or _USUAL_QUALITY)
    allowed = source.size * (pixels / source.pixels) ** _GROWTH
    level = source.quality or _USUAL_QUALITY
    data = encode(level)
    if not source.quality and len(data) < _FAR_SMALLER * allowed:  # so the source's was higher
        finer = encode(FULL_QUALITY)
        return finer if len(finer) <= allowed else data
    for step in _STEPS_DOWN:
        if len(data) <= allowed or level - step < _LOWEST_QUALITY:
            break
        data = encode(level - step)
    return data
