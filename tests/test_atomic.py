import errno
import os
import stat
import subprocess
import sys

import pytest

from toolkit.atomic import Overtaken, clear_leftovers, replacing, stamp
from toolkit.errors import TkError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and named pipes")


def test_the_target_changes_only_when_the_block_ends(tmp_path):
    target = tmp_path / ("n" * 250)
    target.write_text("old")
    with replacing(target) as temporary:
        temporary.write_text("new")
        assert temporary.name.startswith(".")
        assert target.read_text() == "old"
    assert target.read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize(
    ("raised", "seen", "message"),
    [
        (OSError(errno.ENOSPC, "full"), TkError, "a: cannot write: No space"),
        (KeyboardInterrupt(), KeyboardInterrupt, None),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, raised, seen, message):
    target = tmp_path / "a"
    target.write_text("old")
    with pytest.raises(seen, match=message), replacing(target) as temporary:
        temporary.write_text("half")
        raise raised
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


@posix_only
def test_modes_and_links_are_kept(tmp_path):
    real, link, new, plain = (tmp_path / name for name in ("real", "link", "new", "plain"))
    real.touch(0o640)
    link.symlink_to(real)
    plain.touch()
    for path in (link, new):
        with replacing(path) as temporary:
            temporary.write_text("new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert new.stat().st_mode == plain.stat().st_mode


@posix_only
def test_a_special_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(TkError, match="not a regular file"), replacing(tmp_path / "pipe"):
        pass


def test_leftovers_are_cleared_for_their_own_target_only(tmp_path):
    leftovers = []
    for name in "ab":
        with replacing(tmp_path / name) as temporary:
            leftovers.append(temporary)
        temporary.touch()
    clear_leftovers(tmp_path / "a", idle_seconds=60)
    assert leftovers[0].exists()
    clear_leftovers(tmp_path / "a")
    assert [path.exists() for path in leftovers] == [False, True]


root_only = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="gives files away")


def made(target, *sources):
    with replacing(target, made_from=sources) as temporary:
        assert mode(temporary) == 0o600
        temporary.write_text("new")
    return target


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def with_mode(path, bits):
    path.touch()
    path.chmod(bits)
    return path


@posix_only
@pytest.mark.parametrize(
    ("old", "sources", "new"),
    [
        (0o664, [0o444], 0o664),
        (0o664, [0o644, 0o640], 0o660),
        (0o644, [0o640, 0o600], 0o600),
        (0o600, [0o644], 0o600),
    ],
)
def test_a_file_is_no_more_readable_than_its_sources(tmp_path, old, sources, new):
    paths = [with_mode(tmp_path / str(number), bits) for number, bits in enumerate(sources)]
    assert mode(made(with_mode(tmp_path / "out", old), *paths)) == new


@posix_only
def test_a_private_folder_makes_its_files_private(tmp_path):
    (tmp_path / "in").mkdir(0o700)
    assert mode(made(tmp_path / "out", with_mode(tmp_path / "in/a", 0o644), tmp_path / "in")) == 0o600


@root_only
def test_the_owner_stays_and_no_other_group_gains_a_page(tmp_path):
    old, ours, theirs = (with_mode(tmp_path / name, 0o640) for name in ("old", "ours", "theirs"))
    os.chown(old, 1234, 2345)
    os.chown(theirs, -1, 3456)
    assert (made(old).stat().st_uid, old.stat().st_gid, mode(old)) == (1234, 2345, 0o640)
    one = made(with_mode(tmp_path / "one", 0o644), theirs)
    assert (one.stat().st_gid, mode(one)) == (3456, 0o640)
    assert mode(made(with_mode(tmp_path / "two", 0o644), ours, theirs)) == 0o600


def test_a_read_only_file_is_not_replaced(tmp_path):
    with pytest.raises(TkError, match="a: cannot write: it is read-only"):
        made(with_mode(tmp_path / "a", 0o444))
    assert (tmp_path / "a").read_text() == ""


@pytest.mark.parametrize("existed", [False, True])
def test_a_file_written_meanwhile_stays(tmp_path, existed):
    target = tmp_path / "a"
    if existed:
        target.write_text("old")
    with pytest.raises(Overtaken), replacing(target, seen=stamp(target)):
        target.write_text("theirs")
    assert target.read_text() == "theirs"
    assert list(tmp_path.iterdir()) == [target]


def test_a_writer_cannot_bring_back_an_abandoned_temporary(tmp_path):
    script = """
import os, pathlib, threading
from toolkit.atomic import abandon, replacing
with replacing(pathlib.Path("a")) as temporary:
    writer = threading.Thread(target=temporary.write_text, args=["late"])
    abandon()
    writer.start()
    writer.join(0.3)
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=60)
    assert not list(tmp_path.iterdir())
