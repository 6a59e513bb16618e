"""Compiling kernels and running them on all cores."""

from toolkit.compute import forking  # noqa: F401  # first, since importing Numba takes a while
