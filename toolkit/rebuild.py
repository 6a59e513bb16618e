"""The recipe for everything in `db/`: `bin/rebuild-db` runs it. See db/README.md."""

import functools
import logging
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from scipy.ndimage import gaussian_filter

from toolkit.api import learn
from toolkit.cli.common import Threads, start_logging
from toolkit.compute.threads import thread_count
from toolkit.network.format import load_model
from toolkit.network.model import Architecture, Model
from toolkit.simulate.degrade import to_bytes
from toolkit.simulate.render import render_original, render_photo, render_scan
from toolkit.simulate.typefaces import installed_typefaces
from toolkit.store.contents import SCALES, Settings
from toolkit.store.format import save_store
from toolkit.store.graph import build_graph
from toolkit.store.grow import new_store
from toolkit.store.teaching import CannotTeach, passes_over
from toolkit.training.checkpoints import train_to_file
from toolkit.training.examples import TrainingPage
from toolkit.training.train import Schedule

_SCANS, _PHOTOS, _ORIGINALS, _HELD_ASIDE = 3000, 300, 400, 60  # rendered squares of 512 pixels
_STARTER_SCANS, _STARTER_PAIRS = 100, 30_000  # the wheel has room for no more pairs


class _Network(NamedTuple):
    architecture: Architecture
    steps: int
    rate: float
    start: str | None = None
    softened: float = 0  # the share of pages that are blurred further


NETWORKS = {
    "accurate-x3": _Network(Architecture.standard(3, 64, 10), 16500, 3e-3),
    "accurate-x2": _Network(Architecture.standard(2, 64, 10), 4500, 1.5e-3, "accurate-x3"),
    "accurate-x4": _Network(Architecture.standard(4, 64, 10), 3000, 1.5e-3, "accurate-x3"),
    "quick-start": _Network(Architecture.standard(3, 32, 12), 11000, 4e-3),
    "quick-x2": _Network(Architecture.standard(2, 32, 12), 3900, 2e-3, "quick-start"),
    "quick-x4": _Network(Architecture.standard(4, 32, 12), 3400, 2e-3, "quick-start"),
    "quick-x0.5": _Network(Architecture.standard(0.5, 32, 6), 3200, 4e-3),
    # The small network is worse at telling soft originals from blurred captures, so it is taught caution.
    "quick-x3": _Network(Architecture.standard(3, 32, 12), 3300, 1e-3, "quick-start", softened=0.1),
}


@functools.cache
def _render(render: Any, first: int, count: int) -> list[Any]:
    with ProcessPoolExecutor(thread_count()) as pool:
        one = functools.partial(render, typefaces=installed_typefaces())
        return list(pool.map(one, range(first, first + count), chunksize=20))


def _train(name: str, folder: Path, seed: int) -> None:
    architecture, steps, rate, start, softened = NETWORKS[name]
    if architecture.scale < 1:
        pages = _render(render_original, seed * 10**6, _ORIGINALS)
        lessons = [TrainingPage(target, original=original) for original, target in pages]
    else:
        lessons = [TrainingPage(page) for page in _render(render_scan, seed * 10**6, _SCANS)]
        for n in range(len(lessons) - int(softened * len(lessons)), len(lessons)):
            lessons[n] = TrainingPage(
                to_bytes(gaussian_filter(lessons[n].target, 0.6 + n % 7 / 10, output=float))
            )
        # Without enough of these, a network finds halftone screens in photographs.
        lessons += [TrainingPage(render_photo(seed * 10**6 + n)) for n in range(_PHOTOS)]
    model = Model.untrained(architecture, seed)
    if start:
        model = load_model(folder / f"{start}.h5").at_scale(architecture.scale)
    schedule = Schedule(steps, seed=seed * 100 + list(NETWORKS).index(name), rate=rate)
    train_to_file(model, lessons[_HELD_ASIDE:], lessons[:_HELD_ASIDE], schedule, folder / f"{name}.h5")


def _build_starter(scale: int, folder: Path, seed: int) -> None:
    settings, pages = Settings(scale), []
    for page in _render(render_scan, seed * 10**6 + _SCANS, _STARTER_SCANS):
        with suppress(CannotTeach):
            passes_over(page, None, settings)
            pages.append(page)
    empty = new_store(settings, load_model(folder / f"accurate-x{scale}.h5"))
    save_store(build_graph(learn(pages, empty, max_pairs=_STARTER_PAIRS)), folder / f"starter-x{scale}.h5")


def rebuild(
    work: Annotated[Path, typer.Option(help="Holds finished steps and checkpoints.")] = Path("build/db"),
    seed: int = 0,
    threads: Threads = None,
) -> None:
    """Train the networks and build the starter stores, then copy them to db/. A rerun resumes."""
    folder = work / f"seed-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    steps = {name: functools.partial(_train, name) for name in NETWORKS}
    steps |= {f"starter-x{scale}": functools.partial(_build_starter, scale) for scale in SCALES}
    for name, step in steps.items():
        if not (folder / f"{name}.h5").exists():
            logging.getLogger("toolkit").info("making %s", name)
            step(folder, seed)
    for name in steps:
        if name.startswith(("quick-x", "starter")):  # the starter stores embed the accurate networks
            shutil.copyfile(folder / f"{name}.h5", Path("db", f"{name}.h5"))


if __name__ == "__main__":
    start_logging()
    typer.run(rebuild)
