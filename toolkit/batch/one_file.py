"""The work on one file, which is the same on a thread and on a cluster's worker."""

import hashlib
import math
import time
from contextlib import nullcontext
from dataclasses import replace

from toolkit.atomic import replacing
from toolkit.batch.jobs import Job, Options, Outcome
from toolkit.batch.page_run import PageRun, Progress, claim_memory
from toolkit.batch.sizing import size_page
from toolkit.errors import TkError
from toolkit.pages.document import Document, open_document
from toolkit.pages.provenance import Provenance, read_provenance
from toolkit.pages.reading import format_of, reading


def enlarge_file(job: Job, options: Options, progress: Progress = lambda share: None) -> Outcome:
    """Make the job's output unless it is up to date. A failure is returned, so that others go on."""
    started = time.perf_counter()
    try:
        outcome = _skip_or_make(job, options, progress)
    except TkError as error:
        outcome = Outcome(job.source, job.target, "failed", str(error))
    except Exception as error:
        cause = "not enough memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        outcome = Outcome(job.source, job.target, "failed", f"{job.source}: cannot be enlarged: {cause}")
    return replace(outcome, seconds=time.perf_counter() - started)


def _skip_or_make(job: Job, options: Options, progress: Progress) -> Outcome:
    occupied = job.target.is_file() and job.target.stat().st_size > 0
    if occupied and options.skip_existing:
        return Outcome(job.source, job.target, "skipped")
    format_of(job.source)  # refuses what must not even be hashed, such as a named pipe
    with reading(job.source), job.source.open("rb") as file:
        wanted = Provenance(hashlib.file_digest(file, "sha256").hexdigest(), options.shaping(), [])
    if occupied and not options.force:
        found = read_provenance(job.target)
        if found is None:
            raise TkError(f"{job.target}: it exists and tk did not write it; --force replaces it")
        if replace(found, stores=[]) == wanted and all(
            options.recipe.identity(f) == id for f, id in found.stores
        ):
            return Outcome(job.source, job.target, "skipped", stores=tuple(found.stores))
    with open_document(job.source, job.format) as document:
        return _make(job, document, wanted, options, progress)


def _make(job: Job, document: Document, record: Provenance, options: Options, progress: Progress) -> Outcome:
    sizings = []
    for header in document.headers:
        with claim_memory(header, header.shape) if options.dpi else nullcontext():  # it may be measured
            sizings.append(size_page(job.source, header, options))
    document.check_room([sizing.shape for sizing in sizings])
    factors = sorted({sizing.factor for sizing in sizings if sizing.factor})
    record = replace(record, stores=[(factor, options.recipe.identity(factor)) for factor in factors])
    chosen = [index for index, sizing in enumerate(sizings) if sizing.factor or not document.edit]
    raw_bytes = sum(
        math.prod(sizing.shape) * max(header.pixel_bits / 8, options.grey)
        for header, sizing in zip(document.headers, sizings, strict=True)
    )
    try:
        job.target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TkError(f"{job.target}: cannot make its folder: {error.strerror}") from error

    run = PageRun(job.format, options, progress)
    with (
        replacing(job.target) as temporary,
        document.writer(temporary, str(record), chosen, raw_bytes) as write,
    ):
        run.all([(document.headers[index], sizings[index]) for index in chosen], write)
    notes = dict.fromkeys([*document.notes, *(sizing.note for sizing in sizings if sizing.note), *run.notes])
    return Outcome(
        job.source,
        job.target,
        "done",
        None,
        tuple(notes),
        tuple(sizings),
        tuple(record.stores),
        run.primitives,
        run.well_matched,
    )
