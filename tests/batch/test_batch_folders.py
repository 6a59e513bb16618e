import os
import zipfile

import pikepdf
import pytest
from page_samples import only_page, pdf_image, pdf_page, save, scanned_pdf, text_page
from PIL import ExifTags, Image

from toolkit.errors import TkError, UsageError


def statuses(result):
    return [line["status"] for _, line in sorted(result[1].items())]


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_the_tree_is_mirrored_with_its_names(run, tmp_path):
    for name in ("a.TIFF", "b.v2.jpeg", "deep/er/c.png", "deep/d.bmp", "[é] $x.gif", "._a.TIFF"):
        save(tmp_path / "in" / name)
    save(tmp_path / "in/fax.001", format="TIFF")
    scanned_pdf(tmp_path / "in/e.pdf")
    (tmp_path / "in/Thumbs.db").write_text("clutter")
    assert run("sr in out")[0] == 0
    expected = ["[é] $x.png", "a.TIFF", "b.v2.jpeg", "deep/d.png", "deep/er/c.png", "e.pdf", "fax.001.tif"]
    assert tree(tmp_path / "out") == expected
    assert run("nn-resize in tiffs --format tif")[0] == 0
    assert [name.rpartition(".")[2].lower()[:3] for name in tree(tmp_path / "tiffs")] == ["tif"] * 7
    assert only_page(tmp_path / "tiffs/e.tif").pixels.shape == (192, 256)


def test_a_file_goes_into_a_folder_that_exists_or_ends_in_a_slash(run, tmp_path):
    save(tmp_path / "a.png")
    (tmp_path / "old").mkdir()
    assert run("sr a.png old")[0] == run("sr a.png new/")[0] == 0
    assert tree(tmp_path) == ["a.png", "new/a.png", "old/a.png"]


def test_clashes_and_bad_files_fail_alone(run, tmp_path):
    for name in ("a.bmp", "a.png", "c.png"):
        save(tmp_path / "in" / name)
    (tmp_path / "in/b.tif").write_text("not a TIFF")
    status, lines = result = run("sr in out")
    assert (status, statuses(result)) == (1, ["failed", "failed", "failed", "done"])
    assert "would both become" in lines["in/a.bmp"]["error"]
    assert "b.tif: it is not an image" in lines["in/b.tif"]["error"]
    assert tree(tmp_path / "out") == ["c.png"]


def test_an_output_folder_inside_the_input_is_not_read_back(run, tmp_path):
    save(tmp_path / "in/a.png")
    assert [statuses(run("sr in in/out")) for _ in range(2)] == [["done"], ["skipped"]]


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.pdf"])
def test_a_rerun_redoes_only_what_is_stale(run, tmp_path, name):
    source, store = save(tmp_path / "in" / name), tmp_path / "store"
    store.write_text("0")

    def status(options=""):
        return statuses(run(f"sr in out --db store {options}"))[0]

    assert [status(), status(), status("--scale 3 --threads 2"), status("--force")] == [
        "done",
        "skipped",
        "skipped",
        "done",
    ]
    assert [status("--scale 2"), status("--method base"), status()] == ["done"] * 3
    store.write_text("0.0")
    assert [status("--skip-existing"), status(), status()] == ["skipped", "done", "skipped"]
    times = source.stat()
    save(source, text_page()[::-1])
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert [status(), status()] == ["done", "skipped"]


def test_a_file_that_tk_did_not_write_needs_force(run, tmp_path):
    save(tmp_path / "a.tif")
    second = save(tmp_path / "b.tif").read_bytes()
    status, lines = run("sr a.tif b.tif")
    assert (status, (tmp_path / "b.tif").read_bytes()) == (1, second)
    assert "--force" in lines["a.tif"]["error"]
    (tmp_path / "empty.tif").touch()
    assert statuses(run("sr a.tif b.tif --force")) == statuses(run("sr a.tif empty.tif")) == ["done"]


@pytest.mark.parametrize("command", ["in/a.tif in/a.tif", "in/a.tif in", "in/a.tif hard.tif", "in ."])
def test_an_input_is_never_replaced(run, tmp_path, command):
    source = save(tmp_path / "in/a.tif")
    save(tmp_path / "in/in/a.tif")
    os.link(source, tmp_path / "hard.tif")
    before = source.read_bytes()
    status, lines = run(f"sr {command} --force")
    assert (status, source.read_bytes()) == (1, before)
    assert any("never replaces" in (line["error"] or "") for line in lines.values())


def test_json_gives_the_factor_the_store_and_the_matches(run, tmp_path):
    save(tmp_path / "a.png", dpi=(100, 100))
    line, again = (run("sr a.png b.png --dpi 250")[1]["a.png"] for _ in range(2))
    assert (line["output"], line["factor"], line["matched"]) == ("b.png", 2.5, 0.75)
    sizes = {
        "number": 1,
        "width": 320,
        "height": 240,
        "dpi": [250, 250],
        "factor": 2.5,
        "store": line["store"],
    }
    assert line["pages"] == [{**sizes, "text_height": pytest.approx(8.5, abs=1), "doubtful": False}]
    assert (again["status"], again["factor"], again["store"]) == ("skipped", 2.5, line["store"])


