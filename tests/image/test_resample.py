from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from toolkit.compute.threads import set_threads
from toolkit.image.bands import Band
from toolkit.image.resample import resample, resample_bands

FILTERS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos": Image.LANCZOS}
LEVELS = np.random.default_rng(0).uniform(0, 255, (120, 90)).astype(np.float32)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("shape", [(360, 270), (168, 126), (40, 30), (60, 180)])
def test_agrees_with_pillow_on_a_page_with_replicated_edges(filter, shape):
    padded = Image.fromarray(np.pad(LEVELS, 20, "edge"))
    expected = padded.resize(shape[::-1], FILTERS[filter], box=(20, 20, 110, 140))
    np.testing.assert_allclose(resample(LEVELS, shape, filter), expected, atol=0.01)


@pytest.mark.parametrize("shape", [(360, 270), (168, 126), (40, 30), (50, 72)])
def test_area_is_the_mean_over_each_pixel(shape):
    expected = LEVELS
    for size in shape:
        expected = expected.repeat(size, 0).reshape(size, len(expected), -1).mean(1).T
    np.testing.assert_allclose(resample(LEVELS, shape, "area"), expected, atol=0.01)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(("source", "shape"), [((1, 1), (3, 3)), ((2, 50), (7, 1)), ((9, 9), (2, 31))])
def test_constants_survive(filter, source, shape):
    result = resample(np.full(source, 200, np.float32), shape, filter)
    np.testing.assert_allclose(result, np.full(shape, 200), rtol=1e-6)


@pytest.mark.parametrize("shape", [(300, 200), (31, 45), (1, 1), (120, 90)])
@pytest.mark.parametrize("cuts", [range(121), (0, 120), (0, 7, 8, 100, 119, 120)])
def test_bands_give_the_same_whatever_the_cuts(shape, cuts):
    source = [Band(top, LEVELS[top:bottom], 5, 2) for top, bottom in pairwise(cuts)]
    bands = list(resample_bands(iter(source), LEVELS.shape, shape, "lanczos"))
    expected = LEVELS if shape == LEVELS.shape else resample(LEVELS, shape, "lanczos")
    np.testing.assert_array_equal(np.concatenate([band.levels for band in bands]), expected)
    assert all(after.top == before.top + len(before.levels) for before, after in pairwise(bands))
    assert sum(band.primitives for band in bands) == 5 * len(source)
    assert sum(band.well_matched for band in bands) == 2 * len(source)


def test_the_thread_count_changes_nothing():
    results = []
    for count in (1, 3, None):
        set_threads(count)
        results.append(resample(LEVELS, (500, 100), "bicubic"))
    np.testing.assert_array_equal(results[0], results[1])
