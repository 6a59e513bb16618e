"""A file's pages in order, each being encoded while the next is decoded and resized."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from toolkit.batch.budget import Budget
from toolkit.batch.jobs import Options, Sizing
from toolkit.pages.fitting import fit
from toolkit.pages.page import Header, Page

Progress = Callable[[float], None]  # takes the share of the file that is done

_memory = Budget(150e6)  # bytes of the pages that are being decoded, resized and encoded at once
# One page at a time, since each uses all cores; and always on one thread, since the C library keeps
# freed memory for each thread apart.
_computing = ThreadPoolExecutor(1, "tk-page")
_SMALL_PAGE = 128 * 128  # pixels; a smaller one cannot use all cores, so several are resized at once


def claim_memory(header: Header, *shapes: tuple[int, int]) -> AbstractContextManager[None]:
    """Wait for room to hold the page at each of these shapes."""
    return _memory.claim(sum(map(math.prod, shapes)) * max(header.pixel_bits / 8, 1))


class PageRun:
    def __init__(self, format: str, options: Options, progress: Progress) -> None:
        self._format, self._options, self._progress = format, options, progress
        self.notes: list[str] = []
        self.primitives = self.well_matched = 0

    def all(self, pages: list[tuple[Header, Sizing]], write: Callable[[Page], None]) -> None:
        def finish(ready: list[Page], claim: ExitStack) -> None:
            with claim:
                write(ready.pop())  # in a list, so that the page is freed before its claim

        writing: Future[None] | None = None
        with ThreadPoolExecutor(1, "tk-write") as encoder:
            for done, (header, sizing) in enumerate(pages):
                with ExitStack() as claim:
                    claim.enter_context(claim_memory(header, header.shape, sizing.shape))
                    ready = [self._resized(header, sizing, done, len(pages))]
                    if writing:
                        writing.result()
                    if done + 1 < len(pages):
                        writing = encoder.submit(finish, ready, claim.pop_all())
                    else:
                        finish(ready, claim)

    def _resized(self, header: Header, sizing: Sizing, done: int, count: int) -> Page:
        from toolkit.image.colour import resize_pixels  # a run that skips every file needs no Numba

        page, notes = fit(header.load(), self._format)
        self.notes += notes
        if sizing.factor is None:
            as_grey = self._options.grey and page.pixels.dtype == np.bool_
            return replace(page, pixels=page.grey() if as_grey else page.pixels, dpi=sizing.dpi)
        resize = partial(
            resize_pixels,
            page.pixels,
            sizing.shape,
            self._options.recipe.resizer(sizing.factor),
            cmyk=page.cmyk,
            grey=self._options.grey,
            progress=lambda rows, total: self._progress((done + rows / total) / count),
        )
        small = math.prod(header.shape) < _SMALL_PAGE
        resized = resize() if small else _computing.submit(resize).result()
        self.primitives += resized.primitives
        self.well_matched += resized.well_matched
        return replace(page, pixels=resized.pixels, dpi=sizing.dpi, jpeg=None)
