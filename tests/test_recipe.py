"""The recipe of the shipped networks, at toy size."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from specimens import coarse, text_page

from recipe import __main__ as recipe
from recipe.pages import Library
from toolkit import load_model, load_store, nn_resize, super_resolve
from toolkit.network.format import save_model
from toolkit.network.model import Architecture, Model
from toolkit.simulate.typefaces import Typeface
from toolkit.training import train


def test_the_recipe_makes_every_shipped_file_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "_VALIDATION_PAGES", 1)
    library, db = Library(tmp_path, 0, (Typeface(),), size=0), tmp_path / "db"
    db.mkdir()
    networks = {}
    for name, network in recipe.NETWORKS.items():
        scale = next(iter(network.finish))
        start = Model.untrained(Architecture.standard(scale, 8, 1))
        save_model(start, tmp_path / f"{name}-start.h5")
        finish = {each: replace(stage, steps=3) for each, stage in network.finish.items()}
        networks[name] = recipe.Network("", network.joint and recipe.Stage(3, 1e-3), finish)
    recipe.rebuild(networks, library, db)

    shipped = Path(__file__).parents[1] / "db"
    assert {file.name for file in db.glob("*.h5")} == {file.name for file in shipped.glob("*.h5")}
    page = coarse(text_page(0))
    assert super_resolve(page, store=load_store(db / "starter-x4.h5")).shape == (480, 640)
    assert nn_resize(page, model=load_model(db / "quick-x0.5.h5")).shape == (60, 80)
    first, second = (
        load_model(tmp_path / f"quick-{stage}-x3.h5").parameters for stage in ("joint", "finished")
    )
    assert second["measured"].any() and (first["trunk1"] != second["trunk1"]).any()

    files = db / "starter-x2.h5", tmp_path / "accurate-finished-x2.h5"
    np.testing.assert_equal(*(load_model(file).parameters for file in files))

    (tmp_path / "quick-finished-x3.h5").unlink()
    recipe.rebuild({"quick": networks["quick"]}, library, db)
    np.testing.assert_equal(load_model(db / "quick-x3.h5").parameters, second)
