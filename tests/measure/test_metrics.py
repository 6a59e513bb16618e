import json
import math

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters, metrics

from toolkit.errors import TkError
from toolkit.measure.metrics import Scores, score
from toolkit.simulate.render import render_scan


@pytest.mark.parametrize("shape", [(600, 300), (7, 7), (263, 9), (8, 150)])
def test_scores_agree_with_scikit_image(shape):
    page = np.tile(render_scan(1, 300), (2, 1))
    truth, result = (image[-shape[0] :, -shape[1] :] for image in (page, ndimage.gaussian_filter(page, 1.5)))
    scores, lowest = score(truth, result), int(filters.threshold_otsu(truth))
    threshold = (lowest + int(truth[truth > lowest].min()) - 1) // 2  # scikit-image gives the plateau's start
    assert scores.rmse == pytest.approx(math.sqrt(metrics.mean_squared_error(truth, result)))
    assert scores.psnr == pytest.approx(metrics.peak_signal_noise_ratio(truth, result))
    assert scores.ssim == pytest.approx(metrics.structural_similarity(truth, result))
    assert scores.rmseb == pytest.approx(255 * np.mean((truth > threshold) != (result > threshold)) ** 0.5)


def test_both_images_are_cut_at_the_threshold_of_the_truth():
    truth = np.array([[10, 10, 200, 200]], np.uint8)
    assert score(truth, np.array([[104, 105, 200, 200]], np.uint8)).rmseb == pytest.approx(
        255 * math.sqrt(0.25)
    )


@pytest.mark.parametrize("truth", [[0, 255, 255], [0, 0, 0], [255, 255, 255]])
def test_one_level_off_a_bilevel_truth_is_no_binary_error(truth):
    truth = np.array([truth], np.uint8)
    assert score(truth, truth.clip(1, 254)).rmseb == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 20), (3, 2), (40, 40)])
def test_identical_images_are_perfect_and_fit_in_json(shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    scores = score(image, image)
    assert scores == Scores(0, 0, math.inf, pytest.approx(1))
    assert json.loads(json.dumps(scores.for_json(), allow_nan=False))["psnr"] is None


def test_a_tiny_image_is_one_window():
    truth, result = np.random.default_rng(0).integers(256, size=(2, 5, 5), dtype=np.uint8)
    assert score(truth, result).ssim == pytest.approx(
        metrics.structural_similarity(truth, result, win_size=5)
    )


def test_colour_and_depth_do_not_matter():
    page = render_scan(2, 64)
    assert score(np.dstack([page] * 3), page.astype(np.uint16) * 257).rmse == 0


def test_different_sizes_are_refused():
    with pytest.raises(TkError, match="the result is 5x4 pixels, but the truth is 4x4"):
        score(np.zeros((4, 4), np.uint8), np.zeros((4, 5), np.uint8))
