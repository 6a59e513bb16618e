"""How pages are to be written."""

from dataclasses import dataclass
from typing import Literal

Kept = Literal["catalogue", "all", "none"]


@dataclass(frozen=True)
class WriteSettings:
    """By default a lossy page is written at about its source's quality, and any other losslessly."""

    quality: int | None = None  # 1 to 100, on JPEG's scale: lossy wherever the format allows it
    lossless: bool = False
    bilevel: bool = False  # cut each page into black and white
    metadata: Kept = "catalogue"


DEFAULT_SETTINGS = WriteSettings()
