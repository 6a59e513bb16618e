"""Training by error back-propagation: one model, or one for each of several scales together."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from toolkit.compute.arrays import Array
from toolkit.compute.threads import parallel_map, thread_count
from toolkit.network.model import Model, Parameters
from toolkit.training import optimiser
from toolkit.training.examples import PATCHES_A_PAGE, Examples
from toolkit.training.loss import Loss
from toolkit.training.pages import TrainingPage

_VALIDATION_PAGES = 48
# The code's weights must grow far larger than a convolution's, so they take longer steps.
_RATE_FACTORS = {"code": 4, "measured": 4, "modulation": 2}


@dataclass(frozen=True)
class Schedule:
    """Training ends after `steps` or `seconds`, whichever comes first. By steps alone it is repeatable."""

    steps: int | None = None
    seconds: float | None = None
    seed: int = 0
    rate: float = 4e-3
    warm_up: int = 60  # steps
    # The last share of a run, in which the rate falls. Until then, the run's length can change.
    cool_down: float = 0.6
    last_rate: float = 0
    # Pages a step. Each is one thread's task, so for a given batch the thread count changes no sum.
    batch: int = field(default_factory=lambda: min(max(4, thread_count()), 32))
    blur: float | None = None  # train for this one Gaussian instead of the whole range of devices

    def rate_at(self, share_done: float) -> float:
        return float(np.interp(share_done, (1 - self.cool_down, 1), (self.rate, self.last_rate)))


@dataclass
class Progress:
    """All that is needed to go on."""

    model: Model
    # The same network at other scales. They take steps in turn and share the hidden layers' weights,
    # since what an input shows does not depend on how far it is enlarged.
    siblings: Sequence[Model] = ()
    step: int = 0
    seconds: float = 0
    states: dict[str, optimiser.State] = field(default_factory=dict)

    @property
    def models(self) -> list[Model]:
        return [self.model, *self.siblings]

    def share_done(self, schedule: Schedule) -> float:
        return max(self.step / (schedule.steps or np.inf), self.seconds / (schedule.seconds or np.inf))


def is_shared(name: str, model: Model) -> bool:
    """Each scale has its own last layer and biases."""
    return not name.endswith("_bias") and name != f"trunk{model.architecture.depth + 1}"


def train(progress: Progress, pages: Sequence[TrainingPage], schedule: Schedule) -> Iterator[Progress]:
    """Advance `progress` to the schedule's end, yielding it after each step."""
    examples = [Examples(pages, model.architecture, schedule.blur) for model in progress.models]
    workspace = threading.local()

    def gradient_of(task: int) -> Parameters:
        losses = vars(workspace).setdefault("losses", {})
        if turn not in losses:
            losses[turn] = Loss(model)
        patches = examples[turn].draw(np.random.default_rng([schedule.seed, progress.step, task]))
        return losses[turn](model, patches, learn=True)[1]

    def updated(name: str) -> Array:
        gradient = np.sum([each[name] for each in gradients], 0) / np.float32(schedule.batch * PATCHES_A_PAGE)
        owner, number = ("all", progress.step) if is_shared(name, model) else (turn, rounds + 1)
        state = progress.states.setdefault(f"{name}-{owner}", {})
        return optimiser.step(
            model.parameters[name], gradient, state, number, rate * _RATE_FACTORS.get(name, 1)
        )

    # The pool has the cores; BLAS's own threads would only fight it.
    with threadpool_limits(1, "blas"):
        while (done := progress.share_done(schedule)) < 1:
            started = time.perf_counter()
            rounds, turn = divmod(progress.step, len(examples))
            model = progress.models[turn]
            progress.step += 1
            rate = schedule.rate_at(done) * min(1, progress.step / schedule.warm_up)
            gradients = parallel_map(gradient_of, range(schedule.batch))
            own = dict(zip(model.parameters, parallel_map(updated, model.parameters), strict=True))
            shared = {name: values for name, values in own.items() if is_shared(name, model)}
            progress.model, *progress.siblings = (
                Model(other.architecture, other.parameters | (own if other is model else shared))
                for other in progress.models
            )
            progress.seconds += time.perf_counter() - started
            yield progress


def validation_error(model: Model, pages: Sequence[TrainingPage], blur: float | None) -> float:
    """The mean RMSE, in grey levels, on a fixed draw of patches."""
    examples, rng, loss = Examples(pages, model.architecture, blur), np.random.default_rng(0), Loss(model)
    total = sum(loss(model, examples.draw(rng), learn=False)[0] for _ in range(_VALIDATION_PAGES))
    return total / (_VALIDATION_PAGES * PATCHES_A_PAGE)
