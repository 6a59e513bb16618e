"""One pool of threads for all kernels.

Numba's own `parallel=True` is avoided: its OpenMP layer kills forked children and its work queue
aborts when two threads enter it.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")
_R = TypeVar("_R")

_requested: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on; None means every core that the process may run on."""
    global _requested
    _requested = count


def thread_count() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _requested or allowed or 1


@functools.cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(count, "tk", initializer=lambda: setattr(_worker, "active", True))


def parallel_map(function: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    """`function` of each item, in order. Calls from within the pool run on their own thread."""
    jobs = list(items)
    if len(jobs) < 2 or thread_count() == 1 or hasattr(_worker, "active"):
        return [function(job) for job in jobs]
    return list(_pool(thread_count(), os.getpid()).map(function, jobs))


def parallel_ranges(function: Callable[[int, int], _R], total: int, step: int) -> list[_R]:
    """`function(start, stop)` over `range(total)` in pieces of `step`, whatever the thread count."""
    return parallel_map(lambda start: function(start, min(start + step, total)), range(0, total, step))
