import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from page_samples import TK, enlarge, save, text_page
from plain_tk import Recipe

from toolkit.batch.cluster import run_on_cluster
from toolkit.batch.jobs import Options
from toolkit.errors import TkError

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    """A scheduler's address and its two worker processes, all on loopback."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    local = {"host": "127.0.0.1", "n_workers": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(**local, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as scheduler,
        ExitStack() as stack,
    ):
        address, workers = scheduler.scheduler_address, []
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        manual = (Path(__file__).parents[2] / "docs/batch.md").read_text()
        command += re.search(r"^dask worker \S+ ([^#]*)", manual, re.M)[1].split()
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        for _ in range(2):
            workers.append(
                stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            )
            stack.callback(workers[-1].kill)
        scheduler.wait_for_workers(2, timeout=120)
        limits = [worker.memory_limit for worker in scheduler.scheduler.workers.values()]
        assert min(limits) > 0.75 * distributed.system.MEMORY_LIMIT  # not one core's share of it
        yield address, workers


def test_every_file_is_made_though_a_worker_is_killed_midway(cluster, tmp_path):
    address, workers = cluster
    names = [f"{number}.tif" for number in range(6)]
    for number, name in enumerate(names):
        save(tmp_path / "in" / name, text_page((60 + number, 80)))
    (tmp_path / "in/bad.png").write_text("words")
    (tmp_path / "slow").write_text("0.5")
    command = [*TK, "sr", "in", "out", "--scale", "2", "--db", "slow", "--json", "--cluster", address]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while len(list(tmp_path.glob("out/.*"))) < 2 and process.poll() is None:  # until both are writing
            time.sleep(0.02)
        assert process.poll() is None
        workers[0].kill()
        output, messages = process.communicate(timeout=120)
    lines = {Path(line["input"]).name: line["status"] for line in map(json.loads, output.splitlines())}
    assert lines == {**dict.fromkeys(names, "done"), "bad.png": "failed"}
    assert process.returncode == 1
    assert len(messages.splitlines()) == 2
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == names
    here = enlarge(tmp_path / "in/0.tif", tmp_path / "here/0.tif", Recipe(file=tmp_path / "slow"))
    assert here.target.read_bytes() == (tmp_path / "out/0.tif").read_bytes()


def test_an_absent_scheduler_is_one_line(monkeypatch):
    monkeypatch.setattr("toolkit.batch.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:  # ours, and bound so that nothing else can listen there
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(TkError, match="no Dask scheduler answers there"):
            list(run_on_cluster(address, None, [], Options(Recipe(), 2), print))
