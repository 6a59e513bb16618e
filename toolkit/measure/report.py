"""A comparison as a page of HTML."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from toolkit.errors import TkError
from toolkit.measure import html, summary
from toolkit.measure.comparison import Comparison


def check_report(path: Path, inputs: Iterable[Path]) -> None:
    html.check_path(path, inputs)
    if not path.resolve().parent.is_dir():
        raise TkError(f"{path}: cannot write: its folder does not exist")
    if not find_spec("matplotlib"):
        raise TkError("--html needs Matplotlib: install tk with its extra [plot]")


def write_report(comparison: Comparison, path: Path, folders: Iterable[Path]) -> None:
    """The report is no more readable than its scans, or than the `folders` that they came from."""
    from toolkit.measure import plots

    html.write_page(
        path,
        "report.html",
        [*folders, *(file.path for file in comparison.files)],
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
