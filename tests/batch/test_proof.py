"""`--report`."""

import base64
import io
import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from page_samples import coloured, save, scanned_pdf, text_page
from PIL import Image

from toolkit.errors import TkError

TINY = Image.fromarray(text_page((400, 600), 24)).reduce(4)


def headings(page):
    return [unescape(re.sub("<.*?>", "", text)) for text in re.findall("<h2>(.*)</h2>", page)]


def pictures(page):
    found = re.findall(r'src="data:image/png;base64,([^"]*)"', page)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in found]


def test_doubtful_pages_come_first_and_every_file_has_its_sizes(run, tmp_path):
    save(tmp_path / "secret/a&{{7}}.png")
    save(tmp_path / "secret/deep/b.tif", save_all=True, append_images=[TINY])
    scanned_pdf(tmp_path / "secret/c.pdf")
    (tmp_path / "secret/d.jpg").write_text("words")
    for _ in "written", "skipped":
        assert run(f"sr {tmp_path}/secret out --report out/r.html")[0] == 1
        page = Path("out/r.html").read_text("utf-8")
        assert headings(page) == ["deep/b.tif, page 2 doubtful", "a&{{7}}.png", "c.pdf", "deep/b.tif, page 1"]
        assert "secret" not in page and "a&{" not in page and "it is not an image" in page
        sizes = [Path(folder, "deep/b.tif").stat().st_size / 1000 for folder in ("secret", "out")]
        assert "<td>{:.1f} kB</td><td>{:.1f} kB</td>".format(*sizes) in page


def test_both_sides_show_the_same_place_of_the_real_files(run, tmp_path):
    pixels = np.full((300, 400), 255, np.uint8)
    pixels[200:296, 250:378] = text_page()
    save(tmp_path / "in/1.png", text_page())
    save(tmp_path / "in/2.png", coloured(pixels))
    assert run("sr in book.tif --report r.html")[0] == 0
    page = Path("r.html").read_text("utf-8")
    after, before = pictures(page)[2:]
    assert headings(page) == ["1.png", "2.png"]
    assert before.shape == after.shape == (264, 528, 3) and before[..., 1].std() > 30
    np.testing.assert_array_equal(before, before[::3, ::3].repeat(3, 0).repeat(3, 1))
    assert np.corrcoef(before[..., 1].ravel(), after[..., 1].ravel())[0, 1] > 0.9


def test_a_report_replaces_no_other_page_of_html(run, tmp_path):
    save(tmp_path / "a.png")
    Path("index.html").write_text("<p>mine</p>")
    for name, cause in ("index.html", "not a report"), ("absent/r.html", "folder does not exist"):
        with pytest.raises(TkError, match=cause):
            run(f"sr a.png b.png --report {name}")
    assert not Path("b.png").exists()
