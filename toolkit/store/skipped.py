"""The captures that could teach a store nothing, so that a nightly run does not examine them again.

They are noted beside the store, since a change to it would make all its outputs out of date.
"""

import json
from contextlib import suppress
from pathlib import Path

from toolkit import __version__
from toolkit.atomic import replacing
from toolkit.errors import TkError
from toolkit.store.contents import Settings

Skipped = dict[str, list[str]]  # by a capture's digest, the reason for each of its pages


def load_skipped(store_path: Path, settings: Settings) -> Skipped:
    try:
        noted = json.loads(_beside(store_path).read_bytes())[_conditions(settings)]
        return {digest: list(map(str, reasons)) for digest, reasons in noted.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def save_skipped(skipped: Skipped, store_path: Path, settings: Settings) -> None:
    """Call within `writing_turn`. A failure only costs the next run some time."""
    if skipped != load_skipped(store_path, settings):
        with suppress(TkError), replacing(_beside(store_path), made_from=[store_path]) as temporary:
            temporary.write_text(json.dumps({_conditions(settings): skipped}))


def _beside(store_path: Path) -> Path:
    target = store_path.resolve()
    return target.with_name(f".{target.name}.skipped")


def _conditions(settings: Settings) -> str:
    return f"{__version__} {settings}"
