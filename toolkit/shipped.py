"""The networks and starter stores that come with tk."""

from importlib.resources import files
from pathlib import Path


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
