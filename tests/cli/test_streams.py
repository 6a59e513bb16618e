"""Standard streams that are full or closed."""

import io
import shlex
import subprocess
from pathlib import Path

import pytest
from page_samples import TK, save
from PIL import Image

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def shell(tmp_path):
    save(tmp_path / "a.png")
    return lambda line: subprocess.run(
        ["sh", "-c", f"{shlex.join(TK)} {line}"], cwd=tmp_path, capture_output=True, timeout=120
    )


@pytest.mark.parametrize(
    "line",
    [
        "sr a.png b.png -q --json >/dev/full",
        "sr a.png b.png -q --json >&-",
        "sr a.png - -q >/dev/full",
        "sr a.png - -q >&-",
        "score a.png a.png -q --json >/dev/full",
        "--help >/dev/full",
        "--version >&-",
    ],
)
def test_a_result_that_is_lost_is_one_line_and_a_failure(shell, line):
    done = shell(line)
    (message,) = done.stderr.decode().splitlines()
    assert done.returncode == 1 and message.startswith("tk: stdout: cannot write: ")


def test_no_more_files_are_begun_once_stdout_has_failed(shell, tmp_path):
    for number in range(30):
        save(tmp_path / f"in/{number:02}/a.png")
    (tmp_path / "slow").write_text("0.2")
    assert shell("sr in out --db slow --json >/dev/full").returncode == 1
    assert not (tmp_path / "out/29").exists()


def test_streams_that_are_not_needed_may_be_closed_or_full(shell):
    assert shell("sr a.png b.png <&- >&- 2>/dev/full").returncode == 0
    piped = shell("sr a.png - 2>&-")
    assert piped.returncode == 0 and piped.stdout.endswith(b"IEND\xaeB`\x82")
    assert Image.open(io.BytesIO(piped.stdout)).size == (384, 288)


def test_what_is_piped_in_has_no_place_but_keeps_its_privacy(shell, tmp_path):
    save(tmp_path / "other.png", dpi=(50, 50)).chmod(0o600)
    assert shell("sr - b.png <other.png").returncode == 0
    assert not (tmp_path / "b.png").stat().st_mode & 0o077
    assert b"b.png: tk made it from another input than stdin" in shell("sr - b.png <a.png").stderr
