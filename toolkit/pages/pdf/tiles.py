"""Finding the abutting strips and tiles in which scanners store one image, and putting one in their place."""

import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pikepdf
from pikepdf import Matrix, Name

from toolkit.compute.arrays import Array
from toolkit.pages.page import Shape
from toolkit.pages.pdf import colours
from toolkit.pages.pdf.content import UNIT_SQUARE, Box, Mark, Place

_SLACK = 0.5  # pixels, by which positions written with few decimals may be off
_SAME_PITCH = 0.02

Grid = list[list[Mark]]  # its rows, in the order of the images' own


@dataclass(frozen=True)
class Tiling:
    grid: Grid
    first: Mark  # the tile that is drawn first
    matrix: Matrix  # from the whole's unit square to the first tile's
    own_clips: tuple[Place, ...] = ()  # those that would cut the whole down to the first tile


def tilings_of(marks: Sequence[Mark], shapes: dict[Mark, Shape]) -> Iterator[Tiling]:
    """Every image, in a grid of its own unless it is part of a larger one."""
    for kind, group in itertools.groupby(marks, lambda mark: _kind(mark, shapes)):
        run = list(group)
        if kind and len(run) > 1 and (tiling := _tiling(run, shapes, marks)):
            yield tiling
        else:
            yield from (Tiling([[mark]], mark, Matrix()) for mark in run if mark.kind == "image")


def _kind(mark: Mark, shapes: dict[Mark, Shape]) -> object:
    """What tiles must share; None for a mark that can be none."""
    image, state, content = mark.image, mark.state, mark.place.content
    if mark.kind != "image" or state.effects or colours.obstacle(image) or colours.masks_of(image):
        return None
    if "/Resources" not in content:  # a form that borrows those of whatever draws it
        return None
    cutting = [clip for clip in state.clips if not clip.spares(_box(mark), _slack(mark, shapes))]
    space = colours.colour_space(image)
    profile = space[1].objgen if colours.family(space) == "/ICCBased" else None
    paint = state.fill if image.get("/ImageMask") else None
    deep = image.get("/BitsPerComponent") == 16
    # Each drawing of a form has its own `content`.
    return id(content), cutting, colours.family(space), profile, deep, paint


def _tiling(run: list[Mark], shapes: dict[Mark, Shape], marks: Sequence[Mark]) -> Tiling | None:
    first, (rows, columns) = run[0], shapes[run[0]]
    if not _box(first).area:
        return None
    # Each tile's (left, top, right, bottom), in the first one's pixels.
    to_pixels = first.state.matrix.inverse() @ Matrix(columns, 0, 0, -rows, 0, rows)
    placed = [mark.state.matrix @ to_pixels for mark in run]
    if any(abs(m.b) + abs(m.c) > _SLACK for m in placed):
        return None
    edges = np.array([(m.e, m.f + m.d, m.e + m.a, m.f) for m in placed])
    sizes = np.array([shapes[mark][::-1] for mark in run])
    if not np.allclose(edges[:, 2:] - edges[:, :2], sizes, rtol=_SAME_PITCH, atol=_SLACK):
        return None
    across, down = _cells(edges[:, ::2], sizes[:, 0]), _cells(edges[:, 1::2], sizes[:, 1])
    if across is None or down is None:
        return None
    cells = dict(zip(zip(down, across, strict=True), run, strict=True))
    if not len(cells) == len(run) == (max(down) + 1) * (max(across) + 1):
        return None
    (left, top), (right, bottom) = (
        edges[:, :2].min(0) / (columns, rows),
        edges[:, 2:].max(0) / (columns, rows),
    )
    matrix = Matrix(right - left, 0, 0, bottom - top, left, 1 - bottom)
    whole, slack = Box.of(UNIT_SQUARE, matrix @ first.state.matrix), _slack(first, shapes)
    own = [
        clip
        for clip in first.state.clips
        if clip.spares(_box(first), slack) and not clip.spares(whole, slack)
    ]
    places = tuple(clip.place for clip in own if clip.place and clip.place.content is first.place.content)
    if len(places) < len(own) or any(c in m.state.clips for c in own for m in marks if m is not first):
        return None
    grid = [[cells[row, column] for column in range(max(across) + 1)] for row in range(max(down) + 1)]
    return Tiling(grid, first, matrix, places)


def _cells(spans: Array, sizes: Array) -> list[int] | None:
    """The row or column of each (start, end), if they abut and those in line are of one size."""
    ordered = np.sort(spans, axis=None)
    lines = ordered[np.diff(ordered, prepend=-np.inf) > _SLACK]
    starts, ends = (np.searchsorted(lines, spans.T, "right") - 1).tolist()
    abut = all(end == start + 1 for start, end in zip(starts, ends, strict=True))
    return starts if abut and len(set(zip(starts, sizes, strict=True))) == len(set(starts)) else None


def _box(mark: Mark) -> Box:
    return Box.of(UNIT_SQUARE, mark.state.matrix)


def _slack(mark: Mark, shapes: dict[Mark, Shape]) -> float:
    """In points."""
    return _SLACK * math.sqrt(_box(mark).area / max(math.prod(shapes[mark]), 1))


def join(pdf: pikepdf.Pdf, tilings: Sequence[Tiling]) -> list[pikepdf.Object]:
    """One image for each tiling. Several tiles give way to a new, empty one, with the first's dictionary."""
    images = []
    changes: dict[object, tuple[pikepdf.Object, dict[int, list[Any]]]] = {}  # to each content, by index
    for tiling in tilings:
        tiles, place = [tile for row in tiling.grid for tile in row], tiling.first.place
        if len(tiles) == 1:
            images.append(tiling.first.image)
            continue
        images.append(pdf.make_stream(b"", pikepdf.Dictionary(dict(tiling.first.image.items()))))
        name = Name(f"/TkScan{images[-1].objgen[0]}")
        place.resources.XObject[name] = images[-1]
        _, replaced = changes.setdefault(place.content.objgen, (place.content, {}))
        replaced |= {each.index: [] for each in (*tiling.own_clips, *(tile.place for tile in tiles))}
        replaced[place.index] = [([], "q"), (list(tiling.matrix.shorthand), "cm"), ([name], "Do"), ([], "Q")]
    for content, replaced in changes.values():
        _rewrite(pdf, content, replaced)
    if changes:
        pdf.remove_unreferenced_resources()
    return images


def _rewrite(pdf: pikepdf.Pdf, content: pikepdf.Object, replaced: dict[int, list[Any]]) -> None:
    old = pikepdf.parse_content_stream(content)
    new = [each for index, instruction in enumerate(old) for each in replaced.get(index, [instruction])]
    if not isinstance(content, pikepdf.Stream):  # a page, whose streams others may share
        content.Contents = content = pdf.make_stream(b"")
    content.write(zlib.compress(pikepdf.unparse_content_stream(new)), filter=Name.FlateDecode)
