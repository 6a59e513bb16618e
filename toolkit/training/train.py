"""Training a model by error back-propagation."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from toolkit.compute.threads import parallel_map
from toolkit.network.model import Model
from toolkit.training import optimiser
from toolkit.training.examples import Examples, TrainingPage
from toolkit.training.loss import Loss

_SHARE = 4  # patches that one thread takes at a time; fixed, so the thread count changes no sum
_VALIDATION_PATCHES = 96
_WARM_UP = 60  # steps


@dataclass(frozen=True)
class Schedule:
    """Training ends after `steps` or `seconds`, whichever comes first. By steps alone it is repeatable."""

    steps: int | None = None
    seconds: float | None = None
    seed: int = 0
    rate: float = 4e-3
    batch: int = 8  # patches a step, a multiple of 4
    blur: float | None = None  # train for this one Gaussian instead of the whole range of captures


@dataclass
class Progress:
    """All that is needed to go on."""

    model: Model
    step: int = 0
    seconds: float = 0
    states: dict[str, optimiser.State] = field(default_factory=dict)

    def share_done(self, schedule: Schedule) -> float:
        return max(self.step / (schedule.steps or np.inf), self.seconds / (schedule.seconds or np.inf))


def train(progress: Progress, lessons: Sequence[TrainingPage], schedule: Schedule) -> Iterator[Progress]:
    """Advance `progress` to the schedule's end, yielding it after each step."""
    examples = Examples(lessons, progress.model.architecture, schedule.blur)
    losses = [Loss(progress.model) for _ in range(schedule.batch // _SHARE)]

    def learn(share: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([schedule.seed, progress.step, share])
        return losses[share](progress.model, (examples.draw(rng) for _ in range(_SHARE)), learn=True)[1]

    def update(name: str) -> np.ndarray:
        gradient = np.sum([share[name] for share in gradients], 0) / np.float32(schedule.batch)
        state = progress.states.setdefault(name, {})
        return optimiser.step(progress.model.parameters[name], gradient, state, progress.step, rate)

    # The pool has the cores; BLAS's own threads would only fight it.
    with threadpool_limits(1, "blas"):
        while (done := progress.share_done(schedule)) < 1:
            started = time.perf_counter()
            progress.step += 1
            rate = schedule.rate * min(1, progress.step / _WARM_UP) * (1 - done)
            gradients = parallel_map(learn, range(len(losses)))
            names = list(progress.model.parameters)
            updated = dict(zip(names, parallel_map(update, names), strict=True))
            progress.model = Model(progress.model.architecture, updated)
            progress.seconds += time.perf_counter() - started
            yield progress


def validation_error(model: Model, lessons: Sequence[TrainingPage], blur: float | None) -> float:
    """The mean RMSE, in grey levels, on a fixed draw of patches."""
    examples, rng = Examples(lessons, model.architecture, blur), np.random.default_rng(0)
    patches = (examples.draw(rng) for _ in range(_VALIDATION_PATCHES))
    return Loss(model)(model, patches, learn=False)[0] / _VALIDATION_PATCHES
