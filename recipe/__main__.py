"""Trains the shipped networks stage by stage, builds the starter stores, and copies both to db/."""

import logging
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from recipe.pages import Library
from toolkit import Settings, TkError, build_graph, learn, load_model, save_store
from toolkit.cli.common import Threads, start_logging
from toolkit.limits import ENLARGEMENTS
from toolkit.simulate.typefaces import installed_typefaces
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
    soft: float = 0  # the share of soft originals on a flatbed...
    clean: float = 0  # ...and of pages without grain on any scanner


@dataclass(frozen=True)
class Network:
    """No stage takes more than two hours on two cores."""

    start: str  # a commit and a file in it, which that commit's recipe made
    joint: Stage | None  # at all scales in turn; its rate falls to the next stage's
    finish: dict[float, Stage]  # at each scale alone; the start is of the first
    draws: int = 3  # seeds the patches and devices; each round of training on needs its own


_ACCURATE, _QUICK = Stage(1400, 3.5e-4), Stage(1200, 6e-4)
NETWORKS = {
    "accurate": Network(
        "b6d33cc:db/starter-x3.h5",
        Stage(7800, 1e-3),
        {3: _ACCURATE, 2: replace(_ACCURATE, soft=0.024, clean=0.03), 4: _ACCURATE},
        draws=5,
    ),
    "quick": Network(
        "77c616b:db/quick-x3.h5", Stage(4200, 1.5e-3), {3: _QUICK, 2: replace(_QUICK, soft=0.06), 4: _QUICK}
    ),
    "reducing": Network("e62087d:db/quick-x0.5.h5", None, {0.5: Stage(600, 1e-3)}),
}


def train(name: str, network: Network, library: Library) -> dict[float, Path]:
    """The finished file for each scale. Stages whose files exist are passed over."""

    def files(stage: str) -> dict[float, Path]:
        return {scale: library.folder / f"{name}-{stage}-x{scale:g}.h5" for scale in network.finish}

    def run(start: Path, targets: dict[float, Path], stage: Stage, schedule: Schedule) -> None:
        (scale, file), *others = targets.items()
        if not file.exists():
            logging.getLogger("toolkit").info("training %s", file.stem)
            pages = library.training_pages(scale, stage.soft, stage.clean)
            schedule = replace(schedule, steps=stage.steps, rate=stage.rate, batch=_BATCH)
            train_to_file(load_model(start), *pages, schedule, file, other_scales=dict(others))

    start, seed = library.folder / f"{name}-start.h5", 100 * library.seed + network.draws
    if not start.exists():
        start.write_bytes(subprocess.check_output(["git", "show", network.start]))
    if network.joint:
        last_rate = max(stage.rate for stage in network.finish.values())
        run(start, files("joint"), network.joint, Schedule(seed=seed, last_rate=last_rate))
    made = files("finished")
    for scale, stage in network.finish.items():
        before = files("joint")[scale] if network.joint else start
        run(before, {scale: made[scale]}, stage, Schedule(seed=seed + 1, cool_down=1))
    return made


def build_starter(model_file: Path, scale: int, library: Library, target: Path) -> None:
    settings, pages = Settings(scale), []
    for (page,) in library.squares("starter"):
        with suppress(TkError):  # it can teach nothing
            passes_over(page, None, settings)
            pages.append(page)
    empty = new_store(settings, load_model(model_file))
    store = learn(pages, empty, max_pairs=_STARTER_PAIRS, minutes=0)
    save_store(build_graph(replace(store, statistics={})), target)  # it is of no one kind of page


def rebuild(networks: dict[str, Network], library: Library, db: Path) -> None:
    for name, network in networks.items():
        files = train(name, network, library)
        if name == "accurate":  # the starter stores embed it
            for scale in ENLARGEMENTS:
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
