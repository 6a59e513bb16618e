import numpy as np
import pytest
from specimens import SCANNER, coarse, plainly, rmse, text_page

from toolkit import nn_resize, super_resolve
from toolkit.image.levels import grain, normalise, sample_range
from toolkit.simulate.degrade import to_bytes

TRUTH = text_page(0, shape=(240, 360))
PAGE = coarse(TRUTH, 3, SCANNER)


@pytest.mark.parametrize("enlarge", [super_resolve, nn_resize])
@pytest.mark.parametrize(
    ("dtype", "gain", "offset", "stray"),
    [
        ("uint16", 4, 0, None),
        ("uint16", 16, 0, 65535),
        ("uint16", 10, 30000, None),
        ("uint8", 0.25, 0, None),
        ("uint8", 0.2, 190, None),
        ("int16", 100, -9000, None),
        ("int32", 1e5, 0, None),
        ("int64", 1, 0, None),
        ("float32", 1 / 255, 0, 1e9),
        ("float32", 1 / 255, 0, -np.inf),
        ("float64", 1, 0, -9999),
    ],
)
def test_any_range_gives_the_ordinary_result(enlarge, dtype, gain, offset, stray):
    page = PAGE * float(gain) + offset
    page = (page if "float" in dtype else page.round()).astype(dtype)
    if stray:
        page[0, 0] = stray
    result = enlarge(page, 3)
    assert result.dtype == dtype
    errors = [
        rmse(TRUTH[9:], levels[9:])
        for levels in ((result.astype(float) - offset) / gain, enlarge(PAGE, 3), plainly(PAGE, 3))
    ]
    assert errors[0] - errors[1] < 0.15 * (errors[2] - errors[1])


@pytest.mark.parametrize(("paper", "ink"), [(255, 0), (130, 60), (255, 185), (20, 240)])
def test_an_ordinary_page_is_left_as_it_is(paper, ink):
    page = text_page(0, paper=paper, ink=ink)
    for plane in page, page * np.uint16(257):
        assert normalise(plane).plane is plane


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (20, 3), (200, 0.4), (240, 2), (255, 5)])
def test_a_blank_page_is_not_stretched(level, noise):
    page = to_bytes(np.random.default_rng(0).normal(level, noise, (300, 300)))
    assert normalise(page).plane is page


def test_twelve_bits_stay_within_twelve_bits():
    page = np.rint(coarse(text_page(0, paper=255, ink=0)) * (4095 / 255)).astype(np.uint16)
    assert nn_resize(page, 2).max() == 4095


def test_a_thin_bright_line_and_a_lone_dot_are_no_strays():
    page = np.random.default_rng(0).integers(100, 200, (80, 80)).astype(np.uint16)
    page[40] = 9000
    dot = np.zeros((80, 80), np.uint16)
    dot[3, 3] = 9000
    assert sample_range(page) == (100, 9000) and sample_range(dot) == (0, 9000)


def test_grain_is_the_papers_and_not_the_prints():
    page = text_page(0) + np.random.default_rng(0).normal(0, 4, (360, 480))
    assert grain(to_bytes(page)) == pytest.approx(0.4 * 4, rel=0.15)
