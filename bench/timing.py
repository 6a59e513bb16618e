"""Timing commands and calls, and printing the results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

WORK = Path("build/bench").resolve()
TK = [sys.executable, "-m", "toolkit"]
# These make OpenBLAS pick slower kernels, which would flatter tk.
PEER_ENVIRONMENT = {"OPENBLAS_CORETYPE": None, "OPENBLAS_L2_SIZE": None}
# A child's peak memory starts from its parent's, so a small go-between starts the command.
_GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, done.stdout)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float = 0  # at the peak, with mapped files
    output: str = ""


def run(*command: object, repeats: int = 1, environment: Mapping[str, str | None] | None = None) -> Timing:
    """The quickest of several runs of a whole process."""
    variables = {name: value for name, value in {**os.environ, **(environment or {})}.items() if value}
    timings = []
    for _ in range(repeats):
        words = [sys.executable, "-c", _GO_BETWEEN, *map(str, command)]
        done = subprocess.run(words, env=variables, stdout=subprocess.PIPE, text=True, check=True)
        seconds, megabytes, output = done.stdout.split(" ", 2)
        timings.append(Timing(float(seconds), float(megabytes), output))
    return min(timings, key=lambda timing: timing.seconds)


def call(function: Callable[[], object], repeats: int = 3) -> Timing:
    """The quickest of several calls in this process."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return Timing(min(seconds))


def report(name: str, timing: Timing, remark: str = "", per: int = 1) -> None:
    memory = f"{timing.megabytes:6.0f} MB" if timing.megabytes else ""
    print(f"{name:58} {timing.seconds / per:8.3f} s {memory:9}  {remark}", flush=True)
