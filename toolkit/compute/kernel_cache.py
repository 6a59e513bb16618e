"""Compiled kernels on disk. A cache that is damaged, full or cannot be locked costs a compilation."""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from filelock import FileLock

from toolkit.compute.lanes import FEATURES

_PATIENCE = 60  # seconds to wait for another process that is compiling the same kernel


def compile_once(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Give a Numba dispatcher this signature, from the cache if that has it whole."""
    function = dispatcher.py_func
    folder = _package_folder(*_packages(function)) / f"{function.__module__}.{function.__name__}"
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(folder)  # or Numba would cache beside the sources
        if _load(dispatcher, signature, folder):
            return
        # Of many processes that start at once, one compiles and the others load its work.
        with contextlib.suppress(OSError):
            stack.enter_context(FileLock(f"{folder}.lock", _PATIENCE))
        if _load(dispatcher, signature, folder):
            return
        for file in _files(folder):
            file.unlink()
        _announce()
        _cache_in(dispatcher, folder)
        dispatcher.compile(signature)
        (folder / "checksum").write_bytes(_checksum(folder))
    if not dispatcher.signatures:
        _announce()
        dispatcher.compile(signature)


def _load(dispatcher: Any, signature: tuple[Any, ...], folder: Path) -> bool:
    """Numba runs whatever its files hold, so they are checked first."""
    if not (folder / "checksum").exists() or (folder / "checksum").read_bytes() != _checksum(folder):
        return False
    _cache_in(dispatcher, folder)
    try:
        _load_quickly(dispatcher, signature)
    except (AttributeError, ImportError, TypeError):  # a later Numba may have other insides
        dispatcher.compile(signature)
    return bool(dispatcher.signatures)


def _load_quickly(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """The public call first imports Numba's whole compiler and SciPy, which a cached kernel never uses."""
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        if compiled := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(compiled)


def _cache_in(dispatcher: Any, folder: Path) -> None:
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = usual


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/*.nb[ic]"))


def _checksum(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(file.read_bytes() for file in _files(folder))).digest()


def _packages(function: Callable[..., Any]) -> tuple[Path, ...]:
    """The folders whose code may be compiled into a kernel, its own first."""
    helpers = [value.py_func for value in function.__globals__.values() if numba.extending.is_jitted(value)]
    return tuple(dict.fromkeys(Path(inspect.getfile(code)).parent for code in (function, _load, *helpers)))


@functools.cache
def _package_folder(package: Path, *others: Path) -> Path:
    """Named after the processor, and after the sources, since Numba misses changes in another file."""
    processor = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    digest = hashlib.sha256(f"{package} {sys.version} {numba.__version__} {processor} {FEATURES}".encode())
    for source in sorted(source for folder in (package, *others) for source in folder.glob("*.py")):
        digest.update(source.read_bytes())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("textsr"))
    return root / f"{package.name}-{digest.hexdigest()[:16]}"


@functools.cache
def _announce() -> None:
    logging.getLogger("toolkit").info("compiling kernels for this machine; later runs start at once")
