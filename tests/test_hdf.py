"""A store or model is an HDF5 file like any other, and a damaged one is never misread."""

import os
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from toolkit import TkError, hdf, hdf_layout, load_store

FIXTURES = Path(__file__).parent / "fixtures"
ORIGINAL = FIXTURES / "store-v1.h5"


@pytest.fixture
def db(tmp_path):
    return Path(shutil.copyfile(ORIGINAL, tmp_path / "s.h5"))


def assert_whole(path):
    found, original = hdf.read(path), hdf.read(ORIGINAL)
    assert (found.kind, found.settings) == (original.kind, original.settings)
    np.testing.assert_equal(found.arrays, original.arrays)


def copied(source, target, **options):
    """As a program would that knows nothing of the user block."""
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        new.attrs.update(old.attrs)
        for name in *hdf.read(source).arrays, "settings":
            new.create_dataset(name, data=old[name][()], **options)
    return target


def test_files_of_version_1_keep_their_ids():
    assert [hdf.read(FIXTURES / f"{kind}-v1.h5").identity for kind in ("store", "model")] == [
        "aea3940e835a",
        "91730351f47b",
    ]


def test_a_file_as_tk_wrote_it_is_mapped_and_needs_no_second_process(monkeypatch):
    monkeypatch.setattr(hdf, "guarded_layout", pytest.fail)
    keys = load_store(ORIGINAL).pairs.keys
    assert not keys.flags.owndata and not keys.flags.writeable


def test_additions_change_neither_the_contents_nor_the_id(db):
    with h5py.File(db, "r+") as file:
        file.attrs.update(note="checked", keys=file["pairs/keys"].ref)
        file["pairs/keys"].attrs["units"] = "none"
        file["notes/pages"], file["notes/title"] = [1, 2], "A novel"
    assert_whole(db)
    assert hdf.read(db).identity == hdf.read(ORIGINAL).identity


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_a_copy_without_the_user_block_opens(tmp_path, options):
    assert_whole(copied(ORIGINAL, tmp_path / "copy.h5", **options))


@pytest.mark.parametrize("copy", [False, True])
def test_changed_data_fails_its_checksum(tmp_path, copy):
    path = tmp_path / "m.h5"
    hdf.write(path, "model", {}, {"weights": np.zeros(9, "f4")})
    path = copied(path, tmp_path / "copy.h5") if copy else path
    with h5py.File(path, "r+") as file:
        file["weights"][3] = 1
    with pytest.raises(TkError, match="damaged: weights fails its checksum"):
        hdf.read(path)


def test_the_same_bytes_as_another_type_fail_too(db):
    with h5py.File(db, "r+") as file:
        file["projection"] = file.pop("projection")[()].view(">f4")
    with pytest.raises(TkError, match="projection fails its checksum"):
        hdf.read(db)


def test_a_flipped_bit_is_found_or_changes_nothing(db):
    whole, rng = ORIGINAL.read_bytes(), np.random.default_rng(0)
    structure = 32768 + rng.integers(1000, size=8)
    for n, place in enumerate(
        [0, *rng.integers(1500, size=50), *structure, *rng.integers(len(whole), size=50)]
    ):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << n % 8
        path = db.with_name(f"{n}.h5")
        path.write_bytes(flipped)
        try:
            assert_whole(path)
        except TkError as error:
            assert str(error).startswith(f"{path}: damaged")


@pytest.mark.parametrize("length", [0, 3, 20, 2000, 33_000, 100_000, -1])
def test_a_cut_file_is_refused(db, length):
    db.write_bytes(ORIGINAL.read_bytes()[:length])
    with pytest.raises(TkError, match=r"s\.h5: (damaged|not a tk)"):
        hdf.read(db)


def test_damage_on_which_hdf5_spins_is_one_line(db):
    """A global heap's object of no size makes the library loop for ever."""
    whole = bytearray(ORIGINAL.read_bytes())
    heap = whole.index(b"GCOL")
    whole[heap + 16 : heap + 32] = bytes(16)
    db.write_bytes(whole)
    with pytest.raises(TkError, match="its HDF5 structure is corrupt"):
        hdf.read(db)


def test_a_dataset_that_lies_in_another_file_is_not_read(db, tmp_path):
    (tmp_path / "other").write_bytes(bytes(8))
    with h5py.File(db, "r+") as file:
        file.create_dataset("outside", (8,), "u1", external=[(str(tmp_path / "other"), 0, 8)])
    with db.open("rb") as stream:
        assert "outside" not in hdf_layout.layout(stream)["datasets"]


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(hdf, "VERSION", hdf.VERSION + 1)
        hdf.write(tmp_path / "s.h5", "store", {}, {})
    with pytest.raises(TkError, match="needs a newer tk"):
        load_store(tmp_path / "s.h5")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("job", ["write", "read"])
def test_ctrl_c_lets_hdf5_finish_with_its_stream(tmp_path, monkeypatch, job):
    path, closed = tmp_path / "f.h5", []
    hdf.write(path, "model", {}, {"a": np.arange(3)})

    class Interrupted(h5py.File):
        def __exit__(self, *error):
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.1)
            closed.append(super().__exit__(*error))

    before = path.read_bytes()
    monkeypatch.setattr(h5py, "File", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        hdf.write(path, "model", {}, {}) if job == "write" else hdf.read(path)
    assert len(closed) == 1 and path.read_bytes() == before
