"""The options by which `tk build-db` and `tk train-nn` are given pages to learn from."""

from pathlib import Path
from typing import Annotated

import typer

from toolkit.cli.common import checked_blur
from toolkit.errors import TkError, UsageError

Scans = Annotated[
    list[Path] | None,
    typer.Argument(metavar="SCAN...", help="Sharp scans, photos or PDFs, or folders of them."),
]
Blur = Annotated[
    float | None,
    typer.Option(
        metavar="SIGMA",
        callback=checked_blur,
        help="Learn for this one Gaussian blur, in sharp pixels (the paper's is 1.4 at x3), "
        "and not for a range of blur, noise and JPEG.",
    ),
]
CapturedPairs = Annotated[
    list[tuple[Path, Path]] | None,
    typer.Option(
        "--pair",
        metavar="LOW HIGH",
        help="A coarse and a sharp capture of one sheet. May be repeated.",
    ),
]


def captures(scans: list[Path] | None, pairs: list[tuple[Path, Path]] | None) -> list[tuple[Path, ...]]:
    """`(scan,)` for each image, and `(low, high)` for each pair."""
    from toolkit.pages import find_images

    if not scans and not pairs:
        raise UsageError("give sharp scans, or --pair LOW HIGH")
    found: list[tuple[Path, ...]] = []
    for scan in scans or []:  # one that is missing fails like any unreadable one, when it is read
        found += [(path,) for path in (find_images([scan]) if scan.is_dir() else [scan])]
    found += pairs or []
    if not found:
        raise TkError(f"{', '.join(map(str, scans or []))}: no images")
    return found
