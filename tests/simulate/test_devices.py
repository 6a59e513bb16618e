"""Rendered pages, and the devices that degrade them."""

import numpy as np
import pytest
from scipy import ndimage
from specimens import text_page

from toolkit.network.measurements import MEASUREMENTS, measure
from toolkit.simulate import camera, devices, render
from toolkit.simulate.degrade import Degradation, degrade

kinds = pytest.mark.parametrize("kind", devices.KINDS)
PAGE = text_page(0, size=48, shape=(288, 288), bold=1)


def reduced(page, scale):
    return page.reshape(len(page) // scale, scale, -1, scale).mean((1, 3))


def shift(first, second):
    """Of `second` against `first`, in pixels down and across, by least squares on their slopes."""
    first, second = (ndimage.gaussian_filter(x.astype(float), 1.5)[8:-8, 8:-8] for x in (first, second))
    terms = [*np.gradient(first), first, ndimage.laplace(first), np.ones_like(first)]
    down, across, gain, *_ = np.linalg.lstsq(np.stack(terms, -1).reshape(-1, 5), second.ravel())[0]
    return np.array([down, across]) / gain


def test_the_measure_of_shift_finds_one():
    page = reduced(PAGE, 3)
    np.testing.assert_allclose(shift(page, ndimage.shift(page, (-0.2, 0))), (0.2, 0), atol=0.02)


@kinds
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_an_input_lies_on_its_target_and_has_its_tone(kind, scale):
    """A bias in either would be learnt, and would move or retone every page."""
    rng, shifts = np.random.default_rng(scale), []
    for _ in range(8):
        coarse, target = kind(rng)(PAGE, scale, rng)
        assert (coarse.dtype, target.dtype, len(coarse) * scale) == (np.uint8, np.uint8, len(target))
        # A threshold may embolden type by 1.7, of which the target keeps 1.7 ** 0.7: 15% less ink.
        assert 255 - target.mean() == pytest.approx(255 - coarse.mean(), rel=0.2)
        shifts.append(shift(reduced(target, scale), coarse))
    assert abs(np.mean(shifts, 0)).max() < 0.1


@pytest.mark.parametrize("kind", [devices.thresholder, devices.copier, devices.ditherer])
def test_a_bilevel_target_has_no_mark_that_its_input_lost(kind):
    page, rng = PAGE.copy(), np.random.default_rng(0)
    page[200:] = 235
    page[240, 20:-20] = page[260, 20:-20:9] = 25
    for _ in range(8):
        coarse, target = kind(rng)(page, 3, rng)
        blank = ndimage.minimum_filter(coarse, 5) == 255
        assert (reduced(target, 3)[blank] > 250).all()


def test_a_denoiser_erases_a_crossbar_between_stems_and_keeps_the_stems():
    letter = np.full((24, 24), 220, np.float32)
    letter[4:20, [9, 12]], letter[12, 10:12] = 40, 160
    smoothed = camera._along_edges(letter, 1.5)
    assert smoothed[12, 10:12].min() > 190 and smoothed[8:16, [9, 12]].max() < 60


def test_beside_a_dithered_part_the_print_is_wanted_sharp():
    rng, mixed = np.random.default_rng(0), 0
    for _ in range(12):
        coarse, target = devices.ditherer(rng)(PAGE, 3, rng)
        dots = np.isin(coarse, (0, 255)).repeat(3, 0).repeat(3, 1)
        np.testing.assert_array_equal(target, np.where(dots, coarse.repeat(3, 0).repeat(3, 1), PAGE))
        mixed += 0 < dots.mean() < 1
    assert mixed


@pytest.mark.parametrize(
    "draw", [render.render_scan, render.render_print, render.render_digital, render.render_bilevel]
)
def test_a_seed_gives_one_page(draw):
    pages = [draw(seed, 160) for seed in (*range(12), 0)]
    np.testing.assert_array_equal(pages[0], pages[-1])
    assert len({page.tobytes() for page in pages}) == 12
    assert np.median([page.std() for page in pages]) > 20


def test_measurements_tell_a_phone_from_a_scanner():
    """By a plain linear rule, on pages and devices that it was not fitted on."""
    rng = np.random.default_rng(0)
    pages = [
        text_page(n, int(rng.integers(30, 54)), (204, 204), paper=int(rng.integers(190, 245)))
        for n in range(240)
    ]
    inputs = [[kind(rng)(page, 3, rng)[0] for kind in (devices.scanner, devices.camera)] for page in pages]
    rows = np.array([[[*measure(np.float32(x)), 1] for x in pair] for pair in inputs])
    fitted, tested = rows[:180], rows[180:]
    terms = fitted.reshape(-1, MEASUREMENTS + 1)
    rule = np.linalg.solve(terms.T @ terms + np.eye(terms.shape[1]), terms.T @ np.tile([-1, 1], len(fitted)))
    assert (np.sign(tested @ rule) == [-1, 1]).mean() > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (5, 90), (68, 68)])
@pytest.mark.parametrize("level", [0, 255])
def test_any_patch_can_be_measured(shape, level):
    assert np.isfinite(measure(np.full(shape, level, np.float32))).all()


def test_the_first_measurement_follows_the_noise_and_not_the_print():
    def quietest(page, noise):
        return measure(np.float32(degrade(page, 3, Degradation(0, sensor="area", noise=noise), rng)))[0]

    rng, blank, printed = np.random.default_rng(0), np.full_like(PAGE, 235), PAGE.copy()
    printed[100:170] = 235
    assert quietest(printed, 4) - quietest(printed, 1) == pytest.approx(np.log(4), abs=0.25)
    assert quietest(printed, 2) == pytest.approx(quietest(blank, 2), abs=0.25)
