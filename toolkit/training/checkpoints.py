"""A training run that reports, checkpoints and resumes, and ends in a model file."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from toolkit import hdf
from toolkit.atomic import clear_leftovers
from toolkit.errors import TkError
from toolkit.network.format import model_from, model_parts, save_model
from toolkit.network.model import Model
from toolkit.training.examples import TrainingPage
from toolkit.training.train import Progress, Schedule, train, validation_error

_log = logging.getLogger("toolkit")
_CHECKPOINT_SECONDS = 60


def train_to_file(
    start: Model,
    lessons: Sequence[TrainingPage],
    validation: Sequence[TrainingPage],
    schedule: Schedule,
    path: Path,
    report: Callable[[float, float], None] = lambda done, total: None,
) -> float:
    """Train, write the model to `path`, and return its validation error.

    A checkpoint beside `path` lets the same call, made again, go on from where it was stopped.
    """
    checkpoint = path.with_name(f"{path.name}.checkpoint")
    run = _fingerprint(start, lessons, schedule)
    progress = _resume(checkpoint, run) if checkpoint.exists() else Progress(start)
    clear_leftovers(path, checkpoint, idle_seconds=_CHECKPOINT_SECONDS)

    def validate() -> float:
        error = validation_error(progress.model, validation, schedule.blur)
        if not np.isfinite(error):
            checkpoint.unlink(missing_ok=True)
            raise TkError(f"{path}: training diverged; try a lower --rate")
        _log.info("step %d, %.0f s: validation error %.3f", progress.step, progress.seconds, error)
        return error

    due = 0.0  # at once, so that a folder that cannot be written to is found before the work
    for _ in train(progress, lessons, schedule):
        report(progress.share_done(schedule), 1)
        if time.monotonic() >= due:
            validate()
            _save(progress, checkpoint, run)
            due = time.monotonic() + _CHECKPOINT_SECONDS
    error = validate()
    record = asdict(replace(schedule, steps=progress.step, seconds=None)) | {
        "validation_error": round(error, 3)
    }
    save_model(progress.model, path, record)
    checkpoint.unlink(missing_ok=True)
    return error


def _fingerprint(start: Model, lessons: Sequence[TrainingPage], schedule: Schedule) -> str:
    """Of all that makes a run the same run; its budget may change."""
    digest = hashlib.sha256(repr((start.architecture, replace(schedule, steps=0, seconds=0))).encode())
    for values in *start.parameters.values(), *(lesson.target[::16] for lesson in lessons):
        digest.update(values.tobytes())
    return digest.hexdigest()


def _save(progress: Progress, path: Path, run: str) -> None:
    settings, arrays = model_parts(progress.model)
    for name, state in progress.states.items():
        arrays |= {f"optimiser/{name}/{part}": values for part, values in state.items()}
    hdf.write(
        path,
        "checkpoint",
        settings | {"run": run, "step": progress.step, "seconds": progress.seconds},
        arrays,
    )


def _resume(path: Path, run: str) -> Progress:
    contents = hdf.read(path, "checkpoint")
    with hdf.blaming(path):
        if contents.settings["run"] != run:
            raise TkError(f"{path}: this checkpoint is of other pages or options; repeat those, or delete it")
        progress = Progress(model_from(contents), contents.settings["step"], contents.settings["seconds"])
        for key, values in contents.arrays.items():
            if key.startswith("optimiser/"):
                _, name, part = key.split("/")
                progress.states.setdefault(name, {})[part] = values.copy()
    _log.info("resuming at step %d", progress.step)
    return progress
