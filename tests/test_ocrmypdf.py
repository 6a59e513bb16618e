"""The plugin, under the real OCRmyPDF and Tesseract."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont

import toolkit
from toolkit import shipped
from toolkit.compute.threads import set_threads, thread_count

ocrmypdf = pytest.importorskip("ocrmypdf")
pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("tesseract", "gs"))), reason="no Tesseract or Ghostscript"
)

LINES = [
    "Seven narrow streams cross the valley",
    "The invoice was paid in November",
    "Quarterly totals follow below",
]
SIZE = (1404, 604)  # at 300 dpi; at 75, PDFium rounds it up


def top_of(line):
    return 100 + 170 * line


def scan(dpi):
    sheet = Image.new("L", SIZE, 255)
    for number, line in enumerate(LINES):
        ImageDraw.Draw(sheet).text((100 + 250 * number, top_of(number)), line, 0, ImageFont.load_default(40))
    return sheet.reduce(300 // dpi)


def scanned(path, *dpis):
    import img2pdf

    for dpi in dpis:
        scan(dpi).save(f"{dpi}.tif", dpi=(dpi, dpi))
    Path(path).write_bytes(img2pdf.convert([f"{dpi}.tif" for dpi in dpis]))


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")  # or Tesseract takes minutes on a busy machine
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)  # OCRmyPDF may set it
    yield
    set_threads(None)


def ocr(source="in.pdf", **options):
    """The images that OCR saw."""
    options = {"plugins": ["toolkit.ocrmypdf"], "output_type": "pdf", "optimize": 0, **options}
    assert ocrmypdf.ocr(source, "out.pdf", keep_temporary_files=True, progress_bar=False, **options) == 0
    return seen()


def seen():
    return [np.asarray(Image.open(path)) for path in sorted(Path().glob("ocrmypdf.io.*/*_ocr.png"))]


def scans_in(path):
    with pikepdf.open(path) as pdf:
        images = (each for each in pdf.objects if isinstance(each, pikepdf.Stream) and "/Width" in each)
        return sorted((int(image.Width), image.read_bytes()) for image in images)


def test_ocr_sees_a_sharp_page_and_readers_the_same_one_with_its_words_in_place():
    scanned("in.pdf", 75, 300)
    command = (
        "-m ocrmypdf --plugin toolkit.ocrmypdf --output-type pdf -O0 -k -j2 --no-use-threads in.pdf out.pdf"
    )
    subprocess.run([sys.executable, *command.split()], check=True, capture_output=True)
    coarse, fine = seen()
    np.testing.assert_array_equal(coarse, toolkit.super_resolve(np.asarray(scan(75)), 4))
    np.testing.assert_array_equal(fine, scan(300))
    assert scans_in("out.pdf") == scans_in("in.pdf")

    with pypdfium2.PdfDocument("out.pdf") as pdf:
        text = pdf[0].get_textpage()
        assert text.get_text_range().split() == " ".join(LINES).split()
        for number, line in enumerate(LINES):
            first, _ = text.search(line.split()[0], match_case=True, match_whole_word=True).get_next()
            left, bottom, _, top = (300 / 72 * edge for edge in text.get_charbox(first, loose=True))
            assert left == pytest.approx(100 + 250 * number, abs=8)
            assert SIZE[1] - (top + bottom) / 2 == pytest.approx(top_of(number) + 25, abs=15)


def test_it_takes_a_store_and_refuses_a_bad_one():
    scanned("in.pdf", 75)
    with pytest.raises(ocrmypdf.BadArgsError, match=r"in\.pdf: not a tk store"):
        ocr(tk_db="in.pdf")
    store = shipped.starter_store(2)  # not the one that a factor of 4 gets by default
    (page,) = ocr(tk_db=str(store), jobs=1)
    np.testing.assert_array_equal(
        page, toolkit.super_resolve(np.asarray(scan(75)), 4, store=toolkit.load_store(store))
    )
    assert thread_count() == 1


def test_large_text_at_a_low_dpi_is_left_alone():
    ImageDraw.Draw(sheet := Image.new("L", (900, 400), 255)).multiline_text(
        (20, 20), "\n".join(LINES * 2), 0, ImageFont.load_default(50)
    )
    sheet.save("in.pdf", resolution=72)
    assert ocr()[0].shape == (400, 900)


def test_ocrmypdfs_limit_on_pixels_holds():
    scanned("in.pdf", 75)
    assert 0.28e6 < ocr(max_ocr_image_mpixels=0.3)[0].size <= 0.301e6


def test_the_settings_for_paperless_ngx_work():
    manual = (Path(__file__).parents[1] / "docs/recipes.md").read_text()
    settings = json.loads(re.search(r"PAPERLESS_OCR_USER_ARGS='(.*)'", manual)[1])
    scanned("in.pdf", 75)
    (page,) = ocr(**{"plugins": None, **settings}, use_threads=True, skip_text=True, sidecar="text.txt")
    assert page.shape == SIZE[::-1] and LINES[1] in Path("text.txt").read_text()
