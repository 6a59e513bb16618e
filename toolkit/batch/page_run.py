"""A file's pages in order, each being encoded while the next is decoded and resized."""

import functools
import math
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toolkit.batch.budget import claim_memory
from toolkit.batch.jobs import Options
from toolkit.batch.sizing import Sizing
from toolkit.pages.fitting import fit
from toolkit.pages.page import Header, Page, Shape

Progress = Callable[[float], None]  # takes the share of the file that is done

_SMALL_PAGE = 128 * 128  # pixels; a smaller one cannot use all cores, so several are resized at once


class Legibility(NamedTuple):
    text_height: float | None = None
    doubtful: bool = False


@functools.cache
def _computing(process: int) -> ThreadPoolExecutor:
    """One page at a time, since each uses all cores.

    It is always the same thread, since the C library keeps freed memory for each thread apart. A forked
    child has not its parent's threads, hence the key.
    """
    return ThreadPoolExecutor(1, "tk-page")


class PageRun:
    def __init__(self, format: str, options: Options, progress: Progress) -> None:
        self._format, self.options, self._progress = format, options, progress
        self.notes: list[str] = []
        self.primitives = self.well_matched = 0
        self._legibilities: list[Legibility] = []

    def all(self, pages: list[tuple[Header, Sizing]], write: Callable[[Page], None]) -> list[Legibility]:
        def finish(ready: list[Page], claim: ExitStack) -> None:
            with claim:
                write(ready.pop())  # in a list, so that the page is freed before its claim

        writing: Future[None] | None = None
        with ThreadPoolExecutor(1, "tk-write") as encoder:
            for done, (header, sizing) in enumerate(pages):
                with ExitStack() as claim:
                    claim.enter_context(claim_memory(header, header.shape, sizing.shape))
                    ready = [self._page(header, sizing, len(pages))]
                    if writing:
                        writing.result()
                    if done + 1 < len(pages):
                        writing = encoder.submit(finish, ready, claim.pop_all())
                    else:
                        finish(ready, claim)
        return self._legibilities

    def _page(self, header: Header, sizing: Sizing, count: int) -> Page:
        self._legibilities.append(Legibility())
        if sizing.factor:
            page = header.resized(sizing.shape, functools.partial(self._resized, sizing.factor, count))
        else:
            page = header.load()
        page = self._fitted(page)  # a PDF page that is rendered need not be of its scans' kind
        if self.options.grey and page.pixels.dtype == np.bool_:
            page = page.with_pixels(page.grey())
        return replace(page, dpi=sizing.dpi)

    def _fitted(self, page: Page) -> Page:
        page, notes = fit(page, self._format)
        self.notes += notes
        return page

    def _resized(self, factor: float, count: int, page: Page, shape: Shape) -> Page:
        """A page, or one of the scans on it."""
        from toolkit.image.resize import resize_pixels  # a run that skips every file needs no Numba

        page, done = self._fitted(page), len(self._legibilities) - 1
        resize = functools.partial(
            resize_pixels,
            page.pixels,
            shape,
            self.options.recipe.resizer(factor),
            cmyk=page.cmyk,
            grey=self.options.grey,
            progress=lambda rows, total: self._progress((done + rows / total) / count),
        )
        small = math.prod(page.shape) < _SMALL_PAGE
        resized = resize() if small else _computing(os.getpid()).submit(resize).result()
        self.primitives += resized.primitives
        self.well_matched += resized.well_matched
        if resized.doubtful or not self._legibilities[done].text_height:  # of several scans, the worst counts
            self._legibilities[done] = Legibility(resized.text_height, bool(resized.doubtful))
        return page.with_pixels(resized.pixels)
