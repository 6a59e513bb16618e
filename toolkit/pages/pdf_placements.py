"""Where a PDF page draws its images, and whether that makes it a scan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pikepdf
from pikepdf import Matrix, Name

from toolkit.pages.samples import ORIENTATIONS

_SCAN_COVERAGE = 0.5  # beside visible text, images that cover less of the page are illustrations
_INVISIBLE_TEXT = (3, 7)  # the rendering modes of OCR layers
_TEXT_OPERATORS = ("Tj", "TJ", "'", '"')
_OPERATORS = " ".join(("q", "Q", "cm", "Do", "Tr", "BI", "ID", "EI", *_TEXT_OPERATORS))


@dataclass(frozen=True)
class Placement:
    image: pikepdf.Object | None  # None for an image inline in the page's content
    matrix: Matrix  # from the image's unit square to the displayed page, in points

    @property
    def inches(self) -> tuple[float, float]:
        """The lengths of the image's stored rows and columns."""
        m = self.matrix
        return math.hypot(m.a, m.b) / 72, math.hypot(m.c, m.d) / 72

    @property
    def orientation(self) -> int:
        """The TIFF orientation nearest to how the image is seen. A page's y axis points up."""
        m = self.matrix
        swap = abs(m.b) > abs(m.a)
        rows_descend, columns_advance = (m.b < 0, m.c < 0) if swap else (m.d > 0, m.a > 0)
        steps = (swap, 1 if rows_descend else -1, 1 if columns_advance else -1)
        return next(code for code, known in ORIENTATIONS.items() if known == steps)


def scans_on(page: pikepdf.Page) -> list[Placement]:
    """The page's images, if it is a scan: they cover much of it, or it shows no text."""
    unit = float(page.obj.get("/UserUnit", 1))
    view = Matrix().rotated(-int(page.obj.get("/Rotate", 0))).scaled(unit, unit)
    marks = list(_marks(page.obj, page.obj.get("/Resources", {}), view, 0, ()))
    images = [mark for mark in marks if mark]
    box = pikepdf.Rectangle(page.cropbox)
    covered = sum(math.prod(image.inches) for image in images) * (72 / unit) ** 2
    return images if len(images) == len(marks) or covered >= _SCAN_COVERAGE * box.width * box.height else []


def _marks(
    content: pikepdf.Object, resources: Any, matrix: Matrix, text_mode: int, enclosing: tuple[Any, ...]
) -> Iterator[Placement | None]:
    """Each image drawn, through nested forms too, and None for each visible piece of text."""
    saved = []
    for instruction in pikepdf.parse_content_stream(content, _OPERATORS):
        operator, operands = str(instruction.operator), list(instruction.operands)
        if operator == "q":
            saved.append((matrix, text_mode))
        elif operator == "Q" and saved:
            matrix, text_mode = saved.pop()
        elif operator == "cm" and len(operands) == 6:
            matrix = Matrix(*map(float, operands)) @ matrix
        elif operator == "Tr" and operands:
            text_mode = int(operands[0])
        elif operator in _TEXT_OPERATORS and text_mode not in _INVISIBLE_TEXT:
            yield None
        elif operator == "INLINE IMAGE":
            yield Placement(None, matrix)
        elif operator == "Do" and operands:
            drawn = resources.get("/XObject", {}).get(str(operands[0]))
            if not isinstance(drawn, pikepdf.Stream) or drawn.objgen in enclosing:
                continue
            if drawn.get("/Subtype") == Name.Image:
                yield Placement(drawn, matrix)
            elif drawn.get("/Subtype") == Name.Form:
                inner = Matrix(drawn.Matrix) @ matrix if "/Matrix" in drawn else matrix
                yield from _marks(
                    drawn, drawn.get("/Resources", resources), inner, text_mode, (*enclosing, drawn.objgen)
                )
