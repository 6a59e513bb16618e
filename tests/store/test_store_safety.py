"""Nothing is lost or misread: killed writers, full disks, rivals, and damaged or hostile files."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from specimens import TK, coarse, complaint, saved, text_page, tk

from toolkit import (
    Settings,
    build_graph,
    hdf,
    learn,
    load_store,
    save_store,
    super_resolve,
)

FIXTURES = Path(__file__).parents[1] / "fixtures"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "s.h5"
    save_store(build_graph(learn([text_page(0), text_page(7)], Settings(3, "bilinear"))), path)
    return path.read_bytes()


@pytest.fixture
def db(tmp_path, original):
    (tmp_path / "s.h5").write_bytes(original)
    return tmp_path / "s.h5"


def adding(db, seed):
    scan = saved(db.parent / f"{seed}.png", text_page(seed, shape=(150, 200)))
    return [*TK, "build-db", str(scan), "--db", str(db)]


def partials(db):
    return list(db.parent.glob(".*partial"))


@posix
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_writer_leaves_the_old_store_or_the_new(db, original, stop):
    interrupted = 0
    for delay in 0, 0.003, 0.015, 0.06:
        db.write_bytes(original)
        left = partials(db)
        with subprocess.Popen(adding(db, 1), stderr=subprocess.PIPE) as writer:
            while writer.poll() is None and not set(partials(db)) - set(left):
                time.sleep(0.0005)
            time.sleep(delay)
            writer.send_signal(getattr(signal, stop))
            assert b"Traceback" not in writer.stderr.read() or len(load_store(db).sources) == 3
        interrupted += db.read_bytes() == original
        assert db.read_bytes() == original or len(load_store(db).sources) == 3
        assert stop == "SIGKILL" or not partials(db)
    assert interrupted
    subprocess.run(adding(db, 1), check=True)
    assert len(load_store(db).sources) == 3 and not partials(db)


@posix
@pytest.mark.parametrize("room", [0.001, 0.5, 1.001])
def test_a_full_disk_leaves_the_old_store(db, original, room):
    import resource

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(len(original) * room),) * 2)

    subprocess.run(adding(db, 1), check=True)  # compiles while there is room
    db.write_bytes(original)
    done = tk(*adding(db, 1)[len(TK) :], status=1, preexec_fn=fill_disk)
    assert complaint(done).startswith(f"tk: {db}: cannot write")
    assert db.read_bytes() == original and not partials(db)


def test_rival_writers_take_turns(db):
    commands = [
        adding(db, 1),
        adding(db, 2),
        [*TK, "build-graph", "--db", str(db), "--rebuild"],
        adding(db, 3),
    ]
    writers = [subprocess.Popen(command) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert {source.name for source in load_store(db).sources} >= {"1.png", "2.png", "3.png"}


@posix
def test_a_reader_keeps_its_store_while_the_file_grows(db):
    store, page = load_store(db), coarse(text_page(5))
    before = super_resolve(page, store=store)
    subprocess.run(adding(db, 5), check=True)
    np.testing.assert_array_equal(super_resolve(page, store=store), before)
    assert (super_resolve(page, store=load_store(db)) != before).any()


def test_foreign_and_damaged_files_get_one_line_and_are_left_alone(db, original, tmp_path):
    page, foreign = saved(tmp_path / "page.png", text_page(1)), tmp_path / "foreign.h5"
    with h5py.File(foreign, "w") as file:
        file["x"] = [1]
    db.write_bytes(original[:-99_999] + bytes([original[-99_999] ^ 1]) + original[-99_998:])
    causes = {db: "damaged", foreign: "not a tk store", page: "not a tk store"}
    for path, cause in causes.items():
        before = path.read_bytes()
        for command in (
            ("sr", page, tmp_path / "out.png", "--db"),
            ("build-db", page, "--db"),
            ("info", "--verify"),
        ):
            assert complaint(tk(*command, path, status=1)).startswith(f"tk: {path}: {cause}")
        assert path.read_bytes() == before and not (tmp_path / "out.png").exists()
    assert "is a model" in complaint(tk("build-graph", "--db", saved_copy("model-v1.h5", tmp_path), status=1))


def saved_copy(name, folder):
    (folder / name).write_bytes((FIXTURES / name).read_bytes())
    return folder / name


USE_EACH = """
import json, sys, numpy as np, toolkit
from PIL import Image
outcomes = []
for path in sys.argv[2:]:
    try:
        toolkit.super_resolve(np.asarray(Image.open(sys.argv[1])), store=toolkit.load_store(path))
        outcomes.append("ran")
    except toolkit.TkError:
        outcomes.append("refused")
print(json.dumps(outcomes))
"""


def test_hostile_stores_with_good_checksums_are_refused_or_harmless(tmp_path):
    good, rng, expected = hdf.read(FIXTURES / "store-v1.h5"), np.random.default_rng(0), {}

    def forge(outcome, arrays=None, **settings):
        path = tmp_path / f"{len(expected)}.h5"
        hdf.write(path, "store", good.settings | settings, good.arrays | (arrays or {}))
        expected[path] = outcome

    for name, values in good.arrays.items():
        forge("refused", {name: values[:-1]})
        forge("refused", {name: values[..., None]})
        if not name.startswith("network"):
            forge("refused", {name: values.astype(np.int16)})
            noise = rng.integers(256, size=values.nbytes, dtype=np.uint8).view(values.dtype)
            outcome = "refused" if name.endswith(("starts", "sources")) else "ran"
            by_chance = name.endswith(("steps", "projection"))  # floats, which may or may not be finite
            forge(None if by_chance else outcome, {name: noise.reshape(values.shape)})
    for key in "store", "network", "sources", "widest_angle", "indexed_pairs":
        for value in None, "x", [[]], {"scale": 10**9}, float("nan"):
            forge("refused", **{key: value})
    forge("refused", store=good.settings["store"] | {"scale": 4})
    command = [sys.executable, "-c", USE_EACH, FIXTURES / "input-v1.png", *expected]
    outcomes = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert outcomes == [wanted or got for wanted, got in zip(expected.values(), outcomes, strict=True)]
