"""The engine against a plain float64 network, and its gradients against differences."""

import os
import platform
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from specimens import coarse, text_page

from toolkit.compute.threads import set_threads
from toolkit.image.resample import resample
from toolkit.network import encoder, resize, trunk
from toolkit.network.convolution import LINEAR, SIGMOID, Convolution
from toolkit.network.feature_maps import Grid, padded
from toolkit.network.model import Architecture, Model
from toolkit.network.resize import Network
from toolkit.training import optimiser
from toolkit.training.backprop import Tape


def shaken(architecture):
    """Every weight away from zero, so that every path carries a signal."""
    rng, model = np.random.default_rng(1), Model.untrained(architecture)
    noise = {name: rng.normal(0, 0.03, values.shape) for name, values in model.parameters.items()}
    return Model(architecture, {name: (model.parameters[name] + noise[name]).astype("f4") for name in noise})


def plain_inputs(levels, shape):
    windows = sliding_window_view(levels.astype(float), (shape.window,) * 2)[:: shape.stride, :: shape.stride]
    flat, centre = windows.reshape(*windows.shape[:2], -1), shape.window // 2 * (shape.window + 1)
    inputs = flat - flat[..., [centre]]
    inputs[..., centre] = flat[..., centre] - 128
    return inputs / 64


def plain_stack(x, weights, shape):
    """The trunk. `weights` may hold the logarithm of a hidden layer's gain too."""
    for n in range(shape.depth + 2):
        w, rim = weights[f"trunk{n}"], len(weights[f"trunk{n}"]) // 2
        windows = sliding_window_view(np.pad(x, ((rim, rim), (rim, rim), (0, 0))), w.shape[:2], (0, 1))
        x = np.tensordot(windows, w, ((3, 4, 2), (0, 1, 2))) + weights[f"trunk{n}_bias"]
        if n <= shape.depth:
            x = 2 / (1 + np.exp(-x)) - 1 if shape.sigmoid else np.maximum(x, 0.1 * x)
            x = x * np.exp(weights.get(f"gain{n}", 0))
    return x


@pytest.mark.parametrize(
    "shape",
    [Architecture(3, 40, 2, has_encoder=False), Architecture(2, 5, 1, sigmoid=True, has_encoder=False)],
)
def test_gradients_match_differences(shape):
    model, grid, rng = shaken(shape), Grid(20, 28), np.random.default_rng(0)
    inputs, slope = (rng.normal(size=(20, 28, n)).astype("f4") for n in (25, shape.cell**2))
    exact = {name: values.astype(float) for name, values in model.parameters.items()}
    modulations = model.trunk_biases
    for n, modulation in enumerate(modulations[:-1]):
        exact[f"gain{n}"] = rng.normal(0, 0.3, shape.width)
        modulation[1, : shape.width] = np.exp(exact[f"gain{n}"])
    source, tape = grid.feature_map(25), Tape(grid, model.trunk)
    grid.write(source, inputs)
    outputs = tape.forward(model.trunk, source, modulations)
    np.testing.assert_allclose(outputs, plain_stack(inputs, exact, shape), atol=1e-4)
    gradient = {}
    for n, found in enumerate(zip(tape.backward(slope), tape.take_weight_gradients(), strict=True)):
        bias, gain = found[0][:, : model.trunk[n].outputs]
        gradient |= {f"trunk{n}": found[1], f"trunk{n}_bias": bias, f"gain{n}": gain}
    for name, values in exact.items():
        size = float(np.linalg.norm(gradient[name]))
        direction = gradient[name] / size + rng.normal(0, values.size**-0.5, values.shape)
        up, down = (plain_stack(inputs, exact | {name: values + h * direction}, shape) for h in (1e-7, -1e-7))
        difference = np.vdot(slope, up - down) / 2e-7
        assert np.vdot(gradient[name], direction) == pytest.approx(difference, abs=0.002 * size), name


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        (Architecture(3, 40, 3, has_encoder=False), (38, 54)),
        (Architecture.paper(0.5, 20), (38, 54)),
        (Architecture(4, 1, 1, has_encoder=False), (1, 301)),
        (Architecture(2, 16, 2, window=1, has_encoder=False), (9, 7)),
        (Architecture(2, 130, 1, window=11, has_encoder=False), (45, 1)),
        (Architecture(0.5, 8, 4, window=2, has_encoder=False), (2, 6)),
    ],
)
def test_a_page_comes_out_as_the_plain_network_makes_it(shape, size, monkeypatch):
    monkeypatch.setattr(resize, "_BLOCK", 8)
    model, page = shaken(shape), np.random.default_rng(0).integers(40, 200, size, np.uint8)
    rim = shape.depth
    inputs = plain_inputs(np.pad(page, rim * shape.stride + shape.margin, "symmetric"), shape)
    cells = plain_stack(inputs, model.parameters, shape)
    cells = cells[rim : len(cells) - rim, rim : cells.shape[1] - rim]
    size = len(cells) * shape.cell, cells.shape[1] * shape.cell
    added = cells.reshape(*cells.shape[:2], shape.cell, shape.cell).swapaxes(1, 2).reshape(size)
    expected = (resample(page.astype("f4"), size, "bilinear") + 64 * added).clip(0, 255)
    assert 64 * added.std() > 1  # a hundred times the tolerance
    np.testing.assert_allclose(Network(model).open(page)(0, size[0]), expected, atol=0.01)


