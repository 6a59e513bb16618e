"""What a sharp capture can teach a store, and at which sizes."""

import numpy as np
from PIL import Image
from scipy import ndimage

from toolkit.compute.arrays import U8x2
from toolkit.errors import TkError
from toolkit.image.text_height import X_HEIGHT_INCHES, text_height
from toolkit.store.contents import Settings
from toolkit.training.examples import TrainingPage

_PASSES = 12  # over a page at most, each at another phase and through other devices
_SIZES = (1, 1, 1, 0.5, 1, 1, 0.7, 1, 1, 0.5, 0.35, 0.25)  # of those passes, when no size is asked for
_SIZE_TOLERANCE = 1.2  # a capture that would have to be enlarged more than this is too coarse
_SMALLEST_TEXT = 7  # x-height in pixels, below which a page is no sharp original
_SMALLEST_REDUCED_TEXT = 10
_WIDEST_EDGE = 2.4  # coarse pixels; a capture with wider edges has no detail that a coarse page lacks


class CannotTeach(TkError):
    """A sound capture that has nothing for this store."""


def passes_over(sharp: U8x2, dpi: tuple[float, float] | None, settings: Settings) -> list[TrainingPage]:
    """The capture at each size that is worth learning, as often as it is worth learning."""
    height = text_height(sharp)
    if height is None:
        raise CannotTeach("no text was found in it")
    squeeze = dpi[0] / dpi[1] if dpi else 1  # makes pixels square
    if settings.text_height or settings.for_dpi:
        if settings.text_height:
            size = settings.text_height * settings.scale / (height * squeeze)
        else:
            size = (settings.for_dpi or 0) * settings.scale / (dpi[0] if dpi else height / X_HEIGHT_INCHES)
        if size > _SIZE_TOLERANCE:
            raise CannotTeach(f"too coarse: this store needs a capture {size:.1f} times as fine")
        sizes = [min(size, 1)] * _PASSES
    elif height < _SMALLEST_TEXT:
        raise CannotTeach(f"too coarse: its text is only {height:.0f} pixels high")
    else:
        sizes = [size if size * height >= _SMALLEST_REDUCED_TEXT else 1 for size in _SIZES]
    edge = edge_width(sharp, height)
    sizes = [
        size for size in sizes if size * edge <= _WIDEST_EDGE * settings.scale and edge < 0.45 * height + 2
    ]
    if not sizes:
        raise CannotTeach(f"too blurred: its edges are {edge:.0f} pixels wide")
    page = Image.fromarray(sharp)
    shapes = {size: (round(page.width * size), round(page.height * size * squeeze)) for size in sizes}
    lessons = {
        size: TrainingPage(np.asarray(page.resize(shape, Image.Resampling.LANCZOS, reducing_gap=2)))
        for size, shape in shapes.items()
    }
    return [lessons[size] for size in sizes]


def edge_width(page: U8x2, x_height: float) -> float:
    """Pixels that a stroke's edge would take from paper to ink at its steepest slope."""
    reach = max(5, round(x_height))
    lines = page[:: 1 + len(page) // 200].astype(np.int16)
    span = ndimage.maximum_filter1d(lines, reach) - ndimage.minimum_filter1d(lines, reach)
    slope = ndimage.maximum_filter1d(abs(np.diff(lines, append=lines[:, -1:])), reach)
    strong = span >= max(1, 0.6 * np.quantile(span, 0.99))
    return float(np.quantile(span[strong] / np.maximum(slope[strong], 1), 0.3)) if strong.any() else np.inf
