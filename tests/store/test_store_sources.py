"""What `tk build-db` takes in, keeps, skips and lets go."""

import os
import stat
from pathlib import Path

import h5py
import numpy as np
import pikepdf
import pytest
from in_process import tk
from PIL import Image
from specimens import coarse, saved, text_page

from toolkit import TkError, load_store
from toolkit.store import graph, scans

BUILD = "build-db --db s.h5 --base bilinear --blur 1.4"
BLANK = np.full((360, 480), 235, np.uint8)


@pytest.fixture(autouse=True)
def _two_namesakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(Path("a/001.png"), text_page(0))
    saved(Path("b/001.png"), text_page(1))


def held():
    return load_store("s.h5").pairs_by_source().tolist()


def counting(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(1) or function(*arguments))
    return calls


def test_a_limit_drops_old_pairs_only_with_shrink():
    tk(f"{BUILD} a --max-pairs 9000")
    before = Path("s.h5").read_bytes()
    for limit in 3000, 9000:
        with pytest.raises(TkError, match=r"s\.h5: the store has 9,000 pairs.*--shrink"):
            tk(f"{BUILD} b --max-pairs {limit}")
    for limit in 3000, 9000:
        tk(f"{BUILD} a --max-pairs {limit}")
    assert Path("s.h5").read_bytes() == before
    tk(f"{BUILD} b --max-pairs 11000")
    assert held() == [9000, 2000]
    tk(f"{BUILD} --max-pairs 7000 --shrink")
    assert held() == [5000, 2000]
    saved(Path("c.png"), text_page(2))
    tk(f"{BUILD} c.png --max-pairs 3000 --shrink")
    assert held() == [1000] * 3
    with pytest.raises(TkError, match="needs --max-pairs"):
        tk(f"{BUILD} --shrink")


@pytest.mark.parametrize("name", ["b/001.png", "gone/001.png", "001.png"])
def test_removing_a_file_never_takes_its_namesake(name):
    tk(f"{BUILD} a --max-pairs 500")
    saved(Path("001.png"), text_page(2))
    with pytest.raises(TkError, match=f"not a source.*{load_store('s.h5').sources[0].digest[:12]}"):
        tk(f"build-db --db s.h5 --remove {name}")
    assert held() == [500]


def test_a_name_removes_a_source_unless_two_share_it():
    tk(f"{BUILD} a --max-pairs 500")
    first = load_store("s.h5").pairs.keys
    tk(f"{BUILD} b --max-pairs 800")
    with pytest.raises(TkError, match="names 2 sources"):
        tk("build-db --db s.h5 --remove 001.png")
    tk("build-db --db s.h5 --remove b/001.png")
    assert sorted(map(bytes, load_store("s.h5").pairs.keys)) == sorted(map(bytes, first))
    tk("build-db --db s.h5 --remove 001.png")
    assert held() == []


@pytest.mark.parametrize("ending", ["blank", "short"])
def test_poor_pages_at_the_end_waste_no_share(ending):
    last = BLANK.copy()
    if ending == "short":
        last[:120, :120] = text_page(1, shape=(120, 120))
    Image.fromarray(text_page(0)).save("book.tif", save_all=True, append_images=[Image.fromarray(last)] * 2)
    tk(f"{BUILD} book.tif --max-pairs 40000")
    assert held() == [40_000]


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
@pytest.mark.parametrize(("private", "mode"), [("b/001.png", 0o600), ("b", 0o700)])
def test_a_store_is_no_more_readable_than_its_scans(private, mode):
    def store_mode():
        return stat.S_IMODE(Path("s.h5").stat().st_mode)

    for path in "a", "a/001.png", "b", "b/001.png":
        Path(path).chmod(0o755)
    tk(f"{BUILD} a --max-pairs 500")
    Path("s.h5").chmod(0o644)
    tk("build-graph --db s.h5")
    assert store_mode() == 0o644
    Path(private).chmod(mode)
    tk(f"{BUILD} b/001.png --max-pairs 900")
    assert store_mode() == 0o600
    tk("build-graph --db s.h5")
    assert store_mode() == 0o600


