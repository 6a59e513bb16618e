"""The Gram matrix of a query's neighbours, from which both their groups and their weights come."""

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2
from toolkit.compute.jit import helper
from toolkit.compute.lanes import LANES, aligned_zeros, load, splat, store, transpose
from toolkit.patches.primitives import WIDTH


def matrices(count: int) -> F32x2:
    """Room for so many flat matrices of up to LANES x WIDTH, for kernels allocate nothing."""
    return aligned_zeros(count * LANES * WIDTH, np.float32).reshape(count, -1)


@helper
def gram_matrix(rows: F32x1, columns: F32x1, gram: F32x1) -> None:
    """gram (LANES x LANES) = rows (LANES x WIDTH) times its transpose, which is left in `columns`."""
    for half in range(0, WIDTH, LANES):
        transpose(rows, half, columns, half * LANES)
    for i in range(0, LANES, 4):  # four rows at a time, since each sum must wait for its last term
        a = b = c = d = splat(0)
        for k in range(WIDTH):
            column = load(columns, k * LANES)
            a += column * rows[np.uint64(i * WIDTH + k)]
            b += column * rows[np.uint64((i + 1) * WIDTH + k)]
            c += column * rows[np.uint64((i + 2) * WIDTH + k)]
            d += column * rows[np.uint64((i + 3) * WIDTH + k)]
        store(gram, i * LANES, a)
        store(gram, (i + 1) * LANES, b)
        store(gram, (i + 2) * LANES, c)
        store(gram, (i + 3) * LANES, d)
