"""What every writer is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from toolkit.pages.page import Page
from toolkit.pages.settings import DEFAULT_SETTINGS, WriteSettings

AddPage = Callable[[Page], None]


@dataclass(frozen=True)
class Output:
    path: Path
    record: str = ""  # of how it was made; it is written verbatim and uncompressed
    settings: WriteSettings = DEFAULT_SETTINGS
    raw_bytes: float = 0  # of all its pages, uncompressed
    notes: list[str] = field(default_factory=list)  # for the user, of whatever cannot be written

    def coded(self, page: Page, format: str) -> bytes | None:
        """The source's own data in `format`, if it can be written as it is, and so lose no more."""
        wanted = page.lossy and page.lossy.format == format
        return page.coded if wanted and not (self.settings.quality or self.settings.lossless) else None
