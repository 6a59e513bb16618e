"""tk replaces or skips only a file that is, byte for byte, what it wrote from the same input."""

import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pikepdf
import plain_tk
import pytest
from page_samples import enlarge, only_page, save, text_page
from PIL import Image

from toolkit.batch.record import Record, content_hash
from toolkit.pages.formats import WRITTEN, suffix_for

SUFFIXES = sorted({suffix_for(format) for format in WRITTEN.values()})
OTHER = text_page()[::-1]


def status(result):
    (line,) = result[1].values()
    return line["status"]


def meanwhile(monkeypatch, action):
    """Run `action` once, while tk is in the middle of a page."""
    bands, actions = plain_tk.Lanczos.bands, [action]

    def interrupted(*arguments, **options):
        if actions:
            actions.pop()()
        return bands(*arguments, **options)

    monkeypatch.setattr(plain_tk.Lanczos, "bands", interrupted)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_second_volume_does_not_replace_the_first(tmp_path, suffix):
    target = enlarge(save(tmp_path / "vol1/001.png"), tmp_path / f"out/001{suffix}").target
    first = target.read_bytes()
    assert "another input" in enlarge(save(tmp_path / "vol2/001.png", OTHER), target).error
    assert target.read_bytes() == first and b"vol1" not in first
    assert enlarge(tmp_path / "vol1/001.png", target).status == "skipped"
    assert enlarge(tmp_path / "vol2/001.png", target, force=True).status == "done"


