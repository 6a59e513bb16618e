import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from toolkit.alignment.align import align_pair
from toolkit.errors import TkError
from toolkit.pages import read_pages
from toolkit.simulate.degrade import Degradation, degrade, to_bytes

pytest.importorskip("cv2")

SIDE = 900


def form(seed, shared_lines=0):
    """A ruled sheet. Its first `shared_lines` are the same for every seed."""
    image = Image.new("L", (SIDE, SIDE), 240)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(30)
    for line, top in enumerate(range(30, SIDE - 50, 52)):
        rng = np.random.default_rng([line, seed * (line >= shared_lines)])
        letters = rng.choice(list("abcdefghkmnoprstuwyABEGHRS2345     "), 50)
        draw.text((40, top), "".join(letters), 30, font)
        draw.line((20, top + 43, SIDE - 20, top + 43), 30, 2)
    return ndimage.gaussian_filter(np.asarray(image), 0.7)


def photograph(sheet, scale, *, turn=0.0, tilt=0.0, bend=0.0, shade=0.0, zoom=1.0):
    """A coarse capture from within the sheet, and the sharp page that it is exactly a reduction of."""
    side = int(SIDE * 0.72 * zoom) // scale * scale
    y, x = (np.indices((side, side)) - side / 2) / zoom
    depth = 1 + tilt * (x + y / 2) / SIDE
    across, down = (
        (x * np.cos(turn) - y * np.sin(turn)) / depth,
        (x * np.sin(turn) + y * np.cos(turn)) / depth,
    )
    places = [
        down + SIDE / 2 + 3.3 + bend * np.sin(x / 110),
        across + SIDE / 2 - 5.6 + bend * np.cos(y / 150),
    ]
    light = 1 - shade * (1 + np.tanh(x / 200)) / 2
    ideal = to_bytes(
        light * (25 + 0.8 * ndimage.map_coordinates(sheet.astype(float), places, mode="nearest"))
    )
    return degrade(ideal, scale, Degradation(0.55, noise=2), np.random.default_rng(0)), ideal


def displacements(ideal, target, block=96):
    """By how many sharp pixels each block is out of place."""
    smooth, moved = (ndimage.gaussian_filter(image.astype(float), 1.5) for image in (ideal, target))
    found = []
    for y, x in np.ndindex(len(ideal) // block, len(ideal) // block):
        part = np.s_[y * block : (y + 1) * block, x * block : (x + 1) * block]
        terms = [*np.gradient(smooth[part]), smooth[part], np.ones((block, block))]
        fit = np.linalg.lstsq(np.reshape(terms, (4, -1)).T, moved[part].ravel())[0]
        found.append(np.hypot(*fit[:2]))
    return np.array(found)


@pytest.mark.parametrize(
    ("scale", "view"),
    [
        (2, {}),
        (3, {"turn": 0.1, "tilt": 0.15}),
        (4, {"turn": np.pi / 2}),
        (3, {"turn": np.pi + 0.05, "tilt": -0.1, "bend": 6, "shade": 0.5}),
        (2, {"zoom": 0.7, "bend": 3}),  # the sharp capture is finer than the target
        (3, {"zoom": 1.8, "turn": -np.pi / 2}),  # and coarser
    ],
)
def test_the_target_is_the_sharp_page_behind_the_coarse_capture(scale, view):
    low, ideal = photograph(form(1), scale, **view)
    page = align_pair(low, form(1), scale)
    assert np.array_equal(page.captured, low)
    assert page.target.shape == page.valid.shape == ideal.shape
    assert page.valid.dtype == bool and page.valid.mean() > 0.97
    assert displacements(ideal, page.target).max() / scale < 0.15
    assert np.sqrt(np.mean((page.target - ideal.astype(float)) ** 2)) < 5
    assert page.target.std() == pytest.approx(ideal.std(), rel=0.05)


def test_only_the_overlap_is_kept():
    sheet = form(1)
    low = degrade(sheet, 3, Degradation(0.5), np.random.default_rng(0))
    page = align_pair(low, sheet[150:750, 300:], 3)
    assert np.array_equal(page.captured, low[50:250, 100:])
    assert abs(page.target - sheet[150:750, 300:].astype(float)).mean() < 2


def test_marks_that_only_one_capture_has_are_dropped():
    low, _ = photograph(form(1), 3)
    low[40:70, 50:90] = 110  # a thumb
    low[140:170, 100:180] = low[140:170, 100:180][:, ::-1]
    valid = align_pair(low, form(1), 3).valid[::3, ::3]
    assert not valid[40:70, 50:90].any()
    assert valid[140:170, 100:180].mean() < 0.05
    assert valid[90:120].all()


@pytest.mark.parametrize(
    "other",
    [form(2), form(2, shared_lines=8), form(1)[:, ::-1], np.full((600, 600), 200, np.uint8), form(1)[:1, :1]],
    ids=["same rules", "same upper half", "mirrored", "blank", "one pixel"],
)
def test_another_sheet_is_refused(other):
    with pytest.raises(TkError, match="do not show the same sheet"):
        align_pair(photograph(form(1, shared_lines=8), 3)[0], other, 3)


def test_swapped_and_equally_fine_captures_are_refused():
    low, ideal = photograph(form(1), 3)
    with pytest.raises(TkError, match="give the coarse one first"):
        align_pair(form(1), low, 3)
    with pytest.raises(TkError, match="not finer"):
        align_pair(ideal, form(1), 3)


def test_the_extra_is_named_when_opencv_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(TkError, match=r"extra \[pairs\]"):
        align_pair(form(1), form(1), 2)


def test_a_real_photo_fits_its_own_scan_and_no_other(shared):
    photo, scan, other = (
        next(read_pages(shared / f"scans/pairs/phonescan-{name}.jpg")).grey()
        for name in ("expense-lr-phone7", "expense-hr-flatbed300", "invoice-hr-flatbed300")
    )
    page = align_pair(photo, scan, 3)
    assert page.valid[page.target < 100].mean() > 0.9
    with pytest.raises(TkError, match="same sheet"):
        align_pair(photo, other, 3)
