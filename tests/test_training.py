"""`tk train-nn`."""

import json

import numpy as np
import pytest
from PIL import Image
from specimens import complaint, saved, text_page, tk

from toolkit import TkError, load_model, set_threads
from toolkit.network.model import Architecture, Model
from toolkit.training import checkpoints
from toolkit.training.examples import TrainingPage, hold_aside
from toolkit.training.train import Schedule

START = Model.untrained(Architecture(2, 16, 1))
LESSONS = hold_aside([TrainingPage(text_page(0))])


def test_a_stopped_run_resumes_to_the_same_weights_on_any_thread_count(tmp_path, monkeypatch):
    def stop_halfway(done, total):
        if done > 0.5:
            raise KeyboardInterrupt

    checkpoints.train_to_file(START, *LESSONS, Schedule(6), tmp_path / "straight.h5")
    monkeypatch.setattr(checkpoints, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "validation_error", lambda *_: 1.0)
    path, reports = tmp_path / "resumed.h5", []
    with pytest.raises(KeyboardInterrupt):
        checkpoints.train_to_file(START, *LESSONS, Schedule(6), path, stop_halfway)
    assert not path.exists()
    with pytest.raises(TkError, match="other pages or options"):
        checkpoints.train_to_file(START, *LESSONS, Schedule(6, seed=1), path)
    set_threads(1)
    checkpoints.train_to_file(START, *LESSONS, Schedule(6), path, lambda done, total: reports.append(done))
    set_threads(None)
    assert len(reports) == 3 and sorted(file.name for file in tmp_path.iterdir()) == [
        "resumed.h5",
        "straight.h5",
    ]
    for name, values in load_model(tmp_path / "straight.h5").parameters.items():
        np.testing.assert_array_equal(values, load_model(path).parameters[name])


def test_validation_rows_are_never_trained_on():
    rows = np.arange(240, dtype=np.uint8)[:, None].repeat(30, 1)
    training, (validation,) = hold_aside([TrainingPage(rows, captured=rows[::3, ::3])])
    assert not set(validation.target.flat) & {level for lesson in training for level in lesson.target.flat}
    np.testing.assert_array_equal(validation.captured, validation.target[::3, ::3])


def test_train_refine_and_use(tmp_path):
    scan, first, second = saved(tmp_path / "scan.png", text_page(0)), tmp_path / "a.h5", tmp_path / "b.h5"
    said = tk("train-nn", scan, "--model", first, "--paper", "--hidden", 24, "--minutes", 0.01).stderr
    assert "validation error" in said
    assert "--force" in complaint(tk("train-nn", scan, "--model", first, status=1))
    assert "not a tk model" in complaint(tk("train-nn", scan, "--model", scan, "--force", status=1))
    tk("train-nn", scan, "--model", second, "--from", first, "--scale", 3, "--steps", 3)
    facts = json.loads(tk("info", second, "--json").stdout)
    assert (facts["scale"], facts["network"]["width"], facts["network"]["sigmoid"]) == (3, 24, True)
    tk("nn-resize", scan, tmp_path / "out.png", "--model", second)
    assert Image.open(tmp_path / "out.png").size == (1440, 1080)


def test_a_reduction_can_be_trained_and_blank_scans_cannot(tmp_path):
    scan, model = saved(tmp_path / "scan.png", text_page(0, shape=(301, 333))), tmp_path / "m.h5"
    blank = saved(tmp_path / "blank.png", np.full((99, 99), 250, np.uint8))
    assert "blank" in complaint(tk("train-nn", blank, "--model", model, status=1))
    tk("train-nn", scan, "--model", model, "--scale", 0.5, "--layers", 1, "--steps", 3)
    tk("nn-resize", scan, tmp_path / "out.png", "--model", model)
    assert Image.open(tmp_path / "out.png").size == (167, 151)