def test_a_glob_of_two_outputs_does_not_destroy_the_second(tmp_path):
    one, two = (enlarge(save(tmp_path / f"{name}.png"), tmp_path / f"{name}.tif").target for name in "ab")
    assert enlarge(one, two).status == "failed"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_changed_byte_goes_unnoticed(tmp_path, suffix):
    source = save(tmp_path / "in.png", text_page((40, 60)))
    target = enlarge(source, tmp_path / f"out{suffix}").target
    whole = target.read_bytes()
    record = str(Record.of(target)).encode()
    start, end = whole.index(record), whole.index(record) + len(record)
    places = [
        *np.random.default_rng(0).integers(len(whole), size=12),
        start + 3,
        end - 5,
        end,
        len(whole) - 1,
    ]
    places.append(whole.index(b'"doubtful": "') + 13)
    edits = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for edited in [*edits, whole[: len(whole) // 2], whole + b"\n"]:
        target.write_bytes(edited)
        assert [enlarge(source, target, scale=scale).status for scale in (2.0, 3.0)] == ["failed"] * 2
        assert target.read_bytes() == edited
    target.write_bytes(whole)
    assert enlarge(source, target).status == "skipped"


def test_an_editor_that_keeps_the_record_is_noticed(tmp_path):
    source = save(tmp_path / "in.png")
    jpeg, pdf = (enlarge(source, tmp_path / name).target for name in ("out.jpg", "out.pdf"))
    with Image.open(jpeg) as image:
        image.rotate(180).save(jpeg)
    with pikepdf.open(pdf, allow_overwriting_input=True) as document:
        document.pages[0].Rotate = 90
        document.save()
    assert all("changed since tk wrote it" in enlarge(source, each, scale=3.0).error for each in (jpeg, pdf))


def test_a_sealed_png_is_a_valid_one(tmp_path):
    with Image.open(enlarge(save(tmp_path / "in.png"), tmp_path / "out.png").target) as image:
        image.verify()  # every chunk's CRC


def test_folders_may_move(run, tmp_path):
    save(tmp_path / "job/in/a.png")
    run("sr job/in job/out")
    shutil.copytree("job/in", "elsewhere")
    assert status(run("sr elsewhere job/out")) == "skipped"  # the same content
    shutil.move("job", "moved")
    save(tmp_path / "moved/in/a.png", OTHER)
    assert status(run("sr moved/in moved/out")) == "done"  # a rescan in the same place


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_that_is_turned_to_another_volume_is_another_place(run, tmp_path):
    statuses = []
    for volume, pixels in ("vol1", None), ("vol2", OTHER):
        save(tmp_path / volume / "001.png", pixels)
        Path("current").unlink(missing_ok=True)
        Path("current").symlink_to(volume)
        statuses.append(status(run("sr current out")))
    assert statuses == ["done", "failed"]


def first_release_output(source, target):
    record = {"input_sha256": content_hash([source]), "options": {"scale": 3.0}, "stores": []}
    return save(target, software=f"tk 0.1.0 {json.dumps(record)}")


def test_the_first_releases_outputs_are_kept(run, tmp_path):
    first_release_output(save(tmp_path / "in/a.tif"), tmp_path / "in/old/a.tif")
    assert "tk 0.1.0 wrote it" in run("sr in in/old")[1]["in/a.tif"]["error"]
    assert status(run("sr in in/old --skip-existing")) == "skipped"
    assert status(run("sr in in/new")) == "done"


def test_earlier_outputs_inside_the_input_are_not_enlarged(run, tmp_path, caplog):
    save(tmp_path / "in/deep/a.png")
    for output in "in/x3", "in/book.pdf", "in/x2", "in/book.tif", "elsewhere":
        assert run(f"sr in {output}")[0] == 0
        save(tmp_path / "in/deep/a.png", OTHER)
    assert [path.name for path in Path("elsewhere").rglob("*.*")] == ["a.png"]
    assert only_page(Path("in/book.tif")).pixels.shape == (288, 384)
    assert "passing over 4 files that tk made" in caplog.text
    assert status(run("nn-resize in/x3 previews")) == "done"  # asked for, they are inputs like any


def test_outputs_that_replaced_their_inputs_are_inputs(run, tmp_path):
    save(tmp_path / "in/a.png")
    run("sr in out")
    Path("out/a.png").replace("in/a.png")
    assert status(run("nn-resize in previews")) == "done"


def test_an_input_that_is_rewritten_during_the_run_fails(tmp_path, monkeypatch):
    source = save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(text_page())])
    meanwhile(monkeypatch, lambda: save(source, OTHER, save_all=True, append_images=[Image.fromarray(OTHER)]))
    assert "changed while tk was reading it" in enlarge(source, tmp_path / "b.tif").error
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(("rival", "result"), [("vol1", "skipped"), ("vol2", "failed")])
def test_of_two_runs_that_race_for_a_target_the_first_keeps_it(tmp_path, monkeypatch, rival, result):
    source, target, written = save(tmp_path / "vol1/a.png"), tmp_path / "a.png", []
    save(tmp_path / "vol2/a.png", OTHER)
    meanwhile(
        monkeypatch, lambda: written.append(enlarge(tmp_path / rival / "a.png", target).target.read_bytes())
    )
    assert enlarge(source, target).status == result
    assert [target.read_bytes()] == written


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_outputs_are_no_more_readable_than_their_inputs(run, tmp_path):
    def mode(name):
        return stat.S_IMODE(Path(name).stat().st_mode)

    for name in "open.png", "private.png", "closed/deep/a.png":
        save(tmp_path / "in" / name).chmod(0o600 if "private" in name else 0o644)
    Path("in").chmod(0o755)
    Path("in/closed").chmod(0o700)
    assert run("sr in out --report r.html")[0] == run("sr in book.pdf")[0] == 0
    Path("usual").touch()
    assert mode("out/open.png") == mode("usual")
    closed = ("out/private.png", "out/closed", "out/closed/deep/a.png", "book.pdf", "r.html")
    assert [mode(name) & 0o077 for name in closed] == [0] * 5


def test_a_read_only_output_stays_even_by_force(tmp_path):
    source = save(tmp_path / "a.png")
    target = enlarge(source, tmp_path / "b.png").target
    target.chmod(0o444)
    assert enlarge(source, target).status == "skipped"
    assert "read-only" in enlarge(source, target, scale=3.0, force=True).error
