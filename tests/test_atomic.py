import errno
import os
import stat

import pytest

from toolkit.atomic import clear_leftovers, replacing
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
    real.touch(0o400)
    link.symlink_to(real)
    plain.touch()
    for path in (link, new):
        with replacing(path) as temporary:
            temporary.write_text("new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o400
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
