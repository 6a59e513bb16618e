"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each layer's gradient covariances.

Neighbouring pixels and channels are strongly correlated, which plain Adam cannot undo.
"""

import numpy as np

from toolkit.compute.arrays import Array

_MOMENTUM, _MEMORY = 0.9, 0.99
_REFRESH = 40  # steps between updates of the bases
_LARGEST_SIDE = 1024  # a longer axis is left unrotated: its covariance would cost more than the layer
_DECAY = 0.02

State = dict[str, Array]  # one parameter's


def step(values: Array, gradient: Array, state: State, number: int, rate: float) -> Array:
    """One parameter after its step `number` (from 1). `state` starts empty and is updated."""
    slope = gradient.reshape(-1, gradient.shape[-1])
    if not state:
        state |= {"mean": np.zeros_like(slope), "square": np.zeros_like(slope)}
        for axis, side in enumerate(slope.shape):
            if gradient.ndim > 1 and side <= _LARGEST_SIDE:
                state[f"covariance{axis}"] = np.zeros((side, side), np.float32)
                state[f"basis{axis}"] = np.eye(side, dtype=np.float32)
    axes = [axis for axis in (0, 1) if f"basis{axis}" in state]
    turned = _turn(slope, state, axes, back=False)
    state["mean"] += (1 - _MOMENTUM) * (turned - state["mean"])
    state["square"] += (1 - _MEMORY) * (turned * turned - state["square"])
    unbias = float(np.sqrt(1 - _MEMORY**number) / (1 - _MOMENTUM**number))
    change = _turn(state["mean"] / (np.sqrt(state["square"]) + 1e-10), state, axes, back=True)
    for axis in axes:
        rows = slope.T if axis else slope
        state[f"covariance{axis}"] *= _MEMORY
        state[f"covariance{axis}"] += rows @ rows.T
        if number % _REFRESH == 0 or number in (2, 5, 10, 20):
            _refresh(state, axis)
    return values * (1 - rate * _DECAY) - (rate * unbias) * change.reshape(values.shape)


def _turn(matrix: Array, state: State, axes: list[int], back: bool) -> Array:
    for axis in axes:
        basis = state[f"basis{axis}"].T if back else state[f"basis{axis}"]
        matrix = matrix @ basis if axis else basis.T @ matrix
    return matrix


def _refresh(state: State, axis: int) -> None:
    """One round of orthogonal iteration towards the covariance's eigenvectors."""
    old, covariance = state[f"basis{axis}"], state[f"covariance{axis}"]
    moved = covariance @ old
    strengths = (old * moved).sum(0)
    order = np.argsort(-strengths, kind="stable")
    new = np.linalg.qr((moved + old * (strengths.max() * 1e-7 + 1e-30))[:, order])[0]
    overlap = old.T @ new
    for name, carry in ("mean", overlap), ("square", overlap * overlap):
        state[name] = state[name] @ carry if axis else carry.T @ state[name]
    state[f"basis{axis}"] = new
