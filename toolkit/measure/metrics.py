"""How far a result is from the truth."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass

import numpy as np

from toolkit.compute.arrays import Array, I32x2, I64x2, Out, U8x2
from toolkit.compute.jit import kernel
from toolkit.compute.threads import parallel_ranges
from toolkit.errors import TkError
from toolkit.image.luminance import luminance

_WINDOW = 7  # SSIM's, as in scikit-image
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2  # Wang et al., 2004
_ROWS_PER_TASK = 256


@dataclass(frozen=True)
class Scores:
    rmse: float  # in grey levels from 0 to 255
    rmseb: float  # the same, once both are cut into 0 and 255 at the truth's Otsu threshold
    psnr: float  # in decibels; infinite for identical images
    ssim: float

    @classmethod
    def mean(cls, pages: Sequence["Scores"]) -> "Scores":
        return cls(*np.mean([astuple(page) for page in pages], axis=0).tolist())

    def for_json(self) -> dict[str, float | None]:
        """JSON has no infinity, so it becomes null."""
        return {name: value if math.isfinite(value) else None for name, value in asdict(self).items()}


def score(truth: Array, result: Array) -> Scores:
    """Compare two images of one size, grey or colour and of any depth, by their 8-bit luminance."""
    truth, result = luminance(truth, np.uint8), luminance(result, np.uint8)
    if truth.shape != result.shape:
        sizes = [f"{image.shape[1]}x{image.shape[0]}" for image in (result, truth)]
        raise TkError(f"the result is {sizes[0]} pixels, but the truth is {sizes[1]}")

    def count(top: int, bottom: int) -> I64x2:
        counts = np.zeros((256, 256), np.int64)
        _count_levels(truth[top:bottom], result[top:bottom], counts)
        return counts

    shares = np.sum(parallel_ranges(count, len(truth), _ROWS_PER_TASK), axis=0) / truth.size
    levels = np.arange(256)
    rmse = math.sqrt((shares * np.subtract.outer(levels, levels) ** 2).sum())
    light = levels > _otsu(shares.sum(1))
    rmseb = 255 * math.sqrt(shares[np.not_equal.outer(light, light)].sum())
    return Scores(rmse, rmseb, 20 * math.log10(255 / rmse) if rmse else math.inf, _ssim(truth, result))


def _otsu(shares: Array) -> int:
    """The level at which a cut gives the greatest variance between dark and light.

    Unused levels above it give the same cut, and the middle of that plateau favours neither side.
    """
    if np.count_nonzero(shares) == 1:  # a blank page has no cut of its own
        return 127
    dark = shares.cumsum()
    offset = (shares * (np.arange(256) - shares @ np.arange(256))).cumsum()  # of the dark, from the mean
    balance = dark * (1 - dark)
    lowest = int(np.divide(offset**2, balance, out=np.zeros(256), where=balance > 1e-12).argmax())
    unused = int(np.argmax(shares[lowest + 1 :] > 0))
    return lowest + unused // 2


def _ssim(truth: U8x2, result: U8x2) -> float:
    """The mean over all windows that lie within the image; a tiny image shrinks the window."""
    height, width = (min(_WINDOW, side) for side in truth.shape)
    rows, columns = truth.shape[0] - height + 1, truth.shape[1] - width + 1

    def total(top: int, bottom: int) -> float:
        strip, sums = slice(top, bottom + height - 1), np.zeros((4, truth.shape[1] + _WINDOW), np.int32)
        return _sum_ssim(truth[strip], result[strip], height, width, sums)

    return sum(parallel_ranges(total, rows, _ROWS_PER_TASK)) / (rows * columns)


@kernel
def _count_levels(truth: U8x2, result: U8x2, counts: Out[I64x2]) -> None:
    for y in range(truth.shape[0]):
        for x in range(truth.shape[1]):
            counts[truth[y, x], result[y, x]] += 1


@kernel
def _sum_ssim(truth: U8x2, result: U8x2, height: int, width: int, sums: Out[I32x2]) -> float:
    """`sums` starts as zeros, and holds a, b, a² + b² and ab summed down each column of the windows."""
    area, total = height * width, 0.0
    # Means and sample variances, multiplied out so that all but the last step is exact.
    c1, c2 = _C1 * area * area, _C2 * area * max(area - 1, 1)
    for y in range(truth.shape[0]):
        for row, sign in ((y, 1), (max(y - height, 0), -int(y >= height))):
            for x in range(truth.shape[1]):
                a, b = np.int32(truth[row, x]), np.int32(result[row, x])
                sums[0, x] += sign * a
                sums[1, x] += sign * b
                sums[2, x] += sign * (a * a + b * b)
                sums[3, x] += sign * a * b
        for x in range(truth.shape[1] - width + 1 if y >= height - 1 else 0):
            first = second = squares = products = 0.0
            for k in range(_WINDOW):  # a fixed length, so that it unrolls and the outer loop vectorises
                first += sums[0, x + k]
                second += sums[1, x + k]
                squares += sums[2, x + k]
                products += sums[3, x + k]
            cross, own = 2 * first * second, first * first + second * second
            total += (
                (cross + c1) * (2 * area * products - cross + c2) / ((own + c1) * (area * squares - own + c2))
            )
    return total
