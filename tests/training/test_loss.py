"""The loss and its gradient against a plain float64 network and its differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from specimens import text_page

from toolkit.network import encoder
from toolkit.network.measurements import measure
from toolkit.network.model import Architecture, Model
from toolkit.training import loss as losses
from toolkit.training.examples import Examples
from toolkit.training.pages import TrainingPage


def plain_stack(x, weights, name, count, modulation=None):
    for n in range(count):
        w, rim = weights[f"{name}{n}"], len(weights[f"{name}{n}"]) // 2
        windows = sliding_window_view(np.pad(x, ((rim, rim), (rim, rim), (0, 0))), w.shape[:2], (0, 1))
        x = np.tensordot(windows, w, ((3, 4, 2), (0, 1, 2))) + weights[f"{name}{n}_bias"]
        if n < count - 1:
            bias, log_gain = (0, 0) if modulation is None else modulation[n]
            x = np.maximum(x + bias, 0.1 * (x + bias)) * np.exp(log_gain)
    return x


def plain_loss(shape, weights, patches):
    """The patches' error, and the penalty on the code's supervised units."""
    inputs, statistics, attentions = [], [], []
    for patch in patches:
        windows = sliding_window_view(patch.levels.astype(float), (shape.window,) * 2)
        flat = windows[:: shape.stride, :: shape.stride].reshape(64, 64, -1)
        centre = shape.window // 2 * (shape.window + 1)
        inputs.append((flat - np.where(np.arange(shape.window**2) == centre, 128, flat[..., [centre]])) / 64)
        attention = encoder.attention(patch.levels, shape.margin, shape.stride)
        energy = (
            np.tensordot(attention, plain_stack(inputs[-1], weights, "encoder", 4) ** 2) / attention.sum()
        )
        fixed = measure(patch.levels) @ weights["measured"] if shape.measured else 0
        statistics.append(np.log(energy + 1e-3) @ weights["code"] / 4 + fixed)
        attentions.append(attention.sum())
    code = np.tanh(np.average(statistics, 0, attentions) + weights["code_bias"])
    modulation = (code @ weights["modulation"]).reshape(-1, 2, shape.width)
    error = 0
    for x, patch in zip(inputs, patches, strict=True):
        result = patch.base + 64 * plain_stack(x, weights, "trunk", shape.depth + 2, modulation)
        error += np.sqrt(np.mean((result - patch.target)[2:-2, 2:-2] ** 2) + 1)
    if not shape.measured:
        return error, 0
    wanted = losses._description(patches, patches[0].kind)
    return error, losses._SUPERVISION * np.sum((code[: len(wanted)] - wanted) ** 2)


@pytest.mark.parametrize("shape", [Architecture.standard(3, 8, 1), Architecture.standard(0.5, 8, 0)])
def test_the_gradient_matches_differences(shape):
    rng, start = np.random.default_rng(0), Model.untrained(shape).parameters
    exact = {name: values + rng.normal(0, 0.03, values.shape) for name, values in start.items()}
    model = Model(shape, {name: values.astype("f4") for name, values in exact.items()})
    patches = Examples([TrainingPage.of_scan(text_page(0), shape.scale)], shape, None).draw(rng)
    patches = [replace(patch, target=patch.target.clip(1, 254)) for patch in patches]
    loss, gradient = losses.Loss(model)(model, patches, learn=True)
    assert loss == pytest.approx(plain_loss(shape, exact, patches)[0], rel=1e-4)
    assert gradient.keys() == exact.keys()
    for name in exact.keys() - {"encoder1", "encoder1_bias", "encoder2", "encoder2_bias"}:
        slope = gradient[name]
        size = float(np.linalg.norm(slope))
        direction = slope / size + rng.normal(0, slope.size**-0.5, slope.shape)
        up, down = (
            sum(plain_loss(shape, exact | {name: exact[name] + h * direction}, patches))
            for h in (1e-6, -1e-6)
        )
        assert np.vdot(slope, direction) == pytest.approx((up - down) / 2e-6, abs=0.01 * size), name
