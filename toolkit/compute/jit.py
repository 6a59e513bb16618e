"""Numba kernels that compile on first use, once for all of a user's processes."""

import functools
import hashlib
import inspect
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import numba
import platformdirs
from numba.core.compiler_lock import global_compiler_lock

_F = TypeVar("_F", bound=Callable[..., Any])

# Sums vectorise only when they may be reordered. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they need not count references
}
_SCALARS = {int: numba.int64, float: numba.float32, bool: numba.boolean}
_loading = threading.Lock()


def kernel(function: _F) -> _F:
    """A GIL-free kernel to call from Python, with the one signature that its annotations give.

    A kernel may use constants from its own package, from this one, and from any whose helpers its
    module imports: only their sources name its cache.
    """
    compiled: Callable[..., Any] | None = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _loading:
                compiled = compiled or _load(function)
        return compiled(*arguments)

    return cast(_F, call)


def helper(function: _F) -> _F:
    """A function for kernels to call, which is inlined into them."""
    return cast(_F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    _, dtype, axes, *written = get_args(annotation)
    return numba.types.Array(getattr(numba, dtype), axes, "C", readonly=not written)


def _packages(function: Callable[..., Any]) -> tuple[Path, ...]:
    """The folders whose code may be compiled into a kernel, its own first."""
    helpers = [value.py_func for value in function.__globals__.values() if numba.extending.is_jitted(value)]
    return tuple(dict.fromkeys(Path(inspect.getfile(code)).parent for code in (function, kernel, *helpers)))


@functools.cache
def _cache_folder(package: Path, *others: Path) -> Path | None:
    """Named after the sources, since Numba misses changes to a callee in another file."""
    digest = hashlib.sha256(f"{package} {numba.__version__} {numba.config.CPU_NAME}".encode())
    for source in sorted(source for folder in (package, *others) for source in folder.glob("*.py")):
        digest.update(source.read_bytes())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("textsr"))
    folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


@functools.cache
def _announce() -> None:
    logging.getLogger("toolkit").info("compiling kernels for this machine; later runs start at once")


def _load(function: Callable[..., Any]) -> Callable[..., Any]:
    signature = tuple(_numba_type(p.annotation) for p in inspect.signature(function).parameters.values())
    dispatcher = numba.njit(**_OPTIONS)(function)
    folder = _cache_folder(*_packages(function))
    if folder is None:
        _announce()
        dispatcher.compile(signature)
    else:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual
        if not _load_cached(dispatcher, signature):
            from filelock import FileLock

            # Of many processes that start at once, one compiles and the others load its work.
            with FileLock(folder / f"{function.__module__}.{function.__name__}.lock"):
                if not _load_cached(dispatcher, signature):
                    _announce()
                    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _load_cached(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    """Numba's public way first imports its whole compiler and SciPy, which a cached kernel never uses."""
    with global_compiler_lock:
        if compiled := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(compiled)
    return bool(compiled)
