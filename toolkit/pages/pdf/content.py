"""What a PDF page draws, and where. Positions are in points on the page as it is shown, with y upwards."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import pikepdf
from pikepdf import Matrix, Name

_TEXT = {"Tj", "TJ", "'", '"'}
_PAINTING = {"S", "s", "f", "F", "f*", "B", "B*", "b", "b*", "sh"}
_FILL_COLOURS = {"g", "rg", "k", "cs", "sc", "scn"}
_INVISIBLE_TEXT = (3, 7)  # the rendering modes of OCR layers
_CLIPPING_TEXT = 4  # and the modes above
# The values of a graphics state's keys that leave an image as it is.
_NO_EFFECT = {
    "/ca": (1,),
    "/BM": (Name.Normal, Name.Compatible),
    "/SMask": (Name("/None"),),
    "/TR": (Name.Identity,),
    "/TR2": (Name.Identity, Name.Default),
}


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def of(cls, corners: Any, matrix: Matrix) -> "Box":
        """The bounds of a rectangle, given by two opposite corners, after `matrix`."""
        x0, y0, x1, y1 = map(float, corners)
        xs, ys = zip(*(matrix.transform((x, y)) for x in (x0, x1) for y in (y0, y1)), strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> float:
        return max(self.top - self.bottom, 0)

    @property
    def area(self) -> float:
        return self.width * self.height

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def contains(self, other: "Box", slack: float) -> bool:
        return all(abs(a - b) <= slack for a, b in zip(other.within(self), other, strict=True))


UNIT_SQUARE = (0, 0, 1, 1)  # which an image fills


@dataclass(frozen=True, eq=False)
class Place:
    """An instruction in a page's or a form's content."""

    content: pikepdf.Object
    resources: Any
    index: int


@dataclass(frozen=True, eq=False)
class Clip:
    box: Box | None  # None unless it is an upright rectangle
    place: Place | None = None  # of the operator that sets it; a form's bounds have none

    def spares(self, box: Box, slack: float) -> bool:
        return self.box is not None and self.box.contains(box, slack)


@dataclass(frozen=True)
class State:
    matrix: Matrix
    clips: tuple[Clip, ...] = ()
    text_mode: int = 0
    fill: str = ""  # the instruction that last set the colour, if one did
    effects: bool = False  # transparency, transfer functions or optional content may change what shows


@dataclass(frozen=True, eq=False)
class Mark:
    kind: Literal["image", "text", "path"]
    state: State
    place: Place
    image: Any = None  # its stream, or only its dictionary if it is inline in the content


def view_of(page: pikepdf.Page) -> tuple[Matrix, Box]:
    """The matrix that turns and scales the page for showing, and the part of it that is shown."""
    unit = float(page.obj.get("/UserUnit", 1))
    view = Matrix().rotated(-90 * (int(page.obj.get("/Rotate", 0)) // 90)).scaled(unit, unit)
    media = Box.of(page.mediabox, view)
    cropped = Box.of(page.cropbox, view).within(media)
    return view, cropped if cropped.area else media


def is_upright(matrix: Matrix) -> bool:
    """Whether it takes rows to rows or to columns."""
    along, across = abs(matrix.a) + abs(matrix.d), abs(matrix.b) + abs(matrix.c)
    return min(along, across) <= 1e-5 * max(along, across)


def marks_on(page: pikepdf.Page) -> list[Mark]:
    """All that is visible, in the order of drawing and through nested forms."""
    return list(_marks(page.obj, page.obj.get("/Resources", {}), State(view_of(page)[0]), ()))


def _marks(
    content: pikepdf.Object, resources: Any, state: State, enclosing: tuple[Any, ...]
) -> Iterator[Mark]:
    saved: list[State] = []
    optional: list[bool] = []  # for each open piece of marked content
    path: list[Box | None] = []
    for index, instruction in enumerate(pikepdf.parse_content_stream(content)):
        operator, operands = str(instruction.operator), list(instruction.operands)
        place = Place(content, resources, index)
        if operator == "q":
            saved.append(state)
        elif operator == "Q" and saved:
            state = saved.pop()
        elif operator in ("BMC", "BDC"):
            optional.append(operands[:1] == [Name.OC])
        elif operator == "EMC" and optional:
            optional.pop()
        elif operator in ("re", "m"):
            path.append(_rectangle(operands, state.matrix))
        elif operator in ("W", "W*"):
            state = replace(state, clips=(*state.clips, Clip(path[0] if len(path) == 1 else None, place)))
        elif operator == "n" or operator in _PAINTING:
            path = []
            if operator != "n":
                yield Mark("path", state, place)
        elif operator in _TEXT:
            if state.text_mode not in _INVISIBLE_TEXT:
                yield Mark("text", state, place)
            if state.text_mode >= _CLIPPING_TEXT:
                state = replace(state, effects=True)
        elif isinstance(instruction, pikepdf.ContentStreamInlineImage):
            yield Mark("image", state, place, instruction.iimage.obj)
        elif operator == "Do" and operands:
            drawn = resources.get("/XObject", {}).get(str(operands[0]))
            if isinstance(drawn, pikepdf.Stream) and drawn.objgen not in enclosing:
                effects = state.effects or any(optional) or "/OC" in drawn
                yield from _drawn(drawn, place, replace(state, effects=effects), enclosing)
        else:
            state = _changed(state, operator, operands, resources)


def _drawn(drawn: pikepdf.Object, place: Place, state: State, enclosing: tuple[Any, ...]) -> Iterator[Mark]:
    if drawn.get("/Subtype") == Name.Image:
        yield Mark("image", state, place, drawn)
    elif drawn.get("/Subtype") == Name.Form:
        matrix = Matrix(drawn.Matrix) @ state.matrix if "/Matrix" in drawn else state.matrix
        bounds = (
            [Clip(Box.of(drawn.BBox, matrix) if is_upright(matrix) else None)] if "/BBox" in drawn else []
        )
        inner = replace(state, matrix=matrix, clips=(*state.clips, *bounds))
        yield from _marks(drawn, drawn.get("/Resources", place.resources), inner, (*enclosing, drawn.objgen))


def _changed(state: State, operator: str, operands: list[Any], resources: Any) -> State:
    if operator == "cm" and len(operands) == 6:
        return replace(state, matrix=Matrix(*map(float, operands)) @ state.matrix)
    if operator == "Tr" and operands:
        return replace(state, text_mode=int(operands[0]))
    if operator in _FILL_COLOURS:
        return replace(state, fill=f"{operands} {operator}")
    if operator == "gs" and operands:
        settings = resources.get("/ExtGState", {}).get(str(operands[0])) or {}
        if any(key in settings and settings[key] not in plain for key, plain in _NO_EFFECT.items()):
            return replace(state, effects=True)
    return state


def _rectangle(operands: list[Any], matrix: Matrix) -> Box | None:
    if len(operands) != 4 or not is_upright(matrix):
        return None
    x, y, width, height = map(float, operands)
    return Box.of((x, y, x + width, y + height), matrix)