@pytest.mark.parametrize("depth", [4, 5])
def test_bands_threads_and_earlier_pages_change_no_bit(depth, monkeypatch):
    monkeypatch.setattr(resize, "_BLOCK", 24)
    network = Network(shaken(Architecture(3, 20, depth)))
    page = np.pad(coarse(text_page(0)), 40, constant_values=235)
    whole = network.open(page)(0, 600)
    assert (whole[:90] == pytest.approx(235, abs=1e-3)) and whole.std() > 20
    for features in trunk._idle_feature_maps(os.getpid()).queue:
        features[:] = np.nan
    set_threads(1)
    rows = network.open(page)
    pieces = np.concatenate([rows(0, 151), rows(151, 152), rows(152, 400), rows(400, 600)])
    set_threads(None)
    np.testing.assert_array_equal(pieces, whole)
    monkeypatch.setattr(resize, "_BLOCK", 11)
    np.testing.assert_allclose(network.open(page)(0, 600), whole, atol=0.01)


def test_a_small_page_is_encoded_as_its_mirrored_copies_are():
    model, small = shaken(Architecture(3, 40, 2)), coarse(text_page(0))[10:42, 10:42]
    own, mirrored, other = (
        np.array(encoder.modulate_for_page(model, page)[:-1])
        for page in (small, np.pad(small, (0, 32), "symmetric"), small // 2)
    )
    assert abs(own - mirrored).max() < 0.2 * abs(own - other).max()


@pytest.mark.parametrize("size", [(1, 100_000), (100_000, 1), (40, 10_000)])
def test_memory_follows_the_pixels_of_a_thin_page(size):
    network = Network(shaken(Architecture(2, 8, 2)))
    page = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)
    network.open(page[:40, :40])(0, 2)
    set_threads(1)
    tracemalloc.start()
    result = network.open(page)(0, 2 * size[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    set_threads(None)
    assert peak < result.nbytes + 20e6  # a feature map of the whole page would take 50 MB or more


def test_a_surface_is_fitted_from_x_and_y():
    """Section 4.1 of the paper, whose goal is a mean squared error of 0.05."""
    rng, grid = np.random.default_rng(0), Grid(24, 24)
    y, x = np.meshgrid(*[np.linspace(-1, 1, 24)] * 2, indexing="ij")
    surface = (np.sin(3 * x) * np.cos(3 * y))[..., None]
    features = grid.feature_map(2)
    grid.write(features, np.dstack([x, y]))
    values = [
        rng.normal(0, sd, s).astype("f4")
        for sd, s in ((3, (1, 1, 2, 24)), (0.1, (1, 1, 24, 1)), (1, 24), (0, 1))
    ]
    states, tape, errors = [{} for _ in values], None, []
    for step in range(1, 400):
        layers = [Convolution(values[0], SIGMOID), Convolution(values[1], LINEAR)]
        tape = tape or Tape(grid, layers)
        modulations = [np.stack([padded(bias), padded(np.ones_like(bias))]) for bias in values[2:]]
        error = (tape.forward(layers, features, modulations) - surface).astype("f4")
        hidden, last = tape.backward(error)
        slopes = [*tape.take_weight_gradients(), hidden[0, :24], last[0, :1]]
        values = [optimiser.step(*each, step, 0.03) for each in zip(values, slopes, states, strict=True)]
        errors.append(np.mean(error**2))
    assert errors[0] > 0.2 and errors[-1] < 0.02


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86")
@pytest.mark.parametrize(
    "settings",
    # LLVM heeds the last word on a feature, so the second has AVX-512's layout but runs on any x86.
    [{"NUMBA_ENABLE_AVX": "0"}, {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+avx512f,-avx512f,-avx"}],
)
def test_the_kernels_of_other_processors_pass_too(settings):
    chosen = "gradients_match and shape0 or plain_network and shape0"
    command = [sys.executable, "-m", "pytest", __file__, "-k", chosen]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
