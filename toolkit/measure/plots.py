"""The report's pictures, as data URLs. This is the only module that needs Matplotlib."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from toolkit.compute.arrays import U8x2
from toolkit.measure.curves import ERRORS, Curve
from toolkit.measure.html import picture

FULL_ERROR = 64  # grey levels at which an error map is darkest
_DIRECTIONS = {"low-to-high": ("coarse to sharp", "#0b62a4"), "high-to-low": ("sharp to coarse", "#d9730d")}


def error_map(truth: U8x2, result: U8x2) -> str:
    errors = abs(truth.astype(np.float32) - result) / FULL_ERROR
    return picture(colormaps["magma_r"](errors, bytes=True)[..., :3])


def curves_plot(curves: Sequence[Curve]) -> str:
    figure = Figure((11, 4), layout="constrained")
    matching, predicting = figure.subplots(1, 2)
    for curve in curves:
        direction, colour = _DIRECTIONS[curve.direction]
        size, line = ("whole store", "-") if curve.share == 1 else ("a tenth", "--")
        matching.plot(ERRORS, curve.sufficiency, line, color=colour, label=f"{direction}, {size}")
        predicting.plot(ERRORS, curve.predictability, line, color=colour)
    for axes, title, error in (
        (matching, "Sufficiency", "match"),
        (predicting, "Predictability", "prediction"),
    ):
        axes.set(title=title, xlabel=f"{error} error", ylabel="hit rate (%)", xscale="log", ylim=(-1, 101))
        axes.margins(x=0)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(curves), frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
