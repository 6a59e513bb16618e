import multiprocessing
import os
from pathlib import Path

import pytest
from page_samples import save, text_page
from typer.testing import CliRunner

import toolkit
from toolkit.cli import app


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in/a.png", dpi=(100, 100))


@pytest.mark.parametrize(
    ("command", "keywords"),
    [("sr --scale 2", {"scale": 2}), ("nn-resize --quality 50", {"command": "nn-resize", "quality": 50})],
)
def test_it_writes_the_commands_bytes(command, keywords):
    assert CliRunner().invoke(app, [*command.split(), "in/a.png", "command.jpg"]).exit_code == 0
    outcome = toolkit.enlarge_file("in/a.png", "python.jpg", **keywords)
    assert (outcome.status, outcome.target, outcome.pages[0].shape) == (
        "done",
        Path("python.jpg"),
        (192, 256),
    )
    assert outcome.target.read_bytes() == Path("command.jpg").read_bytes()
    assert toolkit.enlarge_file("in/a.png", "command.jpg", **keywords).status == "skipped"


def test_it_binds_a_folder_and_shares_the_commands_record():
    assert toolkit.enlarge_file("in", "book.pdf", dpi=200).pages[0].dpi == (200, 200)
    assert '"skipped"' in CliRunner().invoke(app, ["sr", "in", "book.pdf", "--dpi", "200", "--json"]).stdout


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_it_works_in_a_child_forked_after_a_call():
    save(Path("large.png"), text_page((160, 160)))  # not resized on the caller's own thread
    toolkit.enlarge_file("large.png", "parent.png", 2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(toolkit.enlarge_file, ("large.png", "child.png", 2)).get(60).status == "done"


@pytest.mark.parametrize(
    ("source", "target", "keywords", "cause"),
    [
        ("absent.png", "b.png", {}, "no such file"),
        ("in/a.png", "in/a.png", {"force": True}, "never replaces"),
        ("in", "out", {}, "it is a folder"),
        ("in/a.png", "b.png", {"scale": 2, "dpi": 300}, "not both"),
        ("in/a.png", "b.png", {"metadata": "some"}, "metadata is one of"),
        ("in/a.png", "b.png", {"model": "m.h5"}, "a model with"),
    ],
)
def test_a_failure_is_raised(source, target, keywords, cause):
    with pytest.raises(toolkit.TkError, match=cause):
        toolkit.enlarge_file(source, target, **keywords)
    assert [path.name for path in Path().rglob("*")] == ["in", "a.png"]
