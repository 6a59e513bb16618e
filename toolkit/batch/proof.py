"""The page of `--report`: the user's own files before and after, read back from the disk."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from toolkit.batch.jobs import Job, Outcome
from toolkit.compute.arrays import Array
from toolkit.errors import TkError
from toolkit.measure import html
from toolkit.measure.excerpts import cut_excerpt
from toolkit.pages.fitting import fit
from toolkit.pages.page import Page
from toolkit.pages.reading import open_pages

_MOST_VIEWS = 60  # keeps the page to some 15 MB
_WHOLE = 360  # pixels on the longer side of a page's overview


@dataclass(frozen=True)
class _Row:
    name: str
    status: str
    bytes_in: int
    bytes_out: int
    doubtful: tuple[int, ...]
    remarks: list[str]


@dataclass(frozen=True)
class _View:
    name: str
    doubtful: bool
    caption: str
    before: Array
    after: Array
    whole: Array


def check(path: Path, jobs: Sequence[Job], others: Sequence[Path]) -> None:
    html.check_path(path, [*others, *(file for job in jobs for file in (*job.files, job.target))])
    folder = path.resolve().parent
    if not (folder.is_dir() or any(folder in job.target.resolve().parents for job in jobs)):
        raise TkError(f"{path}: cannot write: its folder does not exist")


def write(path: Path, root: Path, jobs: Sequence[Job], outcomes: Sequence[Outcome]) -> None:
    """`root` is the command's IN. Names start below it: a report gets passed on, and folders are private."""
    by_source = {job.source: job for job in jobs}
    made = {by_source[each.source]: each for each in outcomes if not each.error}
    rows = [_row(root, by_source.get(each.source), each) for each in outcomes]
    rows.sort(key=lambda row: (not row.doubtful, row.status != "failed"))
    views = list(itertools.islice(_views(root, made), _MOST_VIEWS))
    made_from = {each for job in made for each in (*job.files, *job.folders)}
    html.write_page(path, "proof.html", list(made_from), rows=rows, views=views, most=_MOST_VIEWS)


def _name(root: Path, path: Path) -> str:
    return path.absolute().name if path == root else path.relative_to(root).as_posix()


def _row(root: Path, job: Job | None, outcome: Outcome) -> _Row:
    name = _name(root, outcome.source)
    if outcome.error or not job:
        cause = str(outcome.error).replace(f"{outcome.source}: ", "")
        if outcome.target:
            cause = cause.replace(str(outcome.target), outcome.target.name)
        cause = cause.replace(f"{root}/", "").replace(str(outcome.source), name)
        return _Row(name, outcome.status, 0, 0, (), [cause])
    bytes_in = sum(file.stat().st_size for file in job.files)
    return _Row(name, outcome.status, bytes_in, job.target.stat().st_size, outcome.doubtful, [*outcome.notes])


def _views(root: Path, made: dict[Job, Outcome]) -> Iterator[_View]:
    """The doubtful pages; then every file's first page, then every second page, and so on."""
    wanted = [(job, number) for job, outcome in made.items() for number in outcome.doubtful]
    ended: set[Job] = set()
    others = (
        (job, number)
        for number in range(1, _MOST_VIEWS + 1)
        for job, outcome in made.items()
        if job not in ended and number not in outcome.doubtful
    )
    for job, number in itertools.chain(wanted, others):
        try:
            view = _view(root, job, number, number in made[job].doubtful)
        except TkError as error:
            logging.getLogger("toolkit").info("%s; the report does not show it", error)
            view = None
        if view:
            yield view
        else:
            ended.add(job)


def _view(root: Path, job: Job, number: int, doubtful: bool) -> _View | None:
    """Of the output's page of that number, if it has one."""
    with open_pages(job.target) as headers:
        if number > len(headers):
            return None
        after = headers[number - 1].load()
    for file in job.files:
        with open_pages(file) as headers:
            if number <= len(headers):
                name = _name(root, file) + f", page {number}" * (len(headers) > 1)
                return _compared(name, doubtful, headers[number - 1].load(), after)
            number -= len(headers)
    return None


def _compared(name: str, doubtful: bool, before: Page, after: Page) -> _View:
    finer = max(before, after, key=lambda page: math.prod(page.shape))
    shape = finer.shape
    # Where each pixel of the excerpt lies, as shares of the page's height and width.
    down, across = ((np.arange(side) + 0.5) / side for side in shape)
    shares = {"down": np.broadcast_to(down[:, None], shape), "across": np.broadcast_to(across, shape)}
    window = cut_excerpt(finer.grey(), shares).wide
    down, across = window["down"][:, 0], window["across"][0]

    whole = Image.fromarray(_sampled(finer, *(_overview(side, max(shape)) for side in shape))).convert("RGB")
    whole.thumbnail((_WHOLE, _WHOLE))
    box = across[0] * whole.width, down[0] * whole.height, across[-1] * whole.width, down[-1] * whole.height
    ImageDraw.Draw(whole).rectangle(box, outline="#0b62a4", width=2)
    caption = (
        f"The input ({_described(before)}) on the left, and the result ({_described(after)}) on the right."
    )
    excerpts = _sampled(before, down, across), _sampled(after, down, across)
    return _View(name, doubtful, caption, *excerpts, np.asarray(whole))


def _overview(side: int, longest: int) -> Array:
    """Four samples for each pixel of the overview, so that text averages to grey."""
    count = max(min(side, side * 4 * _WHOLE // longest), 1)
    return (np.arange(count) + 0.5) / count


def _sampled(page: Page, down: Array, across: Array) -> Array:
    """The pixels nearest to these places, as 8-bit grey or RGB."""
    rows, columns = page.shape
    page = replace(
        page, pixels=page.pixels[np.ix_((down * rows).astype(int), (across * columns).astype(int))]
    )
    for format in "jpeg", "png":  # the one holds only 8 bits, and the other no CMYK
        page, _ = fit(page, format)
    return page.pixels


def _described(page: Page) -> str:
    rows, columns = page.shape
    return f"{columns}×{rows}" + (f", {page.dpi[0]:.0f} dpi" if page.dpi else "")  # noqa: RUF001
