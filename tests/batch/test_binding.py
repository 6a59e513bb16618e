import tracemalloc
from pathlib import Path

import pytest
from page_samples import save, scanned_pdf, text_page
from PIL import Image

from toolkit.compute import threads
from toolkit.pages import read_pages


def widths(name):
    return [page.pixels.shape[1] // 3 for page in read_pages(Path(name))]


@pytest.mark.parametrize("book", ["book.pdf", "book.tif"])
def test_a_folder_is_bound_in_natural_order(run, tmp_path, book):
    names = ["p1.png", "p2.jpg", "P2a.png", "p03.tif", "p10.png", "part 9/1.png", "part 10/1.png"]
    for number, name in enumerate(names):
        save(tmp_path / "in" / name, text_page((40, 60 + number)))
    save(
        tmp_path / "in/p03.tif", text_page((40, 63)), save_all=True, append_images=[Image.new("1", (50, 50))]
    )
    scanned_pdf(tmp_path / "in/z.pdf")
    assert run(f"sr in {book}")[0] == 0
    assert widths(book) == [60, 61, 62, 63, 50, 64, 65, 66, 128]


def test_like_pages_without_dpi_get_one_factor(run, tmp_path):
    for name, side, type_size in ("a", 400, 19), ("b", 410, 19), ("c", 400, 28), ("far", 700, 28):
        save(tmp_path / f"in/{name}.png", text_page((side, 300), type_size))
    save(tmp_path / "in/blank.png", text_page((400, 300)) | 255)
    *alike, far = (page["factor"] for page in run("sr in book.pdf --dpi 300")[1]["in"]["pages"])
    assert alike == [2] * 4 and 1 < far < 2


def test_a_book_follows_its_folder_and_no_other(run, tmp_path):
    def status(folder):
        return run(f"sr {folder} book.pdf")[1][folder]["status"]

    save(tmp_path / "vol1/1.png")
    save(tmp_path / "vol2/1.png", text_page((40, 60)))
    assert [status("vol1"), status("vol1"), status("vol2")] == ["done", "skipped", "failed"]
    save(tmp_path / "vol1/2.png", text_page((40, 60)))
    assert (status("vol1"), widths("book.pdf")) == ("done", [128, 60])


def test_a_book_never_lacks_a_page_nor_replaces_one(run, tmp_path):
    page = save(tmp_path / "in/1.tif").read_bytes()
    assert "never replaces" in run("sr in in/1.tif --force")[1]["in"]["error"]
    (tmp_path / "in/2.png").write_text("words")
    assert "2.png: it is not an image" in run("sr in book.pdf")[1]["in"]["error"]
    assert (Path("in/1.tif").read_bytes(), Path("book.pdf").exists()) == (page, False)


def test_a_folder_with_a_books_name_is_still_a_folder(run, tmp_path):
    save(tmp_path / "in/1.png")
    assert [run(f"sr in {name}")[1]["in/1.png"]["status"] for name in ("a.pdf/", "a.pdf")] == [
        "done",
        "skipped",
    ]


@pytest.mark.parametrize("suffix", [".pdf", ".tif"])
def test_memory_follows_one_page(run, tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(threads, "_requested", None)  # restores it; on several, the peak varies by chance
    page, peaks = text_page((400, 400)), []
    # The first loads the libraries. The second is long enough for encoding and enlarging to peak together.
    for count in (2, 20, 46):
        for number in range(count):
            save(tmp_path / f"in/{number}.png", page)
        tracemalloc.start()
        assert len(run(f"sr in {count}{suffix} --threads 1")[1]["in"]["pages"]) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 4 * (9 * page.nbytes)
