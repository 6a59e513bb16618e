import pickle
import shutil

import pytest

from toolkit import methods, shipped
from toolkit.errors import TkError
from toolkit.methods import Recipe


def install(path, factor):
    shutil.copyfile(shipped.quick_model(factor), path.with_suffix(".new"))
    path.with_suffix(".new").replace(path)


def test_a_run_keeps_its_version_and_the_next_run_gets_the_new_one(tmp_path):
    path = tmp_path / "model.h5"
    install(path, 2)
    first = Recipe("nn-resize", file=path).pinned()
    install(path, 3)
    assert Recipe("nn-resize", file=path).default_scale() == 3
    second = pickle.loads(pickle.dumps(Recipe("nn-resize", file=path).pinned()))
    assert (first.default_scale(), second.default_scale()) == (2, 3)
    assert first.identity(2) != second.identity(2)


def test_a_worker_that_joins_after_the_change_does_not_mix_versions(tmp_path):
    path = tmp_path / "model.h5"
    install(path, 2)
    recipe = Recipe("nn-resize", file=path).pinned()
    install(path, 3)
    methods._open_version.cache_clear()  # as in a new process
    with pytest.raises(TkError, match="changed since this run began"):
        recipe.resizer(2)
