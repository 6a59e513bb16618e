"""Choosing each page's factor, size and dpi."""

from dataclasses import replace
from pathlib import Path

from toolkit.batch.jobs import Options, Sizing
from toolkit.errors import TkError
from toolkit.pages.page import Dpi, Header

MIN_FACTOR, MAX_FACTOR = 0.25, 8.0

_MEASURED_STEP = 0.25  # measured factors are rounded to this, so that like pages get like sizes
_SAME_DPI = 0.01  # a page within this share of the wanted dpi has it already


def size_page(source: Path, header: Header, options: Options) -> Sizing:
    """Decodes the page only when its text has to be measured."""
    dpi = header.sheet_dpi
    if not dpi and options.input_dpi:
        dpi = (options.input_dpi, options.input_dpi)
    if options.scale:
        sizing = _scaled(header, dpi or header.dpi, options.scale, options.scale)
    elif dpi:
        sizing = _by_dpi(header, dpi, options)
    else:
        _check_size(source, header.shape, options)
        sizing = _by_text_height(header, options)
    _check_size(source, max(sizing.shape, header.shape, key=lambda shape: shape[0] * shape[1]), options)
    return sizing


def _scaled(header: Header, dpi: Dpi | None, across: float, down: float) -> Sizing:
    rows, columns = header.shape
    shape = (max(int(rows * down + 0.5), 1), max(int(columns * across + 0.5), 1))
    return Sizing(shape, dpi and (dpi[0] * shape[1] / columns, dpi[1] * shape[0] / rows), max(across, down))


def _by_dpi(header: Header, dpi: Dpi, options: Options) -> Sizing:
    assert options.dpi
    factors = (options.dpi / dpi[0], options.dpi / dpi[1])
    if _needs_nothing(factors, options):
        return Sizing(header.shape, dpi, None)
    across, down = (min(max(factor, MIN_FACTOR), MAX_FACTOR) for factor in factors)
    sizing = _scaled(header, dpi, across, down)
    if (across, down) != factors:
        return replace(
            sizing, note=f"{options.dpi:g} dpi is out of reach; the factor stops at {sizing.factor:g}"
        )
    return replace(sizing, dpi=(options.dpi, options.dpi))


def _by_text_height(header: Header, options: Options) -> Sizing:
    from toolkit.image.text_height import X_HEIGHT_INCHES, text_height

    assert options.dpi
    height = text_height(header.load().grey())
    if height is None:
        return Sizing(
            header.shape, None, None, "a page with no dpi and no text keeps its size; see --input-dpi"
        )
    steps = round(options.dpi * X_HEIGHT_INCHES / height / _MEASURED_STEP)
    factor = min(max(steps * _MEASURED_STEP, MIN_FACTOR), MAX_FACTOR)
    if _needs_nothing((factor, factor), options):
        return Sizing(header.shape, None, None)
    return _scaled(header, None, factor, factor)


def _needs_nothing(factors: tuple[float, float], options: Options) -> bool:
    reduces = options.recipe.command == "nn-resize" and min(factors) < 1 - _SAME_DPI
    return max(factors) <= 1 + _SAME_DPI and not reduces


def _check_size(source: Path, shape: tuple[int, int], options: Options) -> None:
    megapixels = shape[0] * shape[1] / 1e6
    if megapixels > options.max_megapixels:
        raise TkError(
            f"{source}: a page of {shape[1]}x{shape[0]} is {megapixels:,.1f} megapixels, "
            f"over the limit of {options.max_megapixels:,g} (--max-megapixels)"
        )
