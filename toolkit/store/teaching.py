"""What a sharp capture can teach a store, and at which sizes."""

import numpy as np
from PIL import Image
from scipy import ndimage

from toolkit.compute.arrays import U8x2
from toolkit.errors import TkError
from toolkit.image.text_height import X_HEIGHT_INCHES, text_height
from toolkit.pages.page import Dpi
from toolkit.store.contents import Settings
from toolkit.training.pages import TrainingPage

_PASSES = 12  # over a page at most, each at another phase and through other devices
_SIZES = (1, 1, 1, 0.5, 1, 1, 0.7, 1, 1, 0.5, 0.35, 0.25)  # of those passes, when no size is asked for
_SIZE_TOLERANCE = 1.2  # a capture that would have to be enlarged more than this is too coarse
_SMALLEST_TEXT = 10  # x-height in pixels; a page with smaller text is itself a coarse one
_WIDEST_EDGE = 2.4  # coarse pixels; a capture with wider edges has no detail that a coarse page lacks
USUAL_DPI, _FINEST_DPI = 300, 1200  # at which born-digital pages are rendered
_SMALL_PRINT = 1.5  # ordinary text is so many times as high


class CannotTeach(TkError):
    """A sound capture that has nothing for this store."""


def passes_over(sharp: U8x2, dpi: Dpi | None, settings: Settings) -> list[TrainingPage]:
    """The capture at each size that is worth learning, as often as it is worth learning."""
    return at_sizes(sharp, dpi, sizes_to_learn(sharp, dpi, settings))


def sizes_to_learn(sharp: U8x2, dpi: Dpi | None, settings: Settings) -> list[float]:
    """For each pass over the capture, the factor by which it is reduced. Raises `CannotTeach`."""
    height = text_height(sharp)
    if height is None:
        raise CannotTeach("no text was found in it")
    if size := _size_asked_for(height, dpi, settings):
        if size > _SIZE_TOLERANCE:
            step = f"scan it at {dpi[0] * size:.0f} dpi or more" if dpi else "capture it that much larger"
            raise CannotTeach(f"too coarse: this store needs a capture {size:.1f} times as fine; {step}")
        sizes = [min(size, 1)] * _PASSES
    elif height < _SMALLEST_TEXT:
        raise CannotTeach(
            f"too coarse: its text is only {height:.1f} pixels high; "
            f"capture a page {settings.scale} times as finely and learn from that, with --like this one"
        )
    else:
        sizes = [size if size * height >= _SMALLEST_TEXT else 1 for size in _SIZES]
    edge = edge_width(sharp, height)
    legible = edge < 0.45 * height + 2
    sizes = [size for size in sizes if legible and size * edge <= _WIDEST_EDGE * settings.scale]
    if not sizes:
        raise CannotTeach(f"too blurred: its edges are {edge:.0f} pixels wide; capture it again, in focus")
    return sizes


def at_sizes(sharp: U8x2, dpi: Dpi | None, sizes: list[float]) -> list[TrainingPage]:
    """With square pixels."""
    page, reduced = Image.fromarray(sharp), {}
    for size in set(sizes):
        shape = round(page.width * size), round(page.height * size * _aspect(dpi))
        reduced[size] = TrainingPage(np.asarray(page.resize(shape, Image.Resampling.LANCZOS, reducing_gap=2)))
    return [reduced[size] for size in sizes]


def rendering_dpi(settings: Settings) -> float:
    """One at which a born-digital page is fine enough for the store."""
    if settings.text_height:
        return min(_SMALL_PRINT * settings.text_height * settings.scale / X_HEIGHT_INCHES, _FINEST_DPI)
    return min(settings.for_dpi * settings.scale, _FINEST_DPI) if settings.for_dpi else USUAL_DPI


def _size_asked_for(x_height: float, dpi: Dpi | None, settings: Settings) -> float | None:
    if settings.text_height:
        return settings.text_height * settings.scale / (x_height * _aspect(dpi))
    if settings.for_dpi:
        return settings.for_dpi * settings.scale / (dpi[0] if dpi else x_height / X_HEIGHT_INCHES)
    return None


def _aspect(dpi: Dpi | None) -> float:
    return dpi[0] / dpi[1] if dpi else 1


def edge_width(page: U8x2, x_height: float) -> float:
    """Pixels that a stroke's edge would take from paper to ink at its steepest slope."""
    reach = max(5, round(x_height))
    lines = page[:: 1 + len(page) // 200].astype(np.int16)
    span = ndimage.maximum_filter1d(lines, reach) - ndimage.minimum_filter1d(lines, reach)
    slope = ndimage.maximum_filter1d(abs(np.diff(lines, append=lines[:, -1:])), reach)
    strong = span >= max(1, 0.6 * np.quantile(span, 0.99))
    return float(np.quantile(span[strong] / np.maximum(slope[strong], 1), 0.3)) if strong.any() else np.inf
