"""`tk` with Lanczos in place of the methods, so that tests of files and folders are quick and exact."""

import hashlib
import sys
import time
import types
from dataclasses import dataclass
from pathlib import Path

from toolkit.image.bands import Band, to_levels


@dataclass(frozen=True)
class Lanczos:
    pause: float = 0  # seconds for each page

    def bands(self, plane, shape):
        from toolkit.image.resample import resample_bands

        time.sleep(self.pause)
        source = (Band(top, to_levels(plane[top : top + 64]), 4, 3) for top in range(0, len(plane), 64))
        return resample_bands(source, plane.shape, shape, "lanczos")


@dataclass(frozen=True)
class Recipe:
    """Its file, if it has one, holds the seconds to pause for each page."""

    command: str = "sr"
    method: str = "consistent"
    file: Path | None = None

    def pinned(self):
        return self

    def default_scale(self):
        return 3 if self.command == "sr" else 2

    def identity(self, factor):
        return hashlib.sha256(self.file.read_bytes() if self.file else b"").hexdigest()[:12]

    def resizer(self, factor):
        return Lanczos(float(self.file.read_text()) if self.file else 0)


def methods_module():
    module = types.ModuleType("toolkit.methods")
    module.Recipe = Recipe
    return module


if __name__ == "__main__":
    import plain_tk  # by name, so that a cluster's workers can unpickle its classes

    from toolkit.cli import main

    sys.modules["toolkit.methods"] = plain_tk.methods_module()
    main()
