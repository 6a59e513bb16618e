import numpy as np
import pytest
from page_samples import text_page
from PIL import Image, ImageFont

from toolkit.image.text_height import text_height

SIZE = 60
X_HEIGHT = -ImageFont.load_default(SIZE).getbbox("x", anchor="ls")[1]


@pytest.fixture(scope="module")
def page():
    return Image.fromarray(text_page((1000, 1200), SIZE))


@pytest.mark.parametrize("height", [3, 4.5, 7, 12, 20, 45, 100])
def test_finds_the_x_height_at_every_resolution(page, height):
    size = [round(side * height / X_HEIGHT) for side in page.size]
    grey = np.asarray(page.resize(size, Image.BOX if height < X_HEIGHT else Image.BICUBIC))
    assert text_height(grey) == pytest.approx(height, rel=0.1)


@pytest.mark.parametrize("angle", [0, 3, 90])
def test_bears_uneven_light_noise_and_turning(page, angle):
    grey = np.asarray(page.rotate(angle, Image.BICUBIC, fillcolor=255).reduce(2))
    light = np.linspace(0.3, 0.9, grey.shape[1])
    photo = (40 + 0.8 * grey) * light + np.random.default_rng(0).normal(0, 4, grey.shape)
    assert text_height(photo.clip(0, 255).astype(np.uint8)) == pytest.approx(X_HEIGHT / 2, rel=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (600, 500)])
def test_paper_has_no_text(shape):
    paper = np.random.default_rng(0).normal(220, 3, shape).astype(np.uint8)
    assert text_height(paper) is None
