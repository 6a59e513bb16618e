"""A model's error on training patches, and its gradient."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from toolkit.compute.arrays import Array
from toolkit.network import encoder
from toolkit.network.encoder import GRID, PATCH
from toolkit.network.feature_maps import LEVELS_PER_UNIT, gather_windows
from toolkit.network.model import ENCODER_WIDTH, Model, Parameters
from toolkit.training.backprop import Tape
from toolkit.training.examples import Example

_RIM = 2  # cells at a patch's edge that see too little of the page to be judged


class Loss:
    """The sum of the patches' RMSE, in grey levels. Unlike squared error, it lets clean pages count.

    An instance holds working memory, so it serves one thread at a time.
    """

    def __init__(self, model: Model) -> None:
        self._input = GRID.feature_map(model.architecture.window**2)
        self._trunk = Tape(GRID, model.trunk)
        self._encoder = Tape(GRID, model.encoder) if model.architecture.survey else None

    def __call__(self, model: Model, examples: Iterable[Example], learn: bool) -> tuple[float, Parameters]:
        """The loss and, if `learn`, its gradient."""
        gradient: Parameters = defaultdict(lambda: np.zeros((), np.float32))
        total = sum(self._one(model, example, gradient if learn else None) for example in examples)
        for name, tape in ("trunk", self._trunk), ("survey", self._encoder):
            if learn and tape:
                gradient |= {f"{name}{n}": values for n, values in enumerate(tape.take_weight_gradients())}
        return total, dict(gradient)

    def _one(self, model: Model, example: Example, gradient: Parameters | None) -> float:
        shape, code = model.architecture, None
        gather_windows(example.levels, shape.window, shape.stride, GRID, GRID.tiles, self._input)
        if self._encoder:
            plain = model.plain_modulations("survey", len(model.encoder))
            seen = self._encoder.forward(model.encoder, self._input, plain)
            weights = encoder.attention(example.levels, shape.margin, shape.stride)
            energies = encoder.energies(seen, weights)
            code = encoder.encode(model, np.log(energies))
        output = self._trunk.forward(model.trunk, self._input, encoder.modulations(model, code))
        error = _error(example.base + LEVELS_PER_UNIT * output, example)
        count = (PATCH - 2 * _RIM) ** 2 * error.shape[2]
        loss = float(np.sqrt(np.vdot(error, error) / count + 1))  # the 1 keeps blank patches from ruling
        if gradient is None:
            return loss

        def add(name: str, values: Array) -> None:
            gradient[name] = gradient[name] + values

        def add_biases(name: str, slopes: list[Array]) -> None:
            for n, slope in enumerate(slopes):
                add(f"{name}{n}_bias", slope[0, : len(model.parameters[f"{name}{n}_bias"])])

        slopes = self._trunk.backward(error * np.float32(LEVELS_PER_UNIT / count / loss))
        add_biases("trunk", slopes)
        if self._encoder and code is not None:
            modulation = np.stack(slopes[:-1])[:, :, : shape.width].ravel()
            hidden = model.parameters["tuning"] @ modulation * (1 - code * code)
            add("tuning", np.outer(code, modulation))
            add("code_bias", hidden)
            add("code", np.outer(np.log(energies), hidden / 4))
            by_energy = model.parameters["code"] @ hidden / 4 / energies
            by_output = seen * (weights * (2 / weights.sum()))[..., None] * by_energy.reshape(ENCODER_WIDTH)
            add_biases("survey", self._encoder.backward(by_output))
        return loss


def _error(result: Array, example: Example) -> Array:
    error = result - example.target
    # Results are clipped, so overshooting pure black or white is no error.
    error *= ~((example.target == 255) & (error > 0) | (example.target == 0) & (error < 0))
    if example.valid is not None:
        error *= example.valid
    error[:_RIM] = error[-_RIM:] = error[:, :_RIM] = error[:, -_RIM:] = 0
    return error
