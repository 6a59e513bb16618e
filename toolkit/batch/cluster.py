"""Running jobs on a Dask cluster whose workers see the same files under the same paths."""

import logging
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from toolkit import __version__
from toolkit.atomic import clear_leftovers
from toolkit.batch.jobs import Job, Options, Outcome
from toolkit.batch.one_file import run_job
from toolkit.compute.threads import set_threads
from toolkit.errors import TkError

_CONNECT_SECONDS = 10


def run_on_cluster(
    address: str,
    threads: int | None,
    jobs: Sequence[Job],
    options: Options,
    progress: Callable[[float, float], None],
) -> Generator[Outcome, None, None]:
    """Each job's outcome as it finishes. Dask gives the jobs of a lost worker to another."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise TkError("--cluster needs Dask: install tk with its extra [cluster]") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each failure is reported below

    if options.recipe.file:
        options = replace(options, recipe=replace(options.recipe, file=options.recipe.file.absolute()))
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TkError(f"{address}: no Dask scheduler answers there") from error
    with client:
        if not client.nthreads():
            logging.getLogger("toolkit").info("waiting for the cluster's first worker")
        located = [job.absolute() for job in jobs]
        futures = client.map(
            _work, located, options=options, threads=threads, version=__version__, pure=False
        )
        asked = dict(zip(futures, jobs, strict=True))
        made = []
        for finished, future in enumerate(as_completed(futures, loop=client.loop), 1):
            job = asked[future]
            try:
                outcome = replace(future.result(), source=job.source, target=job.target)
            except Exception as error:
                cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
                outcome = Outcome(
                    job.source, job.target, "failed", f"{job.source}: the cluster failed: {cause}"
                )
            if outcome.status == "done":
                made.append(job.target)
            progress(finished, len(jobs))
            yield outcome
    clear_leftovers(*made)  # of workers that were killed


def _work(job: Job, options: Options, threads: int | None, version: str) -> Outcome:
    if version != __version__:
        raise TkError(f"a worker has tk {__version__}, not {version}")
    set_threads(threads)
    return run_job(job, options)
