"""Primitives: patches of the base that are centred on text boundaries, and their normal form."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array, F32x1, F32x2, I8x2, I32x1, I32x2, Out
from toolkit.compute.jit import kernel
from toolkit.compute.lanes import LANES, load, maximum, minimum, splat, store
from toolkit.compute.threads import parallel_ranges

WIDTH = 2 * LANES  # numbers in a key, a detail or a cell
PATCH, _SURROUNDINGS = 7, 15  # sides; odd, and less than a vector
PROJECTION_ROWS = (PATCH**2 + 1, _SURROUNDINGS**2 + 1)
# A key's parts are weighted to fill int8 and for accuracy; finer frequencies count for more.
_PATCH_WEIGHT, _FREQUENCY_POWER, _CONTEXT_WEIGHT = 3.6, 1.1, 3.6
DETAIL = 5  # the side of a detail patch, which fills the first 25 of its row
BLOCK = 16  # the side of the squares in which sites are counted, and by whose rows they are ordered
FAINTEST_EDGE = 12.0  # grey levels per input pixel; anything fainter is left to the base
_CONTRAST_FLOOR = 4.0  # grey levels; keeps noise from being blown up into shapes


@dataclass(frozen=True)
class Primitives:
    sites: I32x2  # (n, 2): row and column in the base
    keys: I8x2  # (n, WIDTH): the normalised patch in a few dimensions, and its contrast
    contrasts: F32x1  # the patch's mean absolute deviation, floored

    def __getitem__(self, part: slice | Array) -> "Primitives":
        return Primitives(self.sites[part], self.keys[part], self.contrasts[part])


def make_projection(context: int, contrast_weight: float) -> F32x2:
    """The (window * window + 1, WIDTH) matrix from a normalised patch and its log contrast to its key.

    The columns are the 7x7 patch's lowest cosine frequencies, the finer ones weighted up since they say
    the most about the missing detail. The last `context` of them are instead coarse frequencies of the
    15x15 surroundings, which tell one typeface from another.
    """
    window = _SURROUNDINGS if context else PATCH
    fine = _cosines(PATCH, WIDTH - 1 - context, lambda frequency: _PATCH_WEIGHT * frequency**_FREQUENCY_POWER)
    columns = [*np.pad(fine, [(0, 0)] + [((window - PATCH) // 2,) * 2] * 2)]
    columns += [*_cosines(window, context, lambda _: _CONTEXT_WEIGHT)]
    projection = np.zeros((window * window + 1, WIDTH), np.float32)
    projection[:-1, :-1] = np.reshape(columns, (WIDTH - 1, -1)).T
    projection[-1, -1] = contrast_weight
    return projection


def _cosines(side: int, count: int, weight: Callable[[float], float]) -> Array:
    waves = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    lowest = sorted(np.ndindex(side, side), key=lambda pair: math.hypot(*pair))[1 : count + 1]
    return np.array([np.outer(waves[u], waves[v]) * weight(math.hypot(u, v)) for u, v in lowest])


def find_sites(base: F32x2, scale: float, most_per_block: int = BLOCK * BLOCK) -> I32x2:
    """Rows and columns on the ridges of the gradient's magnitude, thinned where a block has too many."""
    strips = parallel_ranges(
        lambda top, bottom: sites_in_rows(base, range(top, bottom), scale, most_per_block),
        len(base),
        8 * BLOCK,
    )
    return np.concatenate(strips)


def sites_in_rows(base: F32x2, rows: range, scale: float, most_per_block: int) -> I32x2:
    """`find_sites` in rows that start at a block's edge."""
    blocks = math.ceil(len(rows) / BLOCK) * math.ceil(base.shape[1] / BLOCK)
    sites = np.empty((blocks * most_per_block, 2), np.int32)
    scratch = np.zeros((3 * (BLOCK + 2), base.shape[1]), np.float32), np.empty(BLOCK * BLOCK, np.int32)
    count = _find_sites(base, rows.start, rows.stop, FAINTEST_EDGE / scale, most_per_block, *scratch, sites)
    return sites[:count]


