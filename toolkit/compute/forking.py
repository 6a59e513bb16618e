"""A fork waits while another thread loads a kernel or a module: the child would inherit its locks, held."""

# The unused modules take locks before a fork too. Hooks run latest first, so ours must come after theirs.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sys
import threading
import time
import traceback
from types import FrameType

import filelock  # noqa: F401
import h5py  # noqa: F401

_PATIENCE = 10  # seconds to wait for an import, which may itself be waiting for the thread that forks

loading = threading.RLock()  # held while a kernel loads


def _imports_for_tk(frame: FrameType) -> bool:
    """Whether the thread at this frame is in an import that tk's code began."""
    callers = [str(each.f_globals.get("__name__")).split(".")[0] for each, _ in traceback.walk_stack(frame)]
    return "importlib" in callers and "toolkit" in callers[callers.index("importlib") :]


def _wait() -> None:
    deadline, own = time.monotonic() + _PATIENCE, threading.get_ident()
    while loading.acquire():
        others = [frame for thread, frame in sys._current_frames().items() if thread != own]
        if not any(map(_imports_for_tk, others)) or time.monotonic() > deadline:
            return
        loading.release()
        time.sleep(0.01)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait, after_in_parent=loading.release, after_in_child=loading.release)
