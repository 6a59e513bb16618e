"""Trains the shipped networks stage by stage, builds the starter stores, and copies both to db/."""

import logging
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from recipe.pages import Library
from toolkit import Settings, TkError, build_graph, learn, load_model, save_store
from toolkit.cli.common import Threads, start_logging
from toolkit.simulate.typefaces import installed_typefaces
from toolkit.store.contents import SCALES
from toolkit.store.grow import new_store
from toolkit.store.teaching import passes_over
from toolkit.training.checkpoints import train_to_file
from toolkit.training.train import Schedule

_STARTER_PAIRS = 30_000  # the wheel has room for no more
_BATCH = 8


@dataclass(frozen=True)
class Stage:
    steps: int
    rate: float  # at its start
    soft: Mapping[float, float] = field(default_factory=dict)  # by scale, the share of soft originals


@dataclass(frozen=True)
class Network:
    """No stage takes more than two hours on two cores."""

    start: str  # a commit and a file in it, which that commit's recipe made
    scales: tuple[float, ...]  # the start is of the first
    joint: Stage | None  # at all scales in turn; its rate falls to the next stage's
    finish: Stage  # at each scale alone


NETWORKS = {
    "accurate": Network(
        "77c616b:db/starter-x3.h5", (3, 2, 4), Stage(7200, 1e-3), Stage(1200, 3.5e-4, {2: 0.05})
    ),
    "quick": Network("77c616b:db/quick-x3.h5", (3, 2, 4), Stage(4200, 1.5e-3), Stage(1200, 6e-4, {2: 0.06})),
    "reducing": Network("e62087d:db/quick-x0.5.h5", (0.5,), None, Stage(600, 1e-3)),
}


def train(name: str, network: Network, library: Library) -> dict[float, Path]:
    """The finished file for each scale. Stages whose files exist are passed over."""

    def files(stage: str) -> dict[float, Path]:
        return {scale: library.folder / f"{name}-{stage}-x{scale:g}.h5" for scale in network.scales}

    def run(start: Path, targets: dict[float, Path], schedule: Schedule, soft: float = 0) -> None:
        (scale, file), *others = targets.items()
        if not file.exists():
            logging.getLogger("toolkit").info("training %s", file.stem)
            pages = library.training_pages(scale, soft)
            train_to_file(load_model(start), *pages, schedule, file, other_scales=dict(others))

    start, seed, finish = library.folder / f"{name}-start.h5", 100 * library.seed + 3, network.finish
    if not start.exists():
        start.write_bytes(subprocess.check_output(["git", "show", network.start]))
    if joint := network.joint:
        schedule = Schedule(joint.steps, seed=seed, rate=joint.rate, last_rate=finish.rate, batch=_BATCH)
        run(start, files("joint"), schedule)
    for scale, file in files("finished").items():
        schedule = Schedule(finish.steps, seed=seed + 1, rate=finish.rate, cool_down=1, batch=_BATCH)
        run(files("joint")[scale] if joint else start, {scale: file}, schedule, finish.soft.get(scale, 0))
    return files("finished")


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
