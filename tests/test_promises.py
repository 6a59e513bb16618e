"""The promises of docs/promises.md, with the shipped methods and with deliberately bad ones."""

import numpy as np
import pytest
import zxingcpp
from drawn import BAD, PATCH, SCREENS, as_grey, code, codes_in, newspaper, patch_means, toned
from scipy import ndimage
from specimens import BLURRED, SCANNER, coarse, plainly, text_page

from toolkit import nn_resize
from toolkit.image.base import scaled_shape
from toolkit.image.resize import resize_pixels
from toolkit.methods import Recipe
from toolkit.simulate.degrade import to_bytes

METHODS = {"sr": Recipe("sr"), "nn-resize": Recipe("nn-resize"), **BAD}
any_method = pytest.mark.parametrize("method", METHODS)
shipped = pytest.mark.parametrize("method", ["sr", "nn-resize"])


def resized(page, scale, method, **options):
    return resize_pixels(page, scaled_shape(page, scale), METHODS[method], **options).pixels


def scales(method, *wanted):
    return [scale for scale in wanted if scale > 1 or method != "sr"]


@any_method
@pytest.mark.parametrize("levels", [(False, True), (0, 255), (40, 215)], ids=str)
def test_where_a_bilevel_page_is_one_colour_so_is_the_result(method, levels):
    rng = np.random.default_rng(int(levels[1]))
    for scale in scales(method, 0.5, 0.75, 1.41, 3, 4):
        page = np.array(levels, bool if levels[1] is True else np.uint8)[newspaper(rng).astype(int)]
        result, page = as_grey(resized(page, scale, method)), as_grey(page)
        middles = np.ix_(
            *(
                ((np.arange(n) + 0.5) * m / n).astype(int)
                for m, n in zip(page.shape, result.shape, strict=True)
            )
        )
        flat = (ndimage.minimum_filter(page, 3) == ndimage.maximum_filter(page, 3))[middles]
        np.testing.assert_array_equal(result[flat], page[middles][flat])


@any_method
@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("kind", ["one bit", "eight bits", "beside grey print", "scanned"])
def test_areas_keep_their_tone(method, screen, kind):
    rng = np.random.default_rng([len(screen), len(kind)])
    for scale in scales(method, 0.25, 0.5, 0.7, 1.5, 2, 3):
        page = toned(screen, rng.integers(0, 32, 8) + 32 * np.arange(8), rng)
        if kind == "one bit":
            page = page > 127
        elif kind == "beside grey print":
            page = np.vstack([page, text_page(0, size=12, shape=(PATCH // 2, page.shape[1]))])
        elif kind == "scanned":
            page = to_bytes(
                20 + 0.85 * ndimage.gaussian_filter(1.0 * page, 0.6) + rng.normal(0, 2, page.shape)
            )
        np.testing.assert_allclose(
            patch_means(resized(page, scale, method), 8), patch_means(page, 8), atol=12, err_msg=f"x{scale}"
        )


@pytest.mark.parametrize("method", ["sr", "nn-resize", "erases", "fades", "thresholds"])
@pytest.mark.parametrize("company", ["none", "black print", "a dither"])
@pytest.mark.parametrize(("capture", "depth"), [(BLURRED, 12), (BLURRED, -16), (SCANNER, 30)])
def test_faint_marks_keep_their_depth(method, company, capture, depth):
    rng, paper = np.random.default_rng(abs(depth)), 225
    marks = text_page(abs(depth), size=36, shape=(180, 576), paper=0, ink=255).copy()
    marks[120:] = 0
    marks[135:138, 20:300] = marks[160:175, 20:120] = marks[140:149, 400:409] = 255
    true = np.vstack([np.full((144, 576), paper), to_bytes(paper - depth / 255 * marks)]).astype(np.uint8)
    if company == "black print":
        true[:110] = text_page(1, size=36, shape=(110, 576), paper=paper, ink=0)
    page = coarse(true, 3, capture)
    if company == "a dither":
        page[:36] = toned("diffused", [60, 120, 180, 220], rng)[:36]
    result = resized(page, 3, method)[144:]
    for part in np.s_[:120], np.s_[128:145, :320], np.s_[152:, :140], np.s_[132:156, 390:420]:
        inked = marks[part] > 127
        kept, given = (paper - x[part][inked].mean() for x in (result, plainly(page, 3)[144:]))
        assert kept / given >= 0.85


@shipped
@pytest.mark.parametrize("format", ["QRCode", "DataMatrix", "Code128", "EAN13"])
@pytest.mark.parametrize("kind", ["bilevel", "grey", "blurred"])
def test_a_code_that_reads_after_lanczos_still_reads(method, format, kind):
    rng, readable = np.random.default_rng([len(format), len(kind)]), 0
    for module, scale in zip((1, 1.5, 1.8, 2, 2.4, 3), rng.permutation([2, 2, 3, 3, 4, 2.5]), strict=True):
        page = code(str(rng.integers(10**11, 10**12)), getattr(zxingcpp.BarcodeFormat, format), module)
        page = np.vstack([page, text_page(0, size=11, shape=(40, page.shape[1]), paper=255, ink=0)])
        if kind == "blurred":
            page = to_bytes(
                20 + 0.85 * ndimage.gaussian_filter(1.0 * page, 0.5) + rng.normal(0, 2, page.shape)
            )
        page = page > 127 if kind == "bilevel" else page
        wanted = codes_in(plainly(as_grey(page), scale))
        assert wanted <= codes_in(resized(page, scale, method)), f"modules of {module}, x{scale}"
        readable += len(wanted)
    assert readable >= 2


@pytest.mark.parametrize("scale", [0.25, 1 / 3, 0.5, 0.7, 0.9])
def test_a_reduced_bilevel_page_keeps_every_thin_rule(scale):
    page = np.ones((240, 120), bool)
    page[10::23] = False
    result = nn_resize(page, scale)
    assert result.dtype == np.uint8
    assert ndimage.label(result < 255 * (1 - scale / 2) + 2)[1] == 10
    assert result.mean() == pytest.approx(255 * page.mean(), abs=0.5)


@any_method
def test_a_fax_that_is_all_but_kept_across_stays_bilevel_and_keeps_its_rules(method):
    page = np.ones((60, 408), bool)
    page[:, 7::13] = False
    result = resize_pixels(page, (122, 400), METHODS[method]).pixels
    assert result.dtype == bool
    assert ndimage.label((~result).mean(axis=0) > 0.3)[1] == len(range(7, 408, 13))


@any_method
@pytest.mark.parametrize(("level", "noise"), [(235, 0), (235, 3), (128, 1), (30, 2)])
def test_blank_paper_gains_no_marks(method, level, noise):
    page = to_bytes(np.random.default_rng(level).normal(level, noise, (80, 100)))
    deviations = resized(page, 3, method) - float(level)
    assert abs(deviations).max() <= 2.5 * abs(page - float(level)).max()
