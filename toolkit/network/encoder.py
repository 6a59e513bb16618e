"""The degradation encoder: what a whole page says about its blur, noise and type.

A few pixels cannot tell a blurred capture from a soft original; a page can. A small stack of layers
runs over sample patches. The logarithms of its channels' mean energies, and some fixed `measurements`,
make the page's *statistics*. A dense layer turns those into a *code*, and another into a *modulation*: a
bias and a gain for every hidden unit of the trunk. It is trained with the trunk and costs nothing per pixel.
"""

import math

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2
from toolkit.compute.threads import parallel_map
from toolkit.image.bands import to_levels
from toolkit.image.windows import mirrored
from toolkit.network.feature_maps import TILE, Grid, gather_windows
from toolkit.network.measurements import measure
from toolkit.network.model import ENCODER_WIDTH, Model

PATCH = 64  # cells a side, of the patches that are encoded and trained on
GRID = Grid(PATCH, PATCH)
_PATCHES = 12  # more change the result by less than the noise does
_QUIET = 1e-3  # added to energies, so that their logarithm is steady on blank paper
_MOST_LOG_GAIN = 2.0


def attention(levels: F32x2, margin: int, stride: int) -> F32x2:
    """Each cell's weight in a patch's statistics: edges count, so the amount of paper does not."""
    cells = levels[margin : len(levels) - margin : stride, margin : levels.shape[1] - margin : stride]
    weights = np.zeros_like(cells)
    slope = abs(cells[3:-1, 2:-2] - cells[1:-3, 2:-2]) + abs(cells[2:-2, 3:-1] - cells[2:-2, 1:-3])
    weights[2:-2, 2:-2] = slope + 2  # the outer two rings saw the grid's frame
    return weights


def energies(outputs: Array, weights: F32x2) -> F32x1:
    # Products this small are left to einsum: BLAS would take longer to wake its threads.
    return np.einsum("yx,yxc->c", weights, np.square(outputs)) / weights.sum() + _QUIET


def statistics(model: Model, energies: F32x1, levels: F32x2) -> F32x1:
    """Of one patch. A page's are the mean of its patches', weighed by their attention."""
    learnt = np.log(energies)
    return np.concatenate([learnt, measure(levels)]) if model.architecture.measured else learnt


def encode(model: Model, statistics: F32x1) -> F32x1:
    weights = model.parameters
    total = statistics[:ENCODER_WIDTH] @ weights["code"] / 4 + weights["code_bias"]
    if model.architecture.measured:
        total += statistics[ENCODER_WIDTH:] @ weights["measured"]
    return np.tanh(total)


def adjustments(model: Model, code: F32x1) -> Array:
    """(hidden layers, 2, width): what to add to each bias, and the logarithm of each gain."""
    raw = np.einsum("i,io->o", code, model.parameters["modulation"]).reshape(-1, 2, model.architecture.width)
    return raw.clip(-_MOST_LOG_GAIN, _MOST_LOG_GAIN)


def modulations(model: Model, code: F32x1 | None) -> list[F32x2]:
    modulated = [plain.copy() for plain in model.trunk_biases]
    if code is not None:
        for modulation, (bias, log_gain) in zip(modulated, adjustments(model, code), strict=False):
            modulation[0, : len(bias)] += bias
            modulation[1, : len(bias)] = np.exp(log_gain)
    return modulated


def modulate_for_page(model: Model, plane: Array) -> list[F32x2]:
    """The trunk's modulations for this uint8 or uint16 page."""
    code = encode(model, page_statistics(model, plane)) if model.architecture.has_encoder else None
    return modulations(model, code)


def page_statistics(model: Model, plane: Array) -> F32x1:
    shape = model.architecture
    # A page that is smaller than a patch gets a smaller one, with the two rings that do not count outside it.
    grid = Grid(*(min(PATCH, math.ceil(length / shape.stride / TILE + 1) * TILE) for length in plane.shape))
    sides = grid.rows * shape.stride, grid.columns * shape.stride
    outside = [shape.margin + (2 * shape.stride if side < PATCH * shape.stride else 0) for side in sides]

    def look(corner: tuple[int, int]) -> tuple[F32x1, float]:
        top, left = corner[0] - outside[0], corner[1] - outside[1]
        levels = to_levels(mirrored(plane, top, left, *(side + 2 * shape.margin for side in sides)))
        source, target = (grid.feature_map(max(shape.window**2, ENCODER_WIDTH)) for _ in range(2))
        gather_windows(levels, shape.window, shape.stride, grid, grid.tiles, source)
        for layer, modulation in zip(model.encoder, model.encoder_biases, strict=True):
            layer.run(grid, grid.tiles, source, target, modulation)
            source, target = target, source
        weights = attention(levels, shape.margin, shape.stride)
        found = energies(grid.read(source, ENCODER_WIDTH), weights)
        return statistics(model, found, levels), float(weights.sum())

    by_patch, weights = zip(*parallel_map(look, _busy_patches(plane, *sides)), strict=True)
    return np.average(by_patch, 0, weights).astype(np.float32)


def _busy_patches(plane: Array, height: int, width: int) -> list[tuple[int, int]]:
    """Corners of patches that are typical of the page's printed parts."""
    rows, columns = max(1, plane.shape[0] // height), max(1, plane.shape[1] // width)
    if rows * columns == 1:
        return [(0, 0)]
    lines = mirrored(plane[::4], 0, 0, rows * height // 4, columns * width).reshape(rows, -1, columns, width)
    # A step from pure black to pure white counts as one level. Else a dithered picture would speak for
    # the grey print around it; on a bilevel page, the order stays the same.
    wrap = np.iinfo(plane.dtype).max - 1
    activity = np.concatenate([np.mod(abs(np.diff(row.astype(np.int32))), wrap).sum((0, 2)) for row in lines])
    order = np.argsort(-activity, kind="stable")
    busy = order[activity[order] >= 0.5 * activity[order[:_PATCHES]].mean()]
    chosen = busy[np.linspace(0, len(busy) - 1, min(_PATCHES, len(busy))).astype(int)]
    return [(int(patch // columns * height), int(patch % columns * width)) for patch in chosen]
