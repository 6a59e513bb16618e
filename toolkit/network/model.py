"""A network's shape and weights.

The *trunk* turns a window of pixels into what bilinear interpolation lacks there. The *degradation
encoder* looks over the page once, and modulates each of the trunk's hidden units (see `encoder`).
"""

from dataclasses import dataclass, replace

import numpy as np

from toolkit.compute.arrays import Array, F32x2
from toolkit.compute.threads import cached_property
from toolkit.errors import UsageError
from toolkit.limits import ENLARGEMENTS
from toolkit.network.convolution import LEAKY, LINEAR, SIGMOID, Convolution
from toolkit.network.feature_maps import padded
from toolkit.network.measurements import MEASUREMENTS

ENCODER_WIDTH, _ENCODER_DEPTH = 32, 3
CODE_WIDTH = 64  # hidden units between the encoder's statistics and the trunk's modulation

Parameters = dict[str, Array]


@dataclass(frozen=True)
class Architecture:
    scale: float
    width: int  # units in each hidden layer
    depth: int  # 3x3 layers after the first hidden layer
    window: int = 5  # the side of the first layer's window, in input pixels
    sigmoid: bool = False  # bipolar sigmoids instead of leaky rectifiers
    has_encoder: bool = True
    measured: bool = False  # whether the encoder also takes the fixed `measurements`

    def __post_init__(self) -> None:
        if self.scale not in (0.5, *ENLARGEMENTS):
            raise UsageError(f"a network's scale is 0.5, 2, 3 or 4, not {self.scale:g}")
        if not (1 <= self.width <= 512 and 0 <= self.depth <= 24 and 1 <= self.window <= 12):
            raise UsageError("a network has 1 to 512 units, up to 24 further layers and a window up to 12")
        if (self.window - self.stride) % 2:
            raise UsageError("a network's window must be odd to enlarge, and even to reduce")

    @classmethod
    def standard(cls, scale: float, width: int = 32, depth: int = 12) -> "Architecture":
        return cls(scale, width, depth, window=5 + (scale < 1), measured=scale > 1)

    @classmethod
    def paper(cls, scale: float, width: int = 128) -> "Architecture":
        """Ahmed, Cooper and Love's: a window of pixels and one hidden layer of bipolar sigmoids."""
        return cls(scale, width, depth=0, window=7 + (scale < 1), sigmoid=True, has_encoder=False)

    @property
    def stride(self) -> int:
        """The network works in *cells*: squares of this many input pixels a side..."""
        return 2 if self.scale < 1 else 1

    @property
    def cell(self) -> int:
        """...that become squares of this many output pixels."""
        return max(1, int(self.scale))

    @property
    def margin(self) -> int:
        """Input pixels that a window reaches beyond its cell."""
        return (self.window - self.stride) // 2

    @property
    def statistics(self) -> int:
        """How many numbers the encoder finds for a page."""
        return self.has_encoder * ENCODER_WIDTH + self.measured * MEASUREMENTS

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each parameter, by name."""
        inputs, width, narrow = self.window**2, self.width, ENCODER_WIDTH
        trunk = [(1, 1, inputs, width), *[(3, 3, width, width)] * self.depth, (1, 1, width, self.cell**2)]
        weights: dict[str, tuple[int, ...]] = {f"trunk{n}": shape for n, shape in enumerate(trunk)}
        if self.has_encoder:
            encoder = [(1, 1, inputs, narrow), *[(3, 3, narrow, narrow)] * _ENCODER_DEPTH]
            weights |= {f"encoder{n}": shape for n, shape in enumerate(encoder)}
            weights |= {
                "code": (narrow, CODE_WIDTH),
                "modulation": (CODE_WIDTH, (self.depth + 1) * 2 * width),
            }
        biases = {f"{name}_bias": shape[-1:] for name, shape in weights.items() if name != "modulation"}
        return weights | biases | ({"measured": (MEASUREMENTS, CODE_WIDTH)} if self.measured else {})


@dataclass(frozen=True, eq=False)
class Model:
    architecture: Architecture
    parameters: Parameters

    @classmethod
    def untrained(cls, architecture: Architecture, seed: int = 0) -> "Model":
        rng = np.random.default_rng(seed)
        parameters = {}
        for name, shape in architecture.shapes().items():
            values = rng.standard_normal(shape, np.float32) * float(np.sqrt(2 / np.prod(shape[:-1])))
            if len(shape) == 1 or name in ("modulation", "measured", f"trunk{architecture.depth + 1}"):
                values[:] = 0  # so the network starts as bilinear interpolation
            elif name.startswith("trunk") and shape[0] == 3:
                # Near the identity, a deep stack learns as one with skip connections does.
                values *= 0.35
                values[1, 1] += 0.85 * np.eye(shape[-1], dtype=np.float32)
            parameters[name] = values
        return cls(architecture, parameters)

    def at_scale(self, scale: float) -> "Model":
        """A start for another enlargement: the last layer is interpolated to the new pixel centres."""
        old = self.architecture
        if scale == old.scale:
            return self
        if min(scale, old.scale) < 1:
            raise UsageError(f"a x{old.scale:g} model is no start for a x{scale:g} one")
        new = replace(old, scale=scale)
        wanted, known = ((np.arange(cell) + 0.5) / cell for cell in (new.cell, old.cell))
        axis = np.array([np.interp(wanted, known, unit) for unit in np.eye(old.cell)], np.float32)
        last = f"trunk{old.depth + 1}"
        moved = {name: self.parameters[name] @ np.kron(axis, axis) for name in (last, f"{last}_bias")}
        return Model(new, self.parameters | moved)

    @property
    def weight_count(self) -> int:
        return sum(values.size for values in self.parameters.values())

    @cached_property
    def trunk(self) -> list[Convolution]:
        return self._stack("trunk", self.architecture.depth + 2)

    @cached_property
    def encoder(self) -> list[Convolution]:
        return self._stack("encoder", _ENCODER_DEPTH + 1)

    def _stack(self, name: str, count: int) -> list[Convolution]:
        hidden = SIGMOID if self.architecture.sigmoid else LEAKY
        return [
            Convolution(self.parameters[f"{name}{n}"], hidden if n < count - 1 else LINEAR)
            for n in range(count)
        ]

    @cached_property
    def trunk_biases(self) -> list[F32x2]:
        return self._plain_modulations("trunk", len(self.trunk))

    @cached_property
    def encoder_biases(self) -> list[F32x2]:
        return self._plain_modulations("encoder", len(self.encoder))

    def _plain_modulations(self, name: str, count: int) -> list[F32x2]:
        """Each layer's own bias, and a gain of one."""
        biases = [padded(self.parameters[f"{name}{n}_bias"]) for n in range(count)]
        return [np.array([bias, np.ones_like(bias)]) for bias in biases]
