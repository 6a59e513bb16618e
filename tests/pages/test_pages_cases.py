"""The real files that earlier readers and writers got wrong."""

import numpy as np
import pytest
from page_samples import enlarge, only_page, rendered
from PIL import Image

from toolkit.pages import read_pages


@pytest.fixture
def result(shared, tmp_path):
    def run(name, suffix, **options):
        (source,) = (shared / "cases").glob(f"*/{name}")
        return enlarge(source, tmp_path / (source.stem + suffix), **options)

    return run


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        *[
            (name, ".pdf")
            for name in ("fax-padded-columns.pdf", "jpx-indexed-4bit.pdf", "fax-default-parameters.pdf")
        ],
        *[(name, ".png") for name in ("blacked-out.pdf", "cropped.pdf", "text-in-mask.pdf")],
    ],
)
def test_the_page_that_viewers_show(result, name, suffix):
    outcome = result(name, suffix)
    seen = Image.fromarray(rendered(outcome.source, 4, 4)[0].astype(np.uint8)).convert("L")
    made = np.asarray(
        Image.fromarray(only_page(outcome.target).grey()).resize(seen.size, Image.Resampling.BOX)
    )
    assert np.corrcoef(made.ravel(), np.ravel(seen))[0, 1] > 0.9


@pytest.mark.parametrize("suffix", [".pdf", ".tif"])
def test_strips_give_what_the_whole_image_gives(result, suffix):
    strips, whole = (only_page(result(name, suffix).target) for name in ("strips.pdf", "whole.pdf"))
    np.testing.assert_array_equal(strips.pixels, whole.pixels)


@pytest.mark.parametrize("name", ["damaged-group4.tif", "half-missing.jpg", "comic.cbz"])
def test_failures(result, name):
    assert name in result(name, ".tif").error


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("all-flagged-reduced.tif", lambda pages: len(pages) == 3),
        ("three-images.heic", lambda pages: len(pages) == 3),
        ("thumbnail-first.tif", lambda pages: pages[0].shape == (192, 320)),
        ("sixteen-bits-in-32.tif", lambda pages: pages[0].grey().std() > 30),
        ("jpeg-height-at-end.pdf", lambda pages: pages[0].grey().std() > 30),
        ("large-text-chunk.png", lambda pages: pages[0].shape == (192, 320)),
        ("profile.jp2", lambda pages: pages[0].icc),
        ("display-p3.heic", lambda pages: pages[0].icc),
        ("display-resolution.jp2", lambda pages: pages[0].dpi == (200, 200)),
        ("aspect-without-unit.tif", lambda pages: pages[0].aspect == pytest.approx(204 / 98)),
    ],
)
def test_nothing_is_dropped(result, name, holds):
    assert holds(list(read_pages(result(name, ".tif").target)))


@pytest.mark.parametrize(
    ("name", "options", "growth"),
    [
        ("jpeg-q60.pdf", {"scale": 3}, 7),
        ("lossy.webp", {"scale": 3}, 7),
        ("mrc-masked.pdf", {"dpi": 300}, 1.1),
    ],
)
def test_sizes(result, name, options, growth):
    outcome = result(name, name[name.index(".") :], **options)
    assert outcome.target.stat().st_size <= growth * outcome.source.stat().st_size
