"""What is asked for one file and what came of it. All of it can be pickled for a cluster's workers."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from toolkit.errors import UsageError
from toolkit.limits import MAX_MEGAPIXELS, MAX_SCALE, MIN_SCALE
from toolkit.pages.settings import DEFAULT_SETTINGS, WriteSettings

if TYPE_CHECKING:
    from toolkit.methods import Recipe

_MIN_DPI, _MAX_DPI = 10, 100_000


@dataclass(frozen=True)
class Options:
    recipe: "Recipe"
    scale: float | None = None  # once checked, exactly one of `scale` and `dpi` is given
    dpi: float | None = None
    input_dpi: float | None = None  # for pages that state none
    assume_dpi: float | None = None  # for all pages
    grey: bool = False
    write: WriteSettings = DEFAULT_SETTINGS
    max_megapixels: float = MAX_MEGAPIXELS
    force: bool = False
    skip_existing: bool = False

    def checked(self) -> "Options":
        """With the scale and the store's version settled. A bad store is refused here, before any work."""
        if self.scale is not None:
            if self.recipe.command == "sr" and not 1 < self.scale <= MAX_SCALE:
                raise UsageError(
                    f"--scale must be above 1 and at most {MAX_SCALE:g}; tk nn-resize also reduces"
                )
            if not MIN_SCALE <= self.scale <= MAX_SCALE:
                raise UsageError(f"--scale must be from {MIN_SCALE:g} to {MAX_SCALE:g}")
        for name, dpi in (
            ("--dpi", self.dpi),
            ("--input-dpi", self.input_dpi),
            ("--assume-dpi", self.assume_dpi),
        ):
            if dpi is not None and not _MIN_DPI <= dpi <= _MAX_DPI:
                raise UsageError(f"{name} must be from {_MIN_DPI} to {_MAX_DPI}")
        if self.write.quality is not None and not 1 <= self.write.quality <= 100:
            raise UsageError("--quality must be from 1 to 100")
        if not self.max_megapixels > 0:
            raise UsageError("--max-megapixels must be above 0")
        for names, both in {
            "--scale or --dpi": self.scale and self.dpi,
            "--input-dpi or --assume-dpi": self.input_dpi and self.assume_dpi,
            "--grey or --bilevel": self.grey and self.write.bilevel,
            "--quality or --lossless": self.write.quality and self.write.lossless,
            "--force or --skip-existing": self.force and self.skip_existing,
        }.items():
            if both:
                raise UsageError(f"give {names}, not both")
        recipe = self.recipe.pinned()
        return replace(
            self, recipe=recipe, scale=None if self.dpi else float(self.scale or recipe.default_scale())
        )

    def shaping(self) -> dict[str, Any]:
        """The options on which an output's content depends, less those at their defaults."""
        method = self.recipe.method if self.recipe.command == "sr" else "network"
        own = {name: getattr(self, name) for name in ("scale", "dpi", "input_dpi", "assume_dpi", "grey")}
        usual = vars(DEFAULT_SETTINGS)
        return {
            "command": self.recipe.command,
            "method": method,
            **{name: value for name, value in own.items() if value},
            **{name: value for name, value in vars(self.write).items() if value != usual[name]},
        }


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    format: str
    parts: tuple[Path, ...] = ()  # the files to bind, if the source is a folder
    folders: tuple[Path, ...] = ()  # those of the input tree that hold the files, innermost first
    piped: bool = False  # the source or the target is a temporary file, whose place means nothing

    @property
    def files(self) -> tuple[Path, ...]:
        return self.parts or (self.source,)

    def absolute(self) -> "Job":
        parts, folders = (tuple(map(Path.absolute, paths)) for paths in (self.parts, self.folders))
        source, target = self.source.absolute(), self.target.absolute()
        return replace(self, source=source, target=target, parts=parts, folders=folders)


@dataclass(frozen=True)
class PageOutcome:
    """From PDF to PDF, each scanned image has its own."""

    number: int  # of the page in the output, from 1
    shape: tuple[int, int]  # rows and columns, as written
    dpi: tuple[float, float] | None
    factor: float | None  # the larger of the two axes'; None for a page that passed through
    text_height: float | None = None  # the x-height in the input's pixels
    doubtful: bool = False  # its print is too small or blurred to trust


@dataclass(frozen=True)
class Outcome:
    source: Path
    target: Path | None
    status: Literal["done", "skipped", "failed"]
    error: str | None = None
    notes: tuple[str, ...] = ()
    pages: tuple[PageOutcome, ...] = ()  # none for a file that is skipped
    doubtful: tuple[int, ...] = ()  # the numbers of the output's doubtful pages, from 1
    stores: tuple[tuple[float, str], ...] = ()  # each factor applied, with the id of what served it
    primitives: int = 0
    well_matched: int = 0
    seconds: float = 0
