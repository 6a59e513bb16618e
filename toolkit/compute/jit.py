"""Numba kernels that compile on first use, once for all of a user's processes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

import numba

from toolkit.compute.forking import loading
from toolkit.compute.kernel_cache import compile_once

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
            with loading:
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


def _load(function: Callable[..., Any]) -> Callable[..., Any]:
    signature = tuple(_numba_type(p.annotation) for p in inspect.signature(function).parameters.values())
    dispatcher = numba.njit(**_OPTIONS)(function)
    compile_once(dispatcher, signature)
    dispatcher.disable_compile()
    return dispatcher
