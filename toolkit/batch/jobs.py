"""What is asked for one file and what came of it. All of it can be pickled for a cluster's workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from toolkit.methods import Recipe


@dataclass(frozen=True)
class Options:
    recipe: "Recipe"
    scale: float | None = None  # exactly one of `scale` and `dpi` is given
    dpi: float | None = None
    input_dpi: float | None = None
    grey: bool = False
    max_megapixels: float = 2000
    force: bool = False
    skip_existing: bool = False

    def shaping(self) -> dict[str, Any]:
        """The options on which an output's content depends."""
        given = {"scale": self.scale, "dpi": self.dpi, "input_dpi": self.input_dpi, "grey": self.grey}
        method = self.recipe.method if self.recipe.command == "sr" else "network"
        return {"command": self.recipe.command, "method": method, **{k: v for k, v in given.items() if v}}


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    format: str


@dataclass(frozen=True)
class Sizing:
    """What one page is to become."""

    shape: tuple[int, int]
    dpi: tuple[float, float] | None
    factor: float | None  # the larger of the two axes'; None for a page that passes through
    note: str | None = None


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path | None
    status: Literal["done", "skipped", "failed"]
    error: str | None = None
    notes: tuple[str, ...] = ()
    pages: tuple[Sizing, ...] = ()
    stores: tuple[tuple[float, str], ...] = ()  # each factor applied, with the id of what served it
    primitives: int = 0
    well_matched: int = 0
    seconds: float = 0
