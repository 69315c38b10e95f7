"""The saved model that a run starts from, and the settings that the run takes from it."""

import os
from contextlib import suppress
from typing import Any

from usm.config.dotted import Flat, nest, validate
from usm.config.settings import STARTER, Config, SolverSettings
from usm.errors import SettingsError
from usm.storage.location import Location
from usm.storage.migrations import current_model

# What the weights were made for. The solver's other settings are free.
SHAPE = (
    *("name", "options", "pretrained", "hidden_size", "embedding_size", "encoder_layers"),
    *("attention_layers", "tree_scores", "cues", "significant_numbers", "ensemble", "features"),
    *("feature_layers", "lora_rank"),
)
# Both languages' starters have it, so a run's settings are known before its data is read.
STARTER_SHAPE: Flat = {
    "solver.name": "deductive",
    "solver.hidden_size": 192,
    "solver.attention_layers": 2,
}


def model_folder(folder: str | os.PathLike[str]) -> Location | None:
    """`folder` is a model's or a run's. Return the model's, if it holds one."""
    places = (Location.of(folder) / "model", Location.of(folder))
    return next((place for place in places if (place / "model.json").exists()), None)


def names_starter(folder: str | os.PathLike[str]) -> bool:
    """A user's own model in a folder of that name comes first."""
    return folder == STARTER and model_folder(folder) is None


def default_start(given: Flat) -> str | None:
    """Return the starter, unless these settings ask for the paper's recipe or another network."""
    parts = {key: given[key] for key in given if key.startswith(("solver.", "pretraining."))}
    config = validate(Config, nest(STARTER_SHAPE | parts))
    is_own = given.get("preset") == "paper" or given.get("training.word_vectors")
    if is_own or config.pretraining.epochs or shape_of(config.solver) != start_shape(STARTER):
        return None
    return STARTER


def start_shape(start: str) -> dict[str, Any]:
    """Return those of the model's `solver` settings."""
    if start == STARTER:
        return shape_of(SolverSettings(**nest(STARTER_SHAPE)["solver"]))
    if folder := model_folder(start):
        with suppress(KeyError, TypeError):
            solver = current_model((folder / "model.json").read_json())["solver"]
            return {key: solver[key] for key in SHAPE if key in solver}
    raise SettingsError(
        f"training.start_from={start} holds no saved model. "
        "Name the folder of a finished run, `starter`, or `null` for random weights."
    )


def shape_of(solver: SolverSettings) -> dict[str, Any]:
    return solver.model_dump(include=set(SHAPE))
