"""The record of how tk made a file."""

from pathlib import Path

from toolkit.pages.formats import WRITTEN, reader_of, sniff


def read_record(path: Path) -> str | None:
    """The text in the record's place, which other programs may have used too. Damaged files raise."""
    format = sniff(path)
    return reader_of(format).read_record(path) if format and format in WRITTEN.values() else None
