"""The saved model that a run starts from, and the settings that the run takes from it."""

import os
from contextlib import suppress
from typing import Any

from usm.config.dotted import Flat, nest, validate
from usm.config.settings import PAPER_PRESETS, STARTER, Config, SolverSettings
from usm.errors import SettingsError
from usm.storage.location import Location
from usm.storage.migrations import current_model

# The solver's settings that a saved model's weights fix. A run may change the others.
SHAPE = (
    *("name", "options", "pretrained", "hidden_size", "embedding_size", "encoder_layers"),
    *("attention_layers", "tree_scores", "cues", "significant_numbers", "ensemble", "features"),
    *("feature_layers", "lora_rank"),
)
# Both languages' starters have this shape, so a run's settings are known before its data is read.
STARTER_SHAPE: Flat = {
    "solver.name": "deductive",
    "solver.hidden_size": 192,
    "solver.attention_layers": 2,
}


def model_folder(folder: str | os.PathLike[str], marker: str = "model.json") -> Location | None:
    """Given a run's folder or a model's, return the model's: the one with the file `marker`."""
    places = (Location.of(folder) / "model", Location.of(folder))
    return next((place for place in places if (place / marker).exists()), None)


def model_json(folder: str | os.PathLike[str]) -> Location:
    """Return the `model.json` of a run's folder or a model's, which need not exist."""
    return (model_folder(folder) or Location.of(folder)) / "model.json"


def names_starter(folder: str | os.PathLike[str]) -> bool:
    """Say whether the shipped starter is meant. A model in a folder named `starter` wins."""
    return folder == STARTER and model_folder(folder) is None


def default_start(given: Flat) -> str | None:
    """Return the starter, unless these settings ask for the paper's recipe or another network."""
    parts = {key: given[key] for key in given if key.startswith(("solver.", "pretraining."))}
    config = validate(Config, nest(STARTER_SHAPE | parts))
    opts_out = given.get("preset") in PAPER_PRESETS or given.get("training.word_vectors")
    if opts_out or config.pretraining.epochs or shape_of(config.solver) != start_shape(STARTER):
        return None
    return STARTER


def start_shape(start: str) -> dict[str, Any]:
    """Return the `SHAPE` settings of the model to start from."""
    if start == STARTER:
        return shape_of(SolverSettings(**nest(STARTER_SHAPE)["solver"]))
    if (description := model_json(start)).exists():
        with suppress(KeyError, TypeError):
            solver = current_model(description.read_json())["solver"]
            return {key: solver[key] for key in SHAPE if key in solver}
    raise SettingsError(
        f"training.start_from={start} holds no saved model. "
        "Name the folder of a finished run, `starter`, or `null` for random weights."
    )


def shape_of(solver: SolverSettings) -> dict[str, Any]:
    return solver.model_dump(include=set(SHAPE))
