import numpy as np
import pytest
import zxingcpp
from drawn import code
from page_samples import coloured
from specimens import coarse, text_page

from toolkit import nn_resize, super_resolve
from toolkit.image.repeats import without_repeats
from toolkit.image.resize import resize_pixels
from toolkit.methods import Recipe

PAGE = coarse(text_page(0, shape=(180, 240)))


@pytest.mark.parametrize("enlarge", [super_resolve, nn_resize])
@pytest.mark.parametrize(("period", "scale"), [(2, 3), (3, 4)])
@pytest.mark.parametrize("page", [PAGE, coloured(PAGE)], ids=["grey", "colour"])
def test_repeated_pixels_give_what_the_plain_page_would(enlarge, period, scale, page):
    repeated = page.repeat(period, 0).repeat(period, 1)
    np.testing.assert_array_equal(enlarge(repeated, scale / period), enlarge(page, scale))


def test_a_crop_within_a_run_stays_in_place():
    cropped = PAGE.repeat(2, 0).repeat(2, 1)[1:, 1:-1]
    np.testing.assert_array_equal(nn_resize(cropped, 2), nn_resize(PAGE, 4)[2:, 2:-2])


def test_text_is_measured_in_the_pixels_that_were_given():
    plain, tall = (resize_pixels(page, (180, 240), Recipe("nn-resize")) for page in (PAGE, PAGE.repeat(2, 0)))
    assert tall.text_height == 2 * plain.text_height


def test_a_mark_added_after_doubling_and_a_drawing_of_blocks_are_kept():
    marked = PAGE.repeat(2, 0).repeat(2, 1)
    marked[51, 77] ^= 128
    for page in marked, code("tk", zxingcpp.BarcodeFormat.QRCode, 2), PAGE.repeat(8, 0).repeat(8, 1):
        assert without_repeats(page)[0] is page
