"""A training run that reports, checkpoints and resumes, and ends in model files."""

import hashlib
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from toolkit import hdf
from toolkit.atomic import clear_leftovers
from toolkit.errors import TkError
from toolkit.network.format import model_from, model_parts, save_model
from toolkit.network.model import Model
from toolkit.training.pages import TrainingPage
from toolkit.training.train import Progress, Schedule, is_shared, train, validation_error

_log = logging.getLogger("toolkit")
_CHECKPOINT_SECONDS = 60


def train_to_file(
    start: Model,
    pages: Sequence[TrainingPage],
    validation: Sequence[TrainingPage],
    schedule: Schedule,
    path: Path,
    report: Callable[[float, float], None] = lambda done, total: None,
    *,
    made_from: Sequence[Path] = (),
    other_scales: Mapping[float, Path] | None = None,
) -> float:
    """Train, write the model to `path`, and return its validation error.

    A checkpoint beside `path` lets the same call, made again, go on from where it was stopped. No file
    is more readable than those in `made_from`. `other_scales` are trained along, and written first.
    """
    checkpoint, other_scales = path.with_name(f"{path.name}.checkpoint"), other_scales or {}
    progress = Progress(start, [start.at_scale(scale) for scale in other_scales])
    run = _fingerprint(progress, pages, schedule)
    if checkpoint.exists():
        progress = _resume(checkpoint, run, progress)
    clear_leftovers(path, checkpoint, idle_seconds=_CHECKPOINT_SECONDS)

    def validate(model: Model) -> float:
        error = validation_error(model, validation, schedule.blur)
        if not np.isfinite(error):
            checkpoint.unlink(missing_ok=True)
            raise TkError(f"{path}: training diverged; try a lower --rate")
        _log.info("step %d, %.0f s: validation error %.3f", progress.step, progress.seconds, error)
        return error

    due = 0.0  # at once, so that a folder that cannot be written to is found before the work
    for _ in train(progress, pages, schedule):
        report(progress.share_done(schedule), 1)
        if time.monotonic() >= due:
            validate(progress.model)
            _save(progress, checkpoint, run, made_from)
            due = time.monotonic() + _CHECKPOINT_SECONDS
    record = asdict(replace(schedule, steps=progress.step, seconds=None))
    for model, file in zip([*progress.siblings, progress.model], [*other_scales.values(), path], strict=True):
        error = validate(model)
        save_model(model, file, record | {"validation_error": round(error, 3)}, made_from=made_from)
    checkpoint.unlink(missing_ok=True)
    return error


def _fingerprint(start: Progress, pages: Sequence[TrainingPage], schedule: Schedule) -> str:
    """Of all that makes a run the same run; its budget may change."""
    shapes = [model.architecture for model in start.models]
    digest = hashlib.sha256(repr((shapes, replace(schedule, steps=0, seconds=0))).encode())
    for values in *start.model.parameters.values(), *(page.target[::16] for page in pages):
        digest.update(values.tobytes())
    return digest.hexdigest()


def _save(progress: Progress, path: Path, run: str, made_from: Sequence[Path]) -> None:
    settings, arrays = model_parts(progress.model)
    for number, model in enumerate(progress.siblings):
        own = {name: values for name, values in model.parameters.items() if not is_shared(name, model)}
        arrays |= {f"siblings/{number}/{name}": values for name, values in own.items()}
    for name, state in progress.states.items():
        arrays |= {f"optimiser/{name}/{part}": values for part, values in state.items()}
    settings |= {"run": run, "step": progress.step, "seconds": progress.seconds}
    hdf.write(path, "checkpoint", settings, arrays, made_from=made_from)


def _resume(path: Path, run: str, start: Progress) -> Progress:
    contents = hdf.read(path, "checkpoint")
    with hdf.blaming(path):
        settings, model = contents.settings, model_from(contents)
        if settings["run"] != run:
            raise TkError(f"{path}: this checkpoint is of other pages or options; repeat those, or delete it")
        siblings = [Model(other.architecture, dict(model.parameters)) for other in start.siblings]
        progress = Progress(model, siblings, settings["step"], settings["seconds"])
        for key, values in contents.arrays.items():
            match key.split("/"):
                case "optimiser", name, part:
                    progress.states.setdefault(name, {})[part] = values.copy()
                case "siblings", number, name:
                    siblings[int(number)].parameters[name] = values.copy()
    _log.info("resuming at step %d", progress.step)
    return progress
