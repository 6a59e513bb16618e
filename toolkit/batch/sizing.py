"""Choosing each page's factor, size and dpi."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolkit.batch.budget import claim_memory
from toolkit.batch.jobs import Options
from toolkit.errors import TkError
from toolkit.limits import MAX_SCALE, MAX_SIDE, MIN_SCALE
from toolkit.pages.page import Dpi, Header, Shape

_MEASURED_STEP = 0.25  # measured factors are rounded to this, so that like pages get like sizes
_SAME_SIDE = 0.1  # pages whose longer sides differ by less are taken for sheets of one size
_SAME_DPI = 0.01  # a page within this share of the wanted dpi has it already


@dataclass(frozen=True)
class Sizing:
    """What one page is to become."""

    shape: Shape
    dpi: Dpi | None
    factor: float | None  # the larger of the two axes'; None for a page that passes through
    notes: tuple[str, ...] = ()

    def noting(self, note: str) -> "Sizing":
        return replace(self, notes=(*self.notes, note))


def size_pages(headers: Sequence[Header], options: Options, *, bound: bool) -> list[Sizing]:
    """Decodes only the pages whose text has to be measured."""
    for header in headers:
        _check_input(header, options)
    heights = [
        _text_height(header) if options.dpi and not _input_dpi(header, options) else None
        for header in headers
    ]
    if bound:
        heights = _shared([max(header.shape) for header in headers], heights)
    return [_size_page(header, height, options) for header, height in zip(headers, heights, strict=True)]


def _text_height(header: Header) -> float | None:
    from toolkit.image.luminance import ordinary_grey
    from toolkit.image.text_height import text_height

    with claim_memory(header, header.shape):
        page = header.load()
        return text_height(ordinary_grey(page.pixels, cmyk=page.cmyk))


def _shared(sides: list[int], heights: list[float | None]) -> list[float | None]:
    """The median over pages of like size, so that a book's sheets stay alike, blank ones too."""
    measured = [(side, height) for side, height in zip(sides, heights, strict=True) if height]
    medians = {}
    for side in set(sides):
        alike = [height for other, height in measured if abs(other / side - 1) <= _SAME_SIDE]
        medians[side] = statistics.median(alike) if alike else None
    return [medians[side] for side in sides]


def _size_page(header: Header, text_height: float | None, options: Options) -> Sizing:
    dpi = _input_dpi(header, options)
    if options.scale:
        sizing = _scaled(header, dpi or header.dpi, options.scale, options.scale)
    elif dpi:
        sizing = _by_dpi(header, dpi, options)
    else:
        sizing = _by_text_height(header, text_height, options)
    _check_area(header, sizing.shape, options)
    if options.input_dpi and dpi and abs(dpi[0] / options.input_dpi - 1) > _SAME_DPI:
        return sizing.noting(
            f"it states {dpi[0]:.0f} dpi, so --input-dpi is not used; --assume-dpi overrides that"
        )
    return sizing


def _input_dpi(header: Header, options: Options) -> Dpi | None:
    """A dpi that the user gives is the one across; pixels keep their shape."""
    given = options.assume_dpi or (None if header.sheet_dpi else options.input_dpi)
    return (given, given / _aspect(header)) if given else header.sheet_dpi


def _aspect(header: Header) -> float:
    return header.dpi[0] / header.dpi[1] if header.dpi else header.aspect


def _scaled(header: Header, dpi: Dpi | None, across: float, down: float) -> Sizing:
    rows, columns = header.shape
    shape = (max(int(rows * down + 0.5), 1), max(int(columns * across + 0.5), 1))
    return Sizing(shape, dpi and (dpi[0] * shape[1] / columns, dpi[1] * shape[0] / rows), max(across, down))


def _by_dpi(header: Header, dpi: Dpi, options: Options) -> Sizing:
    assert options.dpi
    factors = (options.dpi / dpi[0], options.dpi / dpi[1])
    if _needs_nothing(factors, options):
        return Sizing(header.shape, dpi, None)
    across, down = map(_in_range, factors)
    sizing = _scaled(header, dpi, across, down)
    if (across, down) != factors:
        return sizing.noting(f"{options.dpi:g} dpi is out of reach; the factor stops at {sizing.factor:g}")
    return replace(sizing, dpi=(options.dpi, options.dpi))


def _by_text_height(header: Header, height: float | None, options: Options) -> Sizing:
    """The page is given the wanted dpi, since OCR and PDF programs refuse one that has none."""
    from toolkit.image.text_height import X_HEIGHT_INCHES

    assert options.dpi
    if height is None:
        note = "a page with no dpi and no text keeps its size; see --input-dpi"
        return Sizing(header.shape, None, None).noting(note)
    down = _in_range(round(options.dpi * X_HEIGHT_INCHES / height / _MEASURED_STEP) * _MEASURED_STEP)
    across = _in_range(down / _aspect(header))
    if _needs_nothing((across, down), options):
        return Sizing(header.shape, (options.dpi * _aspect(header), options.dpi), None)
    return replace(_scaled(header, None, across, down), dpi=(options.dpi, options.dpi))


def _in_range(factor: float) -> float:
    return min(max(factor, MIN_SCALE), MAX_SCALE)


def _needs_nothing(factors: tuple[float, float], options: Options) -> bool:
    reduces = options.recipe.command == "nn-resize" and min(factors) < 1 - _SAME_DPI
    return max(factors) <= 1 + _SAME_DPI and not reduces


def _check_input(header: Header, options: Options) -> None:
    rows, columns = header.shape
    if max(rows, columns) > MAX_SIDE:
        raise TkError(
            f"{header.source}: a page of {columns}x{rows} is over the limit of {MAX_SIDE:,} pixels a side"
        )
    _check_area(header, header.shape, options)


def _check_area(header: Header, shape: Shape, options: Options) -> None:
    megapixels = shape[0] * shape[1] / 1e6
    if megapixels > options.max_megapixels:
        raise TkError(
            f"{header.source}: a page of {shape[1]}x{shape[0]} is {megapixels:,.1f} megapixels, "
            f"over the limit of {options.max_megapixels:,g} (--max-megapixels)"
        )
