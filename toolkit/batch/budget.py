"""Letting small pages overlap while a large one has the process to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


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
