"""What the reports of `compare --html` and `sr --report` share: one self-contained page of HTML."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from toolkit import __version__
from toolkit.atomic import check_writable, replacing
from toolkit.compute.arrays import Array
from toolkit.errors import TkError, UsageError

_SIGNATURE = b'<p class="note">Made by tk '  # in page.html


def check_path(path: Path, files: Iterable[Path]) -> None:
    """Refuse, before any work is done, a report that could not be written or would destroy something."""
    # `--html scans/*` must not take the first scan for the report, and a link is written through.
    if {path.suffix.lower(), path.resolve().suffix.lower()} - {".html", ".htm"}:
        raise UsageError(f"{path}: a report is written only to a file whose name ends in .html")
    if path.resolve() in {file.resolve() for file in files}:
        raise UsageError(f"{path}: the report would overwrite another file of this run")
    check_writable(path)
    if path.exists() and path.stat().st_size and _SIGNATURE not in path.read_bytes():
        raise TkError(f"{path}: it exists, and is not a report of tk's")


def write_page(path: Path, template: str, made_from: Sequence[Path], **values: Any) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("toolkit.measure", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = environment.get_template(template).render(version=__version__, picture=picture, **values)
    with replacing(path, made_from=made_from) as temporary:
        temporary.write_text(page, "utf-8", errors="backslashreplace")


def picture(pixels: Array, format: str = "png") -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format)
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"
