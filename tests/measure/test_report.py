import json
import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
from page_samples import save, text_page
from PIL import Image
from typer.testing import CliRunner

import toolkit
from toolkit.cli import app
from toolkit.errors import TkError, UsageError

pytest.importorskip("matplotlib")

NAME = (
    "a &amp; {{ 7 }} $x$ é.png" if os.name == "nt" else '<img src=x onerror="alert(1)"> &amp; {{ 7 }} é.png'
)
CHROMIUM = (
    "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,900"
)
# Run after the page's own script; it leaves what it saw in the title.
PROBE = """<script>addEventListener("load", () => {
  const range = document.querySelector(".slider input");
  range.value = 20;
  range.dispatchEvent(new Event("input", {bubbles: true}));
  document.title = JSON.stringify({
    broken: [...document.images].filter(image => !image.naturalWidth).length,
    crops: [...document.querySelectorAll(".crops figcaption")].map(caption => caption.textContent),
    headings: [...document.querySelectorAll("h2")].map(heading => heading.textContent),
    clip: getComputedStyle(document.querySelector(".before")).clipPath,
    overflows: document.documentElement.scrollWidth > innerWidth,
  });
})</script>"""


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A report, and the JSON of the same run."""
    folder = tmp_path_factory.mktemp("private-folder")
    store = toolkit.learn([text_page((240, 360), 30)], toolkit.Settings(base="bilinear"), max_pairs=8000)
    toolkit.save_store(store, folder / "b&w.h5")
    scan = save(folder / NAME, text_page((180, 300), 32))
    result = compare(scan, "--db", folder / "b&w.h5", "--html", folder / "report.html", "--json")
    assert result.exit_code == 0
    return (folder / "report.html").read_text("utf-8"), json.loads(result.stdout)


def test_the_report_stands_alone_and_names_no_folder(made):
    page, figures = made
    links = re.findall(r'(?:src|href)="([^"#]*)"', page)
    assert links and all(link.startswith("data:image/") for link in links)
    assert "private-folder" not in page
    assert NAME not in page and NAME in unescape(page)
    assert "b&amp;w.h5" in page
    assert all(f"<td>{row['rmse']:.2f}</td>" in page for row in figures["methods"].values())


def test_the_whole_store_matches_better_than_a_tenth(made):
    page, figures = made
    areas = {(c["direction"], c["share"]): sum(c["sufficiency"]) for c in figures["curves"]["hit_rates"]}
    assert all(areas[way, 1] > areas[way, 0.1] for way in ("low-to-high", "high-to-low"))
    assert 'id="curves"' in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_the_report_works_in_a_browser(made, tmp_path):
    (tmp_path / "probed.html").write_text(made[0].replace("</body>", PROBE + "</body>"), "utf-8")
    command = [*CHROMIUM.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command += ["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0)
    command.append((tmp_path / "probed.html").as_uri())
    shown = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(unescape(re.search("<title>(.*?)</title>", shown)[1]))
    assert (seen["broken"], seen["overflows"], seen["headings"][-1]) == (0, False, NAME)
    assert len(seen["crops"]) == len(made[1]["methods"]) + 1 and seen["crops"][-1] == "original"
    assert "80%" in seen["clip"]


def test_a_blank_page_has_a_report_without_curves(tmp_path):
    Image.new("L", (7, 5), 255).save(tmp_path / "blank.png")
    assert compare(tmp_path / "blank.png", "--html", tmp_path / "report.html").exit_code == 0
    assert "nothing to plot" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "arguments",
    [
        "--html a.png scan.html",
        "a.png --html link.html",
        "scan.html --html ./scan.html",
        ". --html scan.html",
        "a.png --db store.html --html store.html",
    ],
)
def test_the_report_never_replaces_a_scan_or_a_store(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(save(Path("a.png")), "scan.html")
    Path("store.html").write_bytes(b"a store")
    Path("link.html").symlink_to("a.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UsageError):
        compare(*arguments.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_would_stop_the_report_is_found_before_the_work(tmp_path, monkeypatch):
    scan = save(tmp_path / "a.png")
    with pytest.raises(TkError, match="its folder does not exist"):
        compare(scan, "--html", tmp_path / "absent/report.html")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TkError, match=r"extra \[plot\]"):
        compare(scan, "--html", tmp_path / "report.html")
