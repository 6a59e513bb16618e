"""Skipping paper saves work, and neither shows nor loses anything that the network would keep."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from specimens import text_page

from toolkit import load_model, shipped
from toolkit.network import paper
from toolkit.network.model import Architecture, Model
from toolkit.network.resize import _Page

BLANK = np.s_[620:, :]


def pencilled(depth, grain):
    """A coarse page of print, rings of pencil and blank paper; and the rings, three times as fine."""
    fine = np.full((840, 840), 235.0)
    fine[:180] = text_page(0, shape=(180, 840))
    rings = Image.new("1", (840, 840))
    for number, width in enumerate((3, 5, 8)):
        ImageDraw.Draw(rings).ellipse((50 + 270 * number, 300, 250 + 270 * number, 500), None, 1, width)
    coarse = (fine - depth * np.asarray(rings)).reshape(280, 3, 280, 3).mean((1, 3))
    return np.rint(np.random.default_rng(0).normal(coarse, grain)).astype(np.uint8), np.asarray(rings)


def both_ways(model, page, monkeypatch):
    """The share of tiles that the network runs on, the result, and that with nothing skipped."""
    height = int(len(page) * model.architecture.scale)
    opened = _Page(model, page)
    monkeypatch.setattr(paper, "_FLAT", -1)
    monkeypatch.setattr(paper, "_SURE", -1)
    return opened._marked.mean(), opened.rows(0, height), _Page(model, page).rows(0, height)


def one_layer(first, last):
    shape = Architecture(3, first.shape[1], 0, has_encoder=False)
    weights = {"trunk0": first[None, None].astype("f4"), "trunk1": last[None, None].astype("f4")}
    return Model(shape, Model.untrained(shape).parameters | weights)


@pytest.mark.parametrize(("depth", "grain"), [(10, 2), (10, 3), (25, 3)])
def test_pencil_stays_and_paper_looks_the_same(depth, grain, monkeypatch):
    page, rings = pencilled(depth, grain)
    share, skipped, whole = both_ways(load_model(shipped.quick_model(3)), page, monkeypatch)
    assert share < 0.45
    assert abs(skipped - whole)[rings].mean() < 0.1 * depth
    assert abs(skipped[BLANK].mean() - whole[BLANK].mean()) < 0.25
    assert (skipped - whole)[BLANK].std() < grain / 4
    assert abs(skipped - whole)[whole < 180].max() < 0.02  # print is the network's own


def test_a_filter_that_would_wipe_out_hairlines_is_given_fewer_tiles(monkeypatch):
    mean = np.where(np.arange(25) == 12, 0, 1 / 25)[:, None] * [1, -1]
    blurring = one_layer(mean, np.outer([1, -1], np.ones(9)) / 1.1)
    page, rings = pencilled(10, 2)
    plain, wary = (_Page(model, page)._marked for model in (Model.untrained(blurring.architecture), blurring))
    on_rings = rings.reshape(70, 12, 70, 12).mean((1, 3)) > 0.15
    assert plain[on_rings].mean() < 0.9 and wary[on_rings].all()
    assert wary[52:].mean() < 0.02


def test_nothing_is_skipped_where_no_filter_can_stand_in(monkeypatch):
    step = np.eye(25)[:, [0]] * [1, -1]
    rectifying = one_layer(step, np.ones((2, 9)) * 3)
    share, skipped, whole = both_ways(rectifying, pencilled(0, 2)[0], monkeypatch)
    assert share > 0.99 and np.median(abs(skipped - whole)) == 0


def test_paper_is_skipped_in_a_reduction(monkeypatch):
    page = np.tile(pencilled(25, 2)[0], (2, 2))
    share, skipped, whole = both_ways(load_model(shipped.quick_model(0.5)), page, monkeypatch)
    assert share < 0.5 and (skipped - whole).std() < 0.5


def test_any_mark_on_clean_paper_reaches_the_network():
    page = np.full((280, 280), 235, np.uint8)
    page[100, 100] -= 3
    opened = _Page(load_model(shipped.quick_model(3)), page)
    assert opened._marked[25, 25] and opened._marked.sum() <= 9
    np.testing.assert_allclose(opened.rows(400, 840), 235, atol=1e-3)


def test_what_the_network_does_to_the_papers_tones_is_not_carried_to_solid_ink():
    """This one brightens by a tenth of what lies above 225, and only the paper is sampled."""
    model = one_layer(np.eye(25)[:, [12]], np.full((1, 9), 0.1))
    model.parameters["trunk0_bias"][:] = -(225 - 128) / 64
    page = np.random.default_rng(0).normal(np.linspace(226, 250, 280)[:, None], 2, (280, 280))
    page[:20, :20] = 20
    opened = _Page(model, page.clip(0, 255).astype(np.uint8))
    assert not opened._marked[:3, :3].any() and opened._marked.mean() < 0.1
    assert abs(opened.rows(0, 36)[:, :36] - 20).max() < 2