def sites_near(sites: I32x2, rows: range, margin: int = 1) -> slice:
    """The sites within `margin` blocks of these rows. The rows' detail depends on none beyond one."""
    limits = rows.start // BLOCK - margin, (rows.stop - 1) // BLOCK + 1 + margin
    return slice(*(bisect_left(sites, limit, key=lambda site: site[0] // BLOCK) for limit in limits))


def at_sites(blocks: F32x2, sites: I32x2) -> F32x1:
    """For each site, the value of its block."""
    return blocks.take(sites[:, 0] // BLOCK * blocks.shape[1] + sites[:, 1] // BLOCK)


def describe(base: F32x2, sites: I32x2, projection: F32x2) -> Primitives:
    """The patch at each site loses its mean, is divided by its contrast, and is projected to a key."""
    keys, contrasts = np.empty((len(sites), WIDTH), np.int8), np.empty(len(sites), np.float32)

    def fill(start: int, stop: int) -> None:
        patch = np.empty(len(projection) + LANES, np.float32)
        _describe(base, sites[start:stop], projection, patch, keys[start:stop], contrasts[start:stop])

    parallel_ranges(fill, len(sites), 1 << 14)
    return Primitives(sites, keys, contrasts)


def cut_details(missing: F32x2, primitives: Primitives) -> tuple[I8x2, F32x1]:
    """What the base lacks around each site, over the site's contrast: int8, and quantisation scales.

    Sites must be two pixels or more from the edges.
    """
    windows = np.lib.stride_tricks.sliding_window_view(missing, (DETAIL, DETAIL))
    exact = windows[*(primitives.sites - DETAIL // 2).T].reshape(-1, DETAIL * DETAIL)
    scales = np.maximum(abs(exact).max(1, initial=0), 1e-3) / 127
    details = np.zeros((len(exact), WIDTH), np.int8)
    details[:, : DETAIL * DETAIL] = np.rint(exact / scales[:, None])
    return details, scales / primitives.contrasts


@kernel
def _find_sites(
    base: F32x2, top: int, bottom: int, faintest: float, most: int,
    scratch: Out[F32x2], found: Out[I32x1], sites: Out[I32x2],
) -> int:  # fmt: skip
    height, width = base.shape
    rows = BLOCK + 2
    count = 0
    for start in range(top, bottom, BLOCK):
        # Sobel's gradient, times 8, and its square, for this row of blocks and one pixel more each way.
        for row in range(rows):
            y = min(max(start + row - 1, 0), height - 1)
            above, here, below = base[max(y - 1, 0)], base[y], base[min(y + 1, height - 1)]
            for x in range(width - 2):
                middle, across = below[x + 1] - above[x + 1], here[x + 2] - here[x]
                falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
                dy, dx = falling - rising + middle + middle, falling + rising + across + across
                scratch[row, x + 1] = dy * dy + dx * dx
                scratch[rows + row, x + 1], scratch[2 * rows + row, x + 1] = dy, dx
        for left in range(0, width, BLOCK):
            n = 0
            for row in range(1, min(BLOCK, bottom - start) + 1):
                for x in range(max(left, 1), min(left + BLOCK, width - 1)):
                    strength = scratch[row, np.uint64(x)]
                    if strength > 64 * faintest * faintest:
                        dy, dx = scratch[rows + row, x], scratch[2 * rows + row, x]
                        # One step along the gradient, to the nearest of eight directions.
                        i = int(abs(dy) > 0.414 * abs(dx))
                        j = int(abs(dx) > 0.414 * abs(dy)) * (1 - 2 * i * int(dy * dx < 0))
                        found[n] = (row - 1) * BLOCK + x - left
                        n += (strength > scratch[row - i, x - j]) & (strength >= scratch[row + i, x + j])
            for k in range(min(n, most)):
                place = found[k * n // min(n, most)]
                sites[count, 0], sites[count, 1] = start + place // BLOCK, left + place % BLOCK
                count += 1
    return count


@kernel
def _describe(
    base: F32x2, sites: I32x2, projection: F32x2, patch: Out[F32x1], keys: Out[I8x2], contrasts: Out[F32x1]
) -> None:
    area = len(projection) - 1
    window = int(math.sqrt(area) + 0.5)
    height, width = base.shape
    rim = (window - PATCH) // 2
    for n in range(len(sites)):
        left = sites[n, 1] - window // 2
        for i in range(window):
            y = min(max(sites[n, 0] + i - window // 2, 0), height - 1)
            if 0 <= left <= width - LANES:
                store(patch, i * window, load(base, y * width + left))
            else:
                for j in range(window):
                    patch[i * window + j] = base[y, min(max(left + j, 0), width - 1)]
        mean = deviation = np.float32(0)
        for k in range(PATCH * PATCH):
            mean += patch[np.uint64((rim + k // PATCH) * window + rim + k % PATCH)] / np.float32(
                PATCH * PATCH
            )
        for k in range(PATCH * PATCH):
            deviation += abs(patch[np.uint64((rim + k // PATCH) * window + rim + k % PATCH)] - mean)
        contrast = contrasts[n] = max(deviation / np.float32(PATCH * PATCH), np.float32(_CONTRAST_FLOOR))
        patch[area] = math.log(contrast / 24) * contrast + mean  # about zero on ordinary print
        low = high = other_low = other_high = splat(0)
        for k in range(0, area, 2):  # two terms at a time, since each sum must wait for its last
            low += load(projection, k * WIDTH) * (patch[k] - mean)
            high += load(projection, k * WIDTH + LANES) * (patch[k] - mean)
            other_low += load(projection, (k + 1) * WIDTH) * (patch[k + 1] - mean)
            other_high += load(projection, (k + 1) * WIDTH + LANES) * (patch[k + 1] - mean)
        store(keys, n * WIDTH, minimum(maximum((low + other_low) / contrast, -127), 127))
        store(keys, n * WIDTH + LANES, minimum(maximum((high + other_high) / contrast, -127), 127))
