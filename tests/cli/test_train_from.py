"""`tk train-nn --from`, and who may read the model."""

import os
import stat
from pathlib import Path

import pytest
from in_process import tk
from specimens import saved, text_page

from toolkit import TkError, load_model, shipped


@pytest.fixture(autouse=True)
def _with_a_scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(Path("scan.png"), text_page(0))


def test_shipped_networks_have_names_and_a_users_file_comes_first():
    assert shipped.network_file(Path("quick"), 0.5) == shipped.quick_model(0.5)
    assert shipped.network_file(Path("quick-x4"), 2) == shipped.quick_model(4)
    assert load_model(shipped.network_file(Path("accurate"), 3)).architecture.scale == 3
    with pytest.raises(TkError, match=r"fast: no such file.*quick and accurate"):
        shipped.network_file(Path("fast"), 3)
    Path("quick").touch()
    assert shipped.network_file(Path("quick"), 3) == Path("quick")


def test_a_refinement_that_changes_nothing_is_called_no_better(caplog):
    tk("train-nn scan.png --model m.h5 --from quick --scale 3 --steps 1 --rate 1e-9")
    assert load_model("m.h5").architecture == load_model(shipped.quick_model(3)).architecture
    assert caplog.messages[-1].startswith("m.h5: no better than quick on your pages")


def test_the_verdict_tells_better_from_worse(caplog):
    tk("train-nn scan.png --model a.h5 --layers 1 --hidden 16 --blur 1 --steps 1")
    tk("train-nn scan.png --model b.h5 --from a.h5 --blur 1 --steps 40 --rate 0.01")
    assert "less error than a.h5" in caplog.messages[-1]
    tk("train-nn scan.png --model c.h5 --from b.h5 --blur 1 --steps 8 --rate 1")
    assert "more error than b.h5" in caplog.messages[-1]


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_model_is_no_more_readable_than_its_scans_or_its_start():
    Path("scan.png").chmod(0o600)
    tk("train-nn scan.png --model a.h5 --layers 1 --hidden 16 --blur 1 --steps 1")
    Path("scan.png").chmod(0o644)
    tk("train-nn scan.png --model b.h5 --from a.h5 --blur 1 --steps 1")
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in ("a.h5", "b.h5")] == [0o600, 0o600]