@pytest.mark.parametrize(
    "command",
    [
        *(f"sr in out --scale {scale}" for scale in ("1", "9", "nan")),
        "nn-resize in out --scale 0.2",
        "sr in out --scale 2 --dpi 300",
        "sr in out --dpi 0",
        "sr in out --force --skip-existing",
        "sr in out --input-dpi 100 --assume-dpi 100",
        "sr in out --grey --bilevel",
        "sr in out --quality 0",
        "sr in out --quality 50 --lossless",
        "sr in out --report in/a.png",
        "sr in book.png",
        "sr in book.pdf --format tif",
        "sr in in",
        "sr in in/a.png",
        "sr in/a.png b.bmp",
        "sr in/a.png b.png --format tif",
        "sr in/a.png -",
    ],
)
def test_wrong_usage_writes_nothing(run, tmp_path, command):
    save(tmp_path / "in/a.png")
    with pytest.raises(UsageError):
        run(command)
    assert tree(tmp_path) == ["in/a.png"]


@pytest.mark.parametrize(("source", "cause"), [("absent", "no such file"), (".", "holds no images")])
def test_nothing_to_do_is_a_failure(run, source, cause):
    with pytest.raises(TkError, match=cause):
        run(f"sr {source} out")


def test_doubtful_files_are_named_also_when_they_are_skipped(run, tmp_path, caplog):
    save(tmp_path / "in/clear.png")
    tiny = Image.fromarray(text_page((400, 600), 24)).reduce(4)
    save(tmp_path / "in/mixed.tif", save_all=True, append_images=[tiny])
    first, again = (run("sr in out")[1] for _ in range(2))
    assert [page["doubtful"] for page in first["in/mixed.tif"]["pages"]] == [False, True]
    for lines in first, again:
        assert (lines["in/clear.png"]["doubtful_pages"], lines["in/mixed.tif"]["doubtful_pages"]) == ([], [2])
    named = [message for message in caplog.messages if "doubtful" in message]
    assert len(named) == 2 and all("mixed.tif: doubtful: the print on page 2 " in each for each in named)


def test_the_summary_counts_unchanged_pages_and_mentions_only_the_users_store(run, tmp_path, caplog):
    save(tmp_path / "in/coarse.png", dpi=(100, 100))
    save(tmp_path / "in/fine.png", dpi=(300, 300))
    (tmp_path / "mine").write_text("0")
    run("sr in out --dpi 300")
    assert "2 written (2 pages, 1 passed through unchanged)" in caplog.text and "store" not in caplog.text
    run("sr in out --dpi 300 --db mine")
    assert "your store knew 75% of the print" in caplog.text


def test_the_layers_of_a_pdf_page_count_as_one_page(run, tmp_path, caplog):
    with pikepdf.new() as pdf:
        mask = pdf_image(pdf, text_page()[::-1])
        pdf_page(pdf, pdf_image(pdf, text_page(), SMask=mask))
        pdf.save("a.pdf")
    assert [page["number"] for page in run("sr a.pdf b.pdf")[1]["a.pdf"]["pages"]] == [1, 1]
    assert "1 written (1 page)" in caplog.text


def test_a_container_that_tk_cannot_read_is_named(run, tmp_path):
    page = save(tmp_path / "in/a.png")
    with zipfile.ZipFile("in/comic.cbz", "w") as archive:
        archive.write(page, "1.png")
    assert statuses(run("sr in out")) == ["done", "failed"]
    assert "comic.cbz" in run("sr in book.pdf")[1]["in"]["error"]


def test_the_options_for_writing_reach_the_file_and_its_record(run, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "A. Scribe"
    save(tmp_path / "in/a.png", exif=exif)

    def made(options):
        line = run(f"sr in out {options}")[1]["in/a.png"]
        assert line["status"] == "done"
        return tmp_path / line["output"]

    for format, name in ("jpg", "JPEG"), ("webp", "WEBP"), ("jp2", "JPEG2000"):
        sizes = [made(f"--format {format} --quality {quality}").stat().st_size for quality in (30, 90)]
        assert sizes[0] < sizes[1] and Image.open(f"out/a.{format}").format == name
    assert (only_page(made("--format jp2 --lossless")).pixels == only_page(made("")).pixels).all()
    assert Image.open(made("--format tif --bilevel")).info["compression"] == "group4"
    assert [b"A. Scribe" in made(f"--metadata {kept}").read_bytes() for kept in ("none", "catalogue")] == [
        False,
        True,
    ]
