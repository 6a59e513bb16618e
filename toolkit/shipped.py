"""The networks and starter stores that come with tk."""

import functools
import re
from importlib.resources import files
from pathlib import Path

from toolkit.errors import TkError


@functools.cache
def _file(name: str) -> Path:
    return Path(str(files("toolkit.db"))) / f"{name}.h5"


def _enlarging_scale(factor: float) -> int:
    """Reducing a larger result loses nothing, where enlarging a smaller one blurs it."""
    return 2 if factor <= 2.1 else 3 if factor <= 3.15 else 4


def starter_store(factor: float) -> Path:
    """It embeds the accurate network, on which new stores of its scale are built too."""
    return _file(f"starter-x{_enlarging_scale(factor)}")


def quick_model(factor: float) -> Path:
    return _file("quick-x0.5" if factor <= 0.55 else f"quick-x{_enlarging_scale(factor)}")


def network_file(name: Path, scale: float) -> Path:
    """A user's file, or else the shipped network so named: `quick`, `accurate`, or such as `quick-x3`."""
    if name.exists():
        return name
    named = re.fullmatch(r"(quick|accurate)(?:-x(0\.5|[234]))?", str(name))
    if not named:
        raise TkError(f"{name}: no such file; the networks that come with tk are quick and accurate")
    scale = float(named[2] or scale)
    if named[1] == "accurate" and scale < 1:
        raise TkError(f"{name}: only the quick network reduces")
    return quick_model(scale) if named[1] == "quick" else starter_store(scale)
