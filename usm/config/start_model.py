"""The settings that a run takes from the saved model that it starts from."""

from typing import Any

from usm.errors import SettingsError
from usm.storage.location import Location

# What the weights were made for. The solver's other settings are free.
_SHAPE = (
    *("name", "options", "pretrained", "hidden_size", "embedding_size", "encoder_layers"),
    *("tree_scores", "cues", "significant_numbers", "ensemble", "features", "feature_layers"),
)
_EARLIER = {"features": None, "feature_layers": None}  # which the first format leaves unsaid


def start_model_shape(folder: str) -> dict[str, Any]:
    """`folder` is a model's or a run's. Return those of its `solver` settings."""
    for place in (Location.of(folder) / "model", Location.of(folder)):
        if (place / "model.json").exists():
            description = (place / "model.json").read_json()
            solver = description.get("solver") if isinstance(description, dict) else None
            if isinstance(solver, dict):
                return {key: (_EARLIER | solver)[key] for key in _SHAPE if key in _EARLIER | solver}
    raise SettingsError(
        f"training.start_from={folder} holds no saved model. "
        "Name the folder of a finished run, or make one with `usm starter`."
    )
