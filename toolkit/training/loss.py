"""A model's error on training patches, and its gradient."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from toolkit.compute.arrays import Array, F32x1
from toolkit.network import encoder
from toolkit.network.encoder import GRID, PATCH
from toolkit.network.feature_maps import LEVELS_PER_UNIT, gather_windows
from toolkit.network.model import ENCODER_WIDTH, Model, Parameters
from toolkit.simulate.devices import KINDS
from toolkit.training.backprop import Tape
from toolkit.training.examples import PATCHES_A_PAGE, Example

_SUPERVISION = 3.0  # grey levels that a squared error of 1 in a supervised unit of the code counts for
_RIM = 2  # cells at a patch's edge that see too little of the page to be judged


class Loss:
    """The sum of the patches' RMSE, in grey levels. Unlike squared error, it lets clean pages count.

    The patches are parts of one page. They share a degradation code, so it learns to describe the
    device and not whatever one patch shows. An instance holds working memory for one thread.
    """

    def __init__(self, model: Model) -> None:
        shape, patches = model.architecture, range(PATCHES_A_PAGE)
        self._inputs = [GRID.feature_map(shape.window**2) for _ in patches]
        self._trunk = Tape(GRID, model.trunk)
        self._encoders = [Tape(GRID, model.encoder) for _ in patches] if shape.has_encoder else []

    def __call__(self, model: Model, patches: Sequence[Example], learn: bool) -> tuple[float, Parameters]:
        """The loss and, if `learn`, its gradient."""
        shape = model.architecture
        for patch, features in zip(patches, self._inputs, strict=True):
            gather_windows(patch.levels, shape.window, shape.stride, GRID, GRID.tiles, features)
        encoding = _Encoding(model, patches, self._inputs, self._encoders) if self._encoders else None
        modulations = encoder.modulations(model, encoding.code if encoding else None)
        total, slopes = 0.0, []
        for patch, features in zip(patches, self._inputs, strict=True):
            output = self._trunk.forward(model.trunk, features, modulations)
            error = _error(patch.base + LEVELS_PER_UNIT * output, patch)
            count = (PATCH - 2 * _RIM) ** 2 * error.shape[2]
            loss = float(np.sqrt(np.vdot(error, error) / count + 1))  # the 1 keeps blank patches from ruling
            total += loss
            if learn:
                slopes.append(self._trunk.backward(error * np.float32(LEVELS_PER_UNIT / count / loss)))
        if not learn:
            return total, {}
        by_modulation = _summed(slopes)
        gradient = _by_name("trunk", self._trunk.take_weight_gradients(), by_modulation)
        return total, gradient | (encoding.backward(by_modulation) if encoding else {})


class _Encoding:
    """One run of the degradation encoder over a page's patches, kept to be differentiated."""

    def __init__(
        self, model: Model, patches: Sequence[Example], inputs: Sequence[F32x1], tapes: Sequence[Tape]
    ) -> None:
        shape, plain = model.architecture, model.encoder_biases
        self._model, self._tapes = model, tapes
        self._outputs = [tape.forward(model.encoder, x, plain) for tape, x in zip(tapes, inputs, strict=True)]
        self._attention = np.array([encoder.attention(p.levels, shape.margin, shape.stride) for p in patches])
        self._energies = np.array(list(map(encoder.energies, self._outputs, self._attention)))
        by_patch = [
            encoder.statistics(model, e, p.levels) for e, p in zip(self._energies, patches, strict=True)
        ]
        self._statistics = np.average(by_patch, 0, self._attention.sum((1, 2)))
        self.code = encoder.encode(model, self._statistics)
        self._miss = np.zeros_like(self.code)
        if shape.measured and patches[0].kind is not None:
            wanted = _description(patches, patches[0].kind)
            self._miss[: len(wanted)] = self.code[: len(wanted)] - wanted

    def backward(self, by_modulation: Sequence[Array]) -> Parameters:
        weights = self._model.parameters
        by_adjustment = np.stack(by_modulation[:-1])[:, :, : self._model.architecture.width].ravel()
        by_code = weights["modulation"] @ by_adjustment + 2 * _SUPERVISION * self._miss
        by_hidden = by_code * (1 - self.code**2)
        by_statistic = weights["code"] @ by_hidden / 4
        shares = self._attention[..., None] / self._attention.sum()
        slopes = [
            tape.backward(2 * output * share * (by_statistic / energies))
            for tape, output, share, energies in zip(
                self._tapes, self._outputs, shares, self._energies, strict=True
            )
        ]
        by_weights = _summed([tape.take_weight_gradients() for tape in self._tapes])
        learnt, measured = np.split(self._statistics, [ENCODER_WIDTH])
        return _by_name("encoder", by_weights, _summed(slopes)) | {
            "modulation": np.outer(self.code, by_adjustment),
            "code_bias": by_hidden,
            "code": np.outer(learnt, by_hidden / 4),
            **({"measured": np.outer(measured, by_hidden)} if len(measured) else {}),
        }


def _description(patches: Sequence[Example], kind: int) -> Array:
    """What the code's first units are taught: the blur, the target's crispness, and the kind of device.

    From the picture's error alone the encoder learns too slowly to tell a soft original from a photo,
    and the trunk settles for sharpening both by half.
    """
    target = sum(np.var(np.float32(p.target), 2).mean() for p in patches)  # within cells, so of fine detail
    base = sum(np.var(p.base, 2).mean() for p in patches)
    steepness = np.tanh(np.log((target + 1) / (base + 1)) - 1.2)
    seen = np.array([ndimage.laplace(p.base.mean(2)) for p in patches])
    ideal = np.array([ndimage.laplace(p.target.mean(2, np.float32)) for p in patches])
    transfer = np.tanh(2 * np.log(max(np.vdot(seen, ideal) / (np.vdot(ideal, ideal) + 1), 0.01) / 0.35))
    return 0.8 * np.array([transfer, steepness, *(np.arange(len(KINDS)) == kind)], np.float32)


def _summed(by_patch: Sequence[Sequence[Array]]) -> list[Array]:
    """For each layer, the sum over the patches."""
    return [np.sum(layer, 0) for layer in zip(*by_patch, strict=True)]


def _by_name(stack: str, by_weights: Sequence[Array], by_modulation: Sequence[Array]) -> Parameters:
    gradient: Parameters = {}
    for n, (weights, (bias, _)) in enumerate(zip(by_weights, by_modulation, strict=True)):
        gradient |= {f"{stack}{n}": weights, f"{stack}{n}_bias": bias[: weights.shape[-1]]}
    return gradient


def _error(result: Array, example: Example) -> Array:
    error = result - example.target
    # Results are clipped, so overshooting pure black or white is no error.
    error *= ~((example.target == 255) & (error > 0) | (example.target == 0) & (error < 0))
    if example.valid is not None:
        error *= example.valid
    error[:_RIM] = error[-_RIM:] = error[:, :_RIM] = error[:, -_RIM:] = 0
    return error
