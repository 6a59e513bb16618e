"""Running jobs in this process."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolkit.batch.jobs import Job, Options, Outcome
from toolkit.batch.one_file import run_job
from toolkit.compute.threads import thread_count

_FILES_AT_ONCE = 3  # one being decoded, one resized and one encoded


def run_locally(
    jobs: Sequence[Job], options: Options, progress: Callable[[float, float], None]
) -> Generator[Outcome, None, None]:
    """Each job's outcome, in order. `progress` gets the files done, with fractions, and in all."""
    shares: dict[Path, float] = {}
    finished = 0

    def run(job: Job) -> Outcome:
        def advance(share: float) -> None:
            shares[job.target] = share
            progress(finished + sum(shares.copy().values()), len(jobs))

        return run_job(job, options, advance)

    pool = ThreadPoolExecutor(_FILES_AT_ONCE if thread_count() > 1 else 1, "tk-file")
    try:
        for job, outcome in zip(jobs, pool.map(run, jobs), strict=True):
            shares.pop(job.target, None)
            finished += 1
            progress(finished + sum(shares.copy().values()), len(jobs))
            yield outcome
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
