"""The work on one file, which is the same on a thread and on a cluster's worker."""

import math
import time
from dataclasses import replace
from pathlib import Path

from toolkit.atomic import Overtaken, replacing, stamp
from toolkit.batch.jobs import Job, Options, Outcome, PageOutcome
from toolkit.batch.page_run import PageRun, Progress
from toolkit.batch.record import Record, content_hash, place
from toolkit.batch.reruns import is_up_to_date, own_record
from toolkit.batch.sizing import Sizing, size_pages
from toolkit.errors import TkError
from toolkit.pages.document import Document, open_document
from toolkit.pages.page import Header
from toolkit.pages.reading import format_of, reading
from toolkit.permissions import restrict


def run_job(job: Job, options: Options, progress: Progress = lambda share: None) -> Outcome:
    """Make the job's output unless it is up to date. A failure is returned, so that others go on."""
    started = time.perf_counter()
    try:
        try:
            outcome = _skip_or_make(job, options, progress)
        except Overtaken:  # what the other program wrote is judged like any existing file
            outcome = _skip_or_make(job, options, progress)
    except TkError as error:
        outcome = Outcome(job.source, job.target, "failed", str(error))
    except Exception as error:
        cause = "not enough memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        outcome = Outcome(job.source, job.target, "failed", f"{job.source}: cannot be enlarged: {cause}")
    return replace(outcome, seconds=time.perf_counter() - started)


def _skip_or_make(job: Job, options: Options, progress: Progress) -> Outcome:
    seen, inputs = stamp(job.target), {path: stamp(path) for path in job.files}
    occupied = bool(seen) and job.target.is_file() and job.target.stat().st_size > 0
    if occupied and options.skip_existing:
        return Outcome(job.source, job.target, "skipped")
    record = _wanted_record(job, options)
    if occupied and not options.force:
        found = own_record(job, record)
        if is_up_to_date(found, record, options):
            stores = tuple(found.stores)
            return Outcome(job.source, job.target, "skipped", doubtful=found.doubtful_pages, stores=stores)

    with open_document(job.parts or job.source, job.format, options.write) as document:
        sizings = size_pages(document.headers, options, bound=bool(job.parts))
        document.check_room([sizing.shape for sizing in sizings])
        _make_folders(job)
        made_from = (*job.files, *job.folders)
        with replacing(job.target, made_from=made_from, seen=None if options.force else seen) as temporary:
            outcome = _write(
                job, document, sizings, record, temporary, PageRun(job.format, options, progress)
            )
            for path, before in inputs.items():
                if stamp(path) != before:
                    raise TkError(f"{path}: it changed while tk was reading it; run again")
    return outcome


def _wanted_record(job: Job, options: Options) -> Record:
    for path in job.files:
        format_of(path)  # refuses what must not even be hashed, such as a named pipe
    with reading(job.source):
        content = content_hash(job.files)
    return Record(content, options.shaping(), [], None if job.piped else place(job.source, job.target))


def _make_folders(job: Job) -> None:
    """A new folder that mirrors one of the input's is no more open than that."""
    mirrored = {} if job.parts else dict(zip(job.target.parents, job.folders, strict=False))
    try:
        new = [folder for folder in mirrored if not folder.exists()]
        job.target.parent.mkdir(parents=True, exist_ok=True)
        for folder in new:
            restrict(folder, folder.stat(), [mirrored[folder]])
    except OSError as error:
        raise TkError(f"{job.target}: cannot make its folder: {error.strerror}") from error


def _write(
    job: Job, document: Document, sizings: list[Sizing], record: Record, path: Path, run: PageRun
) -> Outcome:
    options, pairs = run.options, list(zip(document.headers, sizings, strict=True))
    # From PDF to PDF the headers are of images, and several may lie on one page.
    numbers = [each.number if document.edit else n for n, each in enumerate(document.headers, 1)]
    factors = sorted({sizing.factor for sizing in sizings if sizing.factor})
    stores = [(factor, options.recipe.identity(factor)) for factor in factors]
    record = replace(record, stores=stores).with_room_for(max(numbers, default=0))
    # From PDF to PDF, an image that nothing changes keeps its bytes.
    recoded = not document.edit or options.write.bilevel or options.write.quality
    chosen = [index for index, sizing in enumerate(sizings) if sizing.factor or recoded]
    raw_bytes = sum(_raw_bytes(header, sizing, options) for header, sizing in pairs)

    with document.writer(path, str(record), chosen, raw_bytes) as write:
        legibilities = dict(zip(chosen, run.all([pairs[index] for index in chosen], write), strict=True))
    pages = [
        PageOutcome(number, sizing.shape, sizing.dpi, sizing.factor, *legibilities.get(index, ()))
        for index, (number, sizing) in enumerate(zip(numbers, sizings, strict=True))
    ]
    doubtful = sorted({page.number for page in pages if page.doubtful})
    record.seal(path, doubtful)
    notes = dict.fromkeys(
        [*document.notes, *(note for sizing in sizings for note in sizing.notes), *run.notes]
    )
    return Outcome(
        job.source,
        job.target,
        "done",
        notes=tuple(notes),
        pages=tuple(pages),
        doubtful=tuple(doubtful),
        stores=tuple(stores),
        primitives=run.primitives,
        well_matched=run.well_matched,
    )


def _raw_bytes(header: Header, sizing: Sizing, options: Options) -> float:
    turns_grey = options.grey or sizing.shape[0] < header.shape[0] or sizing.shape[1] < header.shape[1]
    return math.prod(sizing.shape) * max(header.pixel_bits / 8, turns_grey)
