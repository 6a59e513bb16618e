"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image
from specimens import TK, coarse, saved, text_page

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "db/README.md"]
CAN_OCR = shutil.which("tesseract") and shutil.which("gs")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The files that the examples name."""
    sheet, small = text_page(0, shape=(540, 720)), text_page(1, shape=(240, 360))
    for name in "scan.tif", "archive/page.tif", "photo.png":
        saved(tmp_path / name, coarse(sheet), **({} if "photo" in name else {"dpi": (100, 100)}))
    Image.fromarray(coarse(sheet)).save(tmp_path / "coarse.pdf", resolution=100)
    saved(tmp_path / "fax.tif", coarse(sheet) > 150, dpi=(204, 98), compression="group4")
    saved(tmp_path / "flatbed.png", np.asarray(Image.fromarray(sheet).rotate(1, 3, fillcolor=235)))
    saved(tmp_path / "rescans/page.png", small)
    saved(tmp_path / "more/other.png", text_page(2, shape=(240, 360)))
    shutil.copytree(ROOT / "docs/images", tmp_path / "docs/images")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")  # or Tesseract takes minutes on a busy machine
    return tmp_path


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", ["README.md", "docs/recipes.md", "docs/stores.md"])
def test_shell_examples_run(desk, page):
    lines = [line.removeprefix("bin/") for block in blocks(page, "sh") for line in block.splitlines()]
    runnable = [
        line
        for line in lines
        if line.startswith(("tk ", "ocrmypdf ")) and (CAN_OCR or not re.search("tesseract|ocrmypdf", line))
    ]
    assert runnable
    commands = (
        f'tk() {{ {shlex.join(TK)} "$@"; }}; ocrmypdf() {{ {shlex.quote(sys.executable)} -m ocrmypdf "$@"; }}'
    )
    for line in runnable:
        done = subprocess.run(
            ["bash", "-c", f"set -o pipefail; {commands}; {line}"], capture_output=True, text=True
        )
        assert done.returncode == 0, (line, done.stderr)
        if line.startswith("ocrmypdf "):
            with pikepdf.open(line.split()[-1]) as pdf:
                assert pdf.open_metadata().pdfa_status
            with pypdfium2.PdfDocument(line.split()[-1]) as pdf:
                assert len(pdf[0].get_textpage().get_text_range().split()) > 10


def test_the_python_example_runs(desk):
    names = {}
    exec(*blocks("docs/api.md", "python"), names)
    assert names["better"].shape == names["rescan"].shape


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_are_named_exist(page):
    named = re.findall(r"`((?:tests|toolkit|bench|bin|recipe)/[\w/.-]*)", page.read_text())
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
