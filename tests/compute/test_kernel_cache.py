"""Whatever is wrong with the cache, a kernel gives its result after one compilation at most."""

import errno
import os
import signal
import sys
import threading

import numba
import numpy as np
import pytest
from numba.core import event

from toolkit.compute import jit, kernel_cache
from toolkit.compute.arrays import F32x1

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
# Kept for good, as a module keeps its own. Freeing one takes LLVM's lock, which a fork would pass on held.
kernels = []


def first(values: F32x1) -> float:
    return values[0]


def compilations():
    """Of a new process's first call."""
    with event.install_recorder("numba:compile") as recorder:
        kernels.append(jit.kernel(first))
        assert kernels[-1](np.float32([7, 8])) == 7
    return sum(e.is_start and e.data["dispatcher"].py_func is first for _, e in recorder.buffer)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_package_folder", lambda *_: tmp_path / "cache")
    return tmp_path / "cache"


def refusal(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc", "checksum"])
@pytest.mark.parametrize("damage", ["cut", "zeroed", "deleted"])
def test_damage_is_repaired(cache, pattern, damage):
    assert compilations() == 1
    (file,) = cache.rglob(pattern)
    data = file.read_bytes()
    third = len(data) // 3
    file.write_bytes(data[:third] + (bytes(third) + data[2 * third :] if damage == "zeroed" else b""))
    if damage == "deleted":
        file.unlink()
    assert [compilations(), compilations()] == [1, 0]


def test_a_full_disk(monkeypatch):
    monkeypatch.setattr(os, "replace", refusal(errno.ENOSPC))
    assert [compilations(), compilations()] == [1, 1]


def test_a_folder_that_cannot_be_made(cache):
    cache.touch()
    assert compilations() == 1


def test_a_file_system_without_locks(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refusal(errno.ENOLCK))
    assert [compilations(), compilations()] == [1, 0]


def test_a_numba_with_other_insides_still_loads_from_the_cache(monkeypatch):
    assert compilations() == 1
    monkeypatch.delattr(numba.core.compiler_lock, "global_compiler_lock")
    assert compilations() == 0


def status_of_child(function):
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            os._exit(function())
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1]


@needs_fork
def test_a_fork_while_another_thread_compiles(monkeypatch):
    compiling = threading.Event()
    monkeypatch.setattr(kernel_cache, "_announce", compiling.set)
    thread = threading.Thread(target=compilations)
    thread.start()
    assert compiling.wait(60)
    assert status_of_child(compilations) == 0
    thread.join()


@needs_fork
def test_a_fork_while_another_thread_imports_for_tk(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("import time\ntime.sleep(0.5)\nSTATUS = 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    thread = threading.Thread(target=exec, args=("import slow_module", {"__name__": "toolkit.caller"}))
    thread.start()
    while thread.is_alive() and "slow_module" not in sys.modules:
        thread.join(0.001)
    assert status_of_child(lambda: __import__("slow_module").STATUS) == 0
    thread.join()
