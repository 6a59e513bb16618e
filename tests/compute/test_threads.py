import math
import threading

import pytest

from toolkit.compute import threads

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/a/b", {"a/cpu.max": "200000 100000\n", "a/b/cpu.max": "400000 100000\n"}, 2),
        ("4:memory:/x\n3:cpu,cpuacct:/docker/x", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "50000\n"}, 0.5),
        ("3:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, math.inf),
    ],
)
def test_a_cpu_quota_is_read(tmp_path, groups, files, cores):
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert threads._cpu_quota(tmp_path) == cores


def test_the_quota_limits_the_threads_unless_more_are_asked_for(monkeypatch):
    monkeypatch.setattr(threads, "_cpu_quota", lambda: 0.5)
    monkeypatch.setattr(threads, "_requested", None)
    assert threads.thread_count() == 1
    threads.set_threads(5)
    assert threads.thread_count() == 5


def test_a_cached_property_waits_for_no_other_thread():
    both = threading.Barrier(2, timeout=20)

    class Holder:
        @threads.cached_property
        def place(self):
            return both.wait()

    first, second = Holder(), Holder()
    thread = threading.Thread(target=lambda: first.place)
    thread.start()
    place = second.place
    thread.join()
    assert {first.place, place} == {0, 1} and second.place == place
