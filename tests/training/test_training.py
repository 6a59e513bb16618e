"""`tk train-nn`."""

import json

import numpy as np
import pytest
from PIL import Image
from specimens import coarse, complaint, plainly, rmse, saved, text_page, tk

from toolkit import TkError, load_model, set_threads
from toolkit.network.model import Architecture, Model
from toolkit.network.resize import Network
from toolkit.training import checkpoints
from toolkit.training.pages import TrainingPage, hold_aside
from toolkit.training.train import Progress, Schedule, train

START = Model.untrained(Architecture(2, 16, 1))
PAGES = hold_aside([TrainingPage(text_page(0))])


def stop_halfway(done, total):
    if done > 0.5:
        raise KeyboardInterrupt


def test_a_stopped_run_resumes_to_the_same_weights_on_any_thread_count(tmp_path, monkeypatch):
    checkpoints.train_to_file(START, *PAGES, Schedule(6, batch=4), tmp_path / "straight.h5")
    monkeypatch.setattr(checkpoints, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "validation_error", lambda *_: 1.0)
    path, reports = tmp_path / "resumed.h5", []
    with pytest.raises(KeyboardInterrupt):
        checkpoints.train_to_file(START, *PAGES, Schedule(6, batch=4), path, stop_halfway)
    assert not path.exists()
    with pytest.raises(TkError, match="other pages or options"):
        checkpoints.train_to_file(START, *PAGES, Schedule(6, batch=4, seed=1), path)
    set_threads(1)
    checkpoints.train_to_file(
        START, *PAGES, Schedule(6, batch=4), path, lambda done, total: reports.append(done)
    )
    set_threads(None)
    assert len(reports) == 3 and sorted(file.name for file in tmp_path.iterdir()) == [
        "resumed.h5",
        "straight.h5",
    ]
    for name, values in load_model(tmp_path / "straight.h5").parameters.items():
        np.testing.assert_array_equal(values, load_model(path).parameters[name])


def test_scales_that_are_trained_together_share_their_hidden_layers_and_resume(tmp_path, monkeypatch):
    def run(name, report=lambda done, total: None):
        files = {scale: tmp_path / f"{name}-x{scale}.h5" for scale in (2, 3)}
        schedule = Schedule(6, batch=1)
        checkpoints.train_to_file(START, *PAGES, schedule, files[2], report, other_scales={3: files[3]})
        return [load_model(file).parameters for file in files.values()]

    monkeypatch.setattr(checkpoints, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "validation_error", lambda *_: 1.0)
    double, triple = run("straight")
    assert (double["trunk1"] == triple["trunk1"]).all() and (
        double["trunk1"] != START.parameters["trunk1"]
    ).any()
    assert triple["trunk2"].shape[-1] == 9 and triple["trunk2"].any()
    assert (double["trunk1_bias"] != triple["trunk1_bias"]).any()
    with pytest.raises(KeyboardInterrupt):
        run("resumed", stop_halfway)
    np.testing.assert_equal(run("resumed"), [double, triple])


def test_the_papers_network_learns_to_beat_bicubic():
    progress = Progress(Model.untrained(Architecture.paper(2, 32)))
    list(train(progress, [TrainingPage(text_page(0))], Schedule(150, rate=0.02, batch=2, blur=1.0)))
    truth = text_page(1)
    small = coarse(truth, 2)
    assert rmse(truth, Network(progress.model).open(small)(0, 360)) < 0.75 * rmse(truth, plainly(small, 2, 3))


def test_the_rate_holds_and_then_falls_to_the_last():
    schedule = Schedule(rate=5, cool_down=0.4, last_rate=1)
    assert [schedule.rate_at(share) for share in (0, 0.6, 0.8, 1)] == pytest.approx([5, 5, 3, 1])


def test_validation_rows_are_never_trained_on():
    rows = np.arange(240, dtype=np.uint8)[:, None].repeat(30, 1)
    training, (validation,) = hold_aside([TrainingPage(rows, captured=rows[::3, ::3])])
    assert not set(validation.target.flat) & {level for page in training for level in page.target.flat}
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
