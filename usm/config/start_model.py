"""The settings that a run takes from the saved model that it starts from."""

from contextlib import suppress
from typing import Any

from usm.errors import SettingsError
from usm.storage.location import Location
from usm.storage.migrations import current_model

# What the weights were made for. The solver's other settings are free.
SHAPE = (
    *("name", "options", "pretrained", "hidden_size", "embedding_size", "encoder_layers"),
    *("tree_scores", "cues", "significant_numbers", "ensemble", "features", "feature_layers"),
    "lora_rank",
)


def start_model_shape(folder: str) -> dict[str, Any]:
    """`folder` is a model's or a run's. Return those of its `solver` settings."""
    for place in (Location.of(folder) / "model", Location.of(folder)):
        if (place / "model.json").exists():
            with suppress(KeyError, TypeError):
                solver = current_model((place / "model.json").read_json())["solver"]
                return {key: solver[key] for key in SHAPE if key in solver}
    raise SettingsError(
        f"training.start_from={folder} holds no saved model. "
        "Name the folder of a finished run, or make one with `usm starter`."
    )