def test_a_skipped_capture_is_named_again_but_not_examined_again(monkeypatch, caplog):
    tk(f"{BUILD} a --max-pairs 500")
    before, examined = Path("s.h5").stat(), counting(monkeypatch, scans, "sizes_to_learn")
    saved(Path("a/blank.png"), BLANK)
    tk(f"{BUILD} a")
    tk(f"{BUILD} a")
    assert len(examined) == 1 and caplog.text.count("blank.png: skipped: no text") == 2
    Path(".s.h5.skipped").write_text('{"cut sho')
    tk(f"{BUILD} a")
    assert len(examined) == 2 and Path("s.h5").stat().st_mtime_ns == before.st_mtime_ns


def test_a_capture_skipped_for_one_size_teaches_a_new_store_of_another():
    saved(Path("a/002.png"), text_page(3), dpi=(150, 150))
    tk(f"{BUILD} a --for-dpi 100 --max-pairs 500")
    assert held() == [500]
    Path("s.h5").unlink()
    tk(f"{BUILD} a --for-dpi 50 --max-pairs 500")
    assert held() == [250, 250]


@pytest.mark.parametrize(("option", "step"), [("", "3 times as finely"), ("--for-dpi 100", "at 300 dpi")])
def test_coarse_captures_are_called_that_with_the_next_step(option, step):
    saved(Path("coarse.png"), coarse(text_page(0, size=48)), dpi=(100, 100))
    with pytest.raises(TkError, match=f"not made.*too coarse.*{step}"):
        tk(f"{BUILD} coarse.png {option} --quiet")


def test_a_scan_of_ten_bits_in_sixteen_teaches():
    saved(Path("deep.png"), text_page(0).astype(np.uint16) * 4)
    tk(f"{BUILD} deep.png --max-pairs 3000")
    assert held() == [3000]


def test_a_store_with_no_graph_says_so(caplog):
    saved(Path("small.png"), coarse(text_page(5)))
    tk(f"{BUILD} a --max-pairs 2000")
    assert "next, run tk build-graph" in caplog.text
    tk("sr small.png chang.png --db s.h5 --method chang")
    assert "no graph" not in caplog.text
    tk("sr small.png plain.png --db s.h5")
    assert caplog.text.count("no graph") == 1
    assert "no graph" in tk("compare b --db s.h5")
    tk("build-graph --db s.h5")
    tk("sr small.png full.png --db s.h5")
    assert caplog.text.count("no graph") == 1


def test_the_graph_joins_a_quarter_of_the_neighbours_and_samples_them_once(monkeypatch):
    tk(f"{BUILD} a --max-pairs 4000")
    samplings = counting(monkeypatch, graph, "neighbour_angles")
    assert "mean degree: 3.7" in tk("build-graph --db s.h5") and len(samplings) == 1


def test_growth_keeps_the_attributes_that_a_user_added():
    tk(f"{BUILD} a --max-pairs 500")
    with h5py.File("s.h5", "r+") as file:
        file.attrs.update(shelf="B 12", years=[1863, 1864], readers=["ann", "bo"])
    tk(f"{BUILD} b --max-pairs 900")
    with h5py.File("s.h5") as file:
        found = [np.asarray(file.attrs[name]).tolist() for name in ("shelf", "years", "readers")]
    assert found == ["B 12", [1863, 1864], ["ann", "bo"]]


@pytest.mark.parametrize("option", ["", "--for-dpi 200", "--like large.png"])
def test_a_born_digital_pdf_teaches_at_the_size_that_is_wanted(option):
    saved(Path("large.png"), text_page(0, size=26))
    with pikepdf.new() as pdf:
        page = pdf.add_blank_page(page_size=(150, 100))
        font = pikepdf.Dictionary(
            Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
        )
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
        page.Contents = pdf.make_stream(
            b"BT /F 10 Tf 13 TL 5 98 Td " + b"(an ounce or more of cream) ' " * 7 + b"ET"
        )
        pdf.save("form.pdf")
    tk(f"{BUILD} form.pdf {option} --max-pairs 3000")
    assert held() == [3000]
