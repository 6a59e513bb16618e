"""TIFF: Group 4 for bilevel pages, Deflate for all others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, TiffFile, TiffWriter

from toolkit import __version__
from toolkit.compute.threads import thread_count
from toolkit.pages import encoders
from toolkit.pages.page import TAG_NUMBERS, Page

_CLASSIC_LIMIT = 4e9  # bytes; many programs cannot read BigTIFF, so it is for larger files only
_WRITE_BUFFER = 1 << 24


@contextmanager
def tiff_writer(path: Path, record: str, raw_bytes: float) -> Iterator[Callable[[Page], None]]:
    bilevel: list[bool] = []

    def add(page: Page) -> None:
        software = f"tk {__version__}" if bilevel else record
        bilevel.append(page.pixels.dtype == np.bool_)
        tiff.write(
            **(_bilevel(page) if bilevel[-1] else _continuous(page)),
            compression=COMPRESSION.ADOBE_DEFLATE,
            resolution=page.dpi,
            resolutionunit="inch" if page.dpi else "none",
            iccprofile=page.icc,
            description=page.tags.get("Description", "").encode() or None,
            extratags=[
                (TAG_NUMBERS[name], "s", 0, text.encode(), False)
                for name, text in page.tags.items()
                if name != "Description"
            ],
            software=software,
            metadata=None,
        )

    with TiffWriter(path, bigtiff=raw_bytes > _CLASSIC_LIMIT, ome=False) as tiff:
        yield add
    # tifffile takes ready-made strips, but only under the name of a compression that it can write.
    if any(bilevel):
        with TiffFile(path, mode="r+") as written:
            for index in np.flatnonzero(bilevel):
                written.pages[int(index)].aspage().tags["Compression"].overwrite(COMPRESSION.CCITTFAX4)


def _bilevel(page: Page) -> dict[str, Any]:
    return {
        "data": iter([encoders.group4(page.pixels)]),
        "shape": page.pixels.shape,
        "dtype": bool,
        "rowsperstrip": len(page.pixels),
        "photometric": "miniswhite",
    }


def _continuous(page: Page) -> dict[str, Any]:
    return {
        "data": page.pixels,
        "photometric": "separated" if page.cmyk else "rgb" if page.channels >= 3 else "minisblack",
        "planarconfig": "contig" if page.channels > 1 else None,
        "extrasamples": ["unassalpha"] if page.has_alpha else None,
        "predictor": True,
        "compressionargs": {"level": encoders.DEFLATE_LEVEL},
        "maxworkers": thread_count(),
        "buffersize": _WRITE_BUFFER,
    }
