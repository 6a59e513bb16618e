"""One pool of threads for all kernels.

Numba's own `parallel=True` is avoided: its OpenMP layer kills forked children and its work queue
aborts when two threads enter it.
"""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

_T = TypeVar("_T")
_R = TypeVar("_R")

_requested: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on; None means all the cores that the process is allowed."""
    global _requested
    _requested = count


def thread_count() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _requested or math.ceil(min(allowed or 1, _cpu_quota()))


@functools.cache
def _cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that the process's control groups, and those above them, allow."""
    quotas = [math.inf]
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]  # version 1, 2
            group = PurePosixPath(path.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controllers / part for part in (group, *group.parents)):
                with contextlib.suppress(OSError, ValueError):
                    time, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                    quotas.append(time / period)
    return min(quota for quota in quotas if quota > 0)  # no limit is written -1, or "max"


class cached_property(functools.cached_property[_T]):
    """Without the lock that Python 3.11 shares between all instances, on which a forked child can hang."""

    def __init__(self, function: Callable[[Any], _T]) -> None:
        super().__init__(function)
        self.lock = contextlib.nullcontext()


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
