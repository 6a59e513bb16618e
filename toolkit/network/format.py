"""Models as files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from toolkit import hdf
from toolkit.compute.arrays import Array
from toolkit.errors import TkError
from toolkit.network.model import Architecture, Model


def _dataset(parameter: str) -> str:
    """Files call the degradation encoder "survey", and the modulation "tuning"."""
    return "network/" + parameter.replace("encoder", "survey").replace("modulation", "tuning")


def model_parts(model: Model) -> tuple[dict[str, Any], dict[str, Array]]:
    """The settings and arrays that stand for a model, in its own file or in another."""
    arrays = {_dataset(name): values for name, values in model.parameters.items()}
    shape = {"survey" if key == "has_encoder" else key: x for key, x in asdict(model.architecture).items()}
    return {"network": shape}, arrays


def model_from(contents: hdf.Contents) -> Model:
    """Call within `hdf.blaming`. Kernels trust the shapes, so each is checked."""
    stated = dict(contents.settings["network"])
    architecture = Architecture(has_encoder=stated.pop("survey"), **stated)
    sizes = architecture.width, architecture.depth, architecture.window
    hdf.require(all(type(size) is int for size in sizes), "the network's sizes are not whole numbers")
    parameters = {}
    for name, shape in architecture.shapes().items():
        values = parameters[name] = np.array(contents.arrays[_dataset(name)], np.float32)
        hdf.require(
            values.shape == shape and np.isfinite(values).all(), f"{_dataset(name)} does not fit the network"
        )
    return Model(architecture, parameters)


def save_model(
    model: Model, path: Path, training: Mapping[str, Any] | None = None, *, made_from: Sequence[Path] = ()
) -> None:
    """`training` is a record of how the model was made, for `tk info`. See `hdf.write` for `made_from`."""
    settings, arrays = model_parts(model)
    hdf.write(path, "model", settings | {"training": training or {}}, arrays, made_from=made_from)


def load_model(path: Path | str) -> Model:
    """The model in a file written by `tk train-nn`, or the one that a store embeds."""
    contents = hdf.read(Path(path))
    with hdf.blaming(Path(path)):
        if "network" not in contents.settings:
            raise TkError(f"{path}: this {contents.kind} has no network")
        return model_from(contents)
