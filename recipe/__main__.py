"""Trains the shipped networks stage by stage, builds the starter stores, and copies both to db/."""

import logging
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from recipe.pages import Library
from toolkit import Settings, TkError, build_graph, learn, load_model, save_store
from toolkit.cli.common import Threads, start_logging
from toolkit.network.model import Architecture, Model
from toolkit.simulate.typefaces import installed_typefaces
from toolkit.store.contents import SCALES
from toolkit.store.grow import new_store
from toolkit.store.teaching import passes_over
from toolkit.training.checkpoints import train_to_file
from toolkit.training.train import Schedule

_FIRST_RELEASE = "e62087d"  # the first stages start from its networks; its own recipe made those
_STARTER_PAIRS = 30_000  # the wheel has room for no more
_BATCH = 8


@dataclass(frozen=True)
class Stage:
    steps: int
    rate: float
    sharpened: float = 0  # the share of the scans


@dataclass(frozen=True)
class Network:
    start: str  # a file of the first release's db/
    scales: tuple[float, ...]  # trained together; the start is of the first
    stages: tuple[Stage, ...]  # each takes two hours or less on two cores


NETWORKS = {
    "accurate": Network("starter-x3.h5", (3, 2, 4), (Stage(6600, 1.2e-3), Stage(1200, 4e-4, sharpened=0.65))),
    "quick": Network("quick-x3.h5", (3, 2, 4), (Stage(3900, 1.8e-3), Stage(720, 5e-4, sharpened=0.3))),
    "reducing": Network("quick-x0.5.h5", (0.5,), (Stage(600, 1e-3),)),
}


def train(name: str, network: Network, library: Library) -> dict[float, Path]:
    """The last stage's file for each scale. Stages whose files exist are passed over."""
    start = library.folder / f"{name}-0.h5"
    if not start.exists():
        released = ["git", "show", f"{_FIRST_RELEASE}:db/{network.start}"]
        start.write_bytes(subprocess.run(released, capture_output=True, check=True).stdout)
    for number, stage in enumerate(network.stages, 1):
        files = {scale: library.folder / f"{name}-{number}-x{scale:g}.h5" for scale in network.scales}
        (scale, file), *others = files.items()
        if not file.exists():
            logging.getLogger("toolkit").info("training %s, stage %d", name, number)
            schedule = Schedule(stage.steps, seed=100 * library.seed + number, rate=stage.rate, batch=_BATCH)
            pages = library.training_pages(scale, stage.sharpened)
            train_to_file(_measuring(load_model(start)), *pages, schedule, file, other_scales=dict(others))
        start = file
    return files


def _measuring(model: Model) -> Model:
    """The same function in today's shape: the first release's encoders took no fixed measurements."""
    old = model.architecture
    shape = Architecture.standard(old.scale, old.width, old.depth)
    return Model(shape, Model.untrained(shape).parameters | model.parameters)


def build_starter(model_file: Path, scale: int, library: Library, target: Path) -> None:
    settings, pages = Settings(scale), []
    for (page,) in library.squares("starter"):
        with suppress(TkError):  # it can teach nothing
            passes_over(page, None, settings)
            pages.append(page)
    empty = new_store(settings, load_model(model_file))
    save_store(build_graph(learn(pages, empty, max_pairs=_STARTER_PAIRS, minutes=0)), target)


def rebuild(networks: dict[str, Network], library: Library, db: Path) -> None:
    for name, network in networks.items():
        files = train(name, network, library)
        if name == "accurate":  # the starter stores embed it
            for scale in SCALES:
                build_starter(files[scale], scale, library, db / f"starter-x{scale}.h5")
        else:
            for each, file in files.items():
                shutil.copyfile(file, db / f"quick-x{each:g}.h5")


def main(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Of {', '.join(NETWORKS)}; all by default.")
    ] = None,
    work: Annotated[Path, typer.Option(help="Holds pages, finished stages and checkpoints.")] = Path(
        "build/db"
    ),
    seed: int = 0,
    threads: Threads = None,
) -> None:
    """Make everything in db/. A rerun resumes."""
    library = Library(work / f"seed-{seed}", seed, tuple(installed_typefaces()))
    library.folder.mkdir(parents=True, exist_ok=True)
    rebuild({name: NETWORKS[name] for name in names or NETWORKS}, library, Path("db"))


if __name__ == "__main__":
    start_logging()
    typer.run(main)
