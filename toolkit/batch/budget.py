"""Letting small pages overlap while a large one has the process to itself."""

import functools
import math
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from toolkit.pages.page import Header, Shape

_BYTES_AT_ONCE = 150e6  # of the pages that are being decoded, resized and encoded


class Budget:
    def __init__(self, total: float) -> None:
        self._total = self._free = int(total)
        self._changed = threading.Condition()
        self._queue = threading.Lock()  # keeps small claims from passing a large one for ever

    @contextmanager
    def claim(self, amount: float) -> Iterator[None]:
        """Wait until `amount` is free, or the whole budget if it is more, and hold it for the block."""
        share = min(int(amount), self._total)
        with self._queue, self._changed:
            self._changed.wait_for(lambda: self._free >= share)
            self._free -= share
        try:
            yield
        finally:
            with self._changed:
                self._free += share
                self._changed.notify()


@functools.cache
def _memory(process: int) -> Budget:
    """Keyed by process, because in a forked child the parent's claims would never end."""
    return Budget(_BYTES_AT_ONCE)


def claim_memory(header: Header, *shapes: Shape) -> AbstractContextManager[None]:
    """Wait for room to hold the page at each of these shapes."""
    return _memory(os.getpid()).claim(sum(map(math.prod, shapes)) * max(header.pixel_bits / 8, 1))
