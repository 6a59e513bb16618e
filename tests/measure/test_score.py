import json
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from toolkit.cli import app
from toolkit.errors import TkError, UsageError


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *levels, size=(12, 9)):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    first, *rest = (Image.new("L", size, level) for level in levels)
    first.save(name, **({"save_all": True, "append_images": rest} if rest else {}))


def tk_score(*arguments):
    return CliRunner().invoke(app, ["score", *arguments], catch_exceptions=False)


def errors(result):
    return [(page["name"], page["page"], page["rmse"]) for page in json.loads(result.stdout)["pages"]]


def test_every_page_of_a_file_is_scored():
    write("a.tif", 100, 100)
    write("b.tif", 100, 104)
    result = tk_score("a.tif", "b.tif", "--json")
    assert errors(result) == [("a.tif", 1, 0), ("a.tif", 2, 4)]
    mean = json.loads(result.stdout)["mean"]
    assert (mean["rmse"], mean["psnr"]) == (2, None)
    lines = [line.split() for line in tk_score("a.tif", "b.tif").stdout.splitlines()]
    assert lines[0] == ["file", "page", "RMSE", "RMSEB", "PSNR", "SSIM"]
    assert lines[-1][:2] == ["mean", "2.00"]


def test_folders_are_paired_by_path_and_then_by_stem():
    for name in "a.png", "a.tif", "in/b.tif":
        write(f"truth/{name}", 10)
    for name, level in ("a.png", 11), ("a.tif", 12), ("in/b.png", 13), ("extra.png", 0):
        write(f"result/{name}", level)
    result = tk_score("truth", "result", "--json")
    assert (result.exit_code, errors(result)) == (0, [("a.png", 1, 1), ("a.tif", 1, 2), ("in/b.tif", 1, 3)])


def test_a_missing_or_damaged_result_is_named_and_the_rest_are_scored(caplog):
    for name in "truth/a.png", "truth/a.tif", "truth/b.png", "result/a.png", "result/b.png":
        write(name, 10)
    Path("result/b.png").write_text("not an image")
    result = tk_score("truth", "result", "--json")
    assert (result.exit_code, errors(result)) == (1, [("a.png", 1, 0)])
    assert "a.tif: result holds no result for it" in caplog.text
    assert "b.png: it is not an image" in caplog.text


@pytest.mark.parametrize(
    ("result", "kind", "message"),
    [
        ("wide.png", TkError, "wide.png: page 1: the result is 13x9"),
        ("two.tif", TkError, "two.tif: it has more pages"),
        ("absent.png", TkError, "absent.png: no such file"),
        (".", UsageError, "two files or two folders"),
    ],
)
def test_what_cannot_be_paired_is_refused(result, kind, message):
    write("a.png", 0)
    write("wide.png", 0, size=(13, 9))
    write("two.tif", 0, 0)
    with pytest.raises(kind, match=message):
        tk_score("a.png", result)
