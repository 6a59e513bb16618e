"""A comparison as one self-contained page of HTML."""

from collections.abc import Iterable
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from toolkit import __version__
from toolkit.atomic import replacing
from toolkit.errors import TkError, UsageError
from toolkit.measure import summary
from toolkit.measure.comparison import Comparison


def check_report(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, a report that could not be written or would destroy something."""
    # `--html scans/*` must not take the first scan for the report, and a link is written through.
    if {path.suffix.lower(), path.resolve().suffix.lower()} - {".html", ".htm"}:
        raise UsageError(f"{path}: a report is written only to a file whose name ends in .html")
    if path.resolve() in {file.resolve() for file in inputs}:
        raise UsageError(f"{path}: the report would overwrite an input")
    if not path.resolve().parent.is_dir():
        raise TkError(f"{path}: cannot write: its folder does not exist")
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise TkError("--html needs Matplotlib and Jinja: install tk with its extra [plot]")


def write_report(comparison: Comparison, path: Path) -> None:
    import jinja2

    from toolkit.measure import plots

    source = files("toolkit.measure").joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = template.render(
        version=__version__,
        table=summary.table(comparison),
        remarks=summary.remarks(comparison),
        labels=summary.LABELS,
        curves=comparison.curves,
        plots=plots,
        store=comparison.setup.store_name,
        pages=[  # by name alone: a report gets passed on, and the user's folders are private
            (file.path.name + f", page {number}" * (len(file.pages) > 1), trial)
            for file in comparison.files
            for number, trial in enumerate(file.pages, 1)
        ],
    )
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8", errors="backslashreplace")
