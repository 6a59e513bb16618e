"""What only a whole process shows: streams, statuses, signals, races and memory."""

import io
import os
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
import tifffile
from page_samples import TK, enlarge, only_page, save, text_page, tk
from PIL import Image

from toolkit.compute import threads

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "toolkit", "sr", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Examples:" in result.stdout
    assert not {line.split()[-1] for line in result.stderr.splitlines()} & {"numpy", "numba", "rich"}


def test_pipes_in_and_out_and_quiet(tmp_path):
    result = tk("sr", "-", "-", "--quiet", input=save(tmp_path / "a.tif").read_bytes())
    assert (result.returncode, result.stderr) == (0, b"")
    image = Image.open(io.BytesIO(result.stdout))
    assert (image.format, image.size) == ("TIFF", (384, 288))
    result = tk("sr", "-", "-", input=b"words")
    assert (result.returncode, result.stdout) == (1, b"")
    assert result.stderr.decode().splitlines() == ["tk: stdin: it is not an image in a format that tk reads"]


def test_a_bad_file_gets_one_line_and_a_summary_follows(tmp_path):
    save(tmp_path / "in/good.png")
    bad = save(tmp_path / "in/bad.tif")
    os.truncate(bad, 300)
    result = tk("sr", "in", "out", cwd=tmp_path)
    first, last = [line for line in result.stderr.decode().splitlines() if "compiling" not in line]
    assert (result.returncode, result.stdout) == (1, b"")
    assert "bad.tif: truncated" in first
    assert "1 written (1 page), 0 skipped, 1 failed" in last and "store" not in last
    assert tk("sr", "in", "out", "--scale", "0", cwd=tmp_path).returncode == 2


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_in_mid_page_and_leaves_nothing(tmp_path, stop):
    save(tmp_path / "in/a.tif")
    (tmp_path / "slow").write_text("600")
    with subprocess.Popen(
        [*TK, "sr", "in", "out", "--db", "slow"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            while not list(tmp_path.glob("out/.*")) and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(stop)
            assert process.communicate(timeout=60)[1] == b"tk: interrupted\n"
        finally:
            process.kill()
    assert process.returncode == 130
    assert not list((tmp_path / "out").iterdir())


@posix_only
@pytest.mark.parametrize("name", ["b.tif", "b.pdf"])
def test_a_write_that_fails_midway_keeps_the_old_output(tmp_path, name):
    import resource

    source = save(tmp_path / "a.tif")
    before = enlarge(source, tmp_path / name).target.read_bytes()
    result = tk(
        "sr",
        source,
        tmp_path / name,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert result.returncode == 1
    assert result.stderr.decode().splitlines() == [f"tk: {tmp_path / name}: cannot write: File too large"]
    assert (tmp_path / name).read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


def test_twenty_processes_on_a_cold_cache(tmp_path):
    sources = [save(tmp_path / f"{number}.png") for number in range(20)]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    processes = [
        subprocess.Popen([*TK, "sr", path, f"{tmp_path}/out/", "-q"], env=environment) for path in sources
    ]
    assert [process.wait() for process in processes] == [0] * 20
    assert len({only_page(tmp_path / "out" / path.name).pixels.tobytes() for path in sources}) == 1


@pytest.mark.parametrize("name", ["out.tif", "out.pdf"])
def test_memory_does_not_follow_the_number_of_pages(tmp_path, name, monkeypatch):
    monkeypatch.setattr(threads, "_requested", 1)  # else the peak depends on how tasks happen to overlap
    page = text_page((400, 400))

    def peak(count):
        tifffile.imwrite(tmp_path / "in.tif", np.stack([page] * count), photometric="minisblack")
        tracemalloc.start()
        assert len(enlarge(tmp_path / "in.tif", tmp_path / name, force=True).pages) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)  # loads the libraries
    # Writing still overlaps the next page's work, by chance. A leak would show in every try.
    assert any(peak(44) < peak(8) + 4 * (4 * page.nbytes) for _ in range(4))
