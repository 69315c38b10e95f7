"""The run that makes a starter model: public and generated problems, and none of the user's."""

from collections.abc import Sequence

from usm.config.dotted import Flat
from usm.config.loading import given_settings, load_config
from usm.data.corpora import fetch
from usm.data.text.problem import Language
from usm.observer import Observer
from usm.storage.output import Output

_COMMON: Flat = {
    "rounds": 0,
    "calibration_folds": 0,  # it has hundreds of validation problems
    "data.use_answers": False,  # its rows without an equation are those whose steps are too odd
    "data.generated": 5000,
    "training.generated_batch_ratio": 0.5,
}
_RECIPES: dict[Language, Flat] = {
    "en": {"training.epochs": 12, "data.valid_share": 0.05, "solver.min_constant_count": 25},
    "zh": {"training.epochs": 3, "data.valid_share": 0.01, "solver.min_constant_count": 200},
}


def starter_settings(
    language: Language,
    overrides: Sequence[str],
    folder: Output,
    mirror: str | None,
    observer: Observer,
) -> Flat:
    """Download the data into `folder`, unless it is there or `data.train` names a copy."""
    source, train = fetch.SOURCES[fetch.OUTSIDE_DATA[language]], folder / "train.jsonl"
    given = given_settings(_COMMON | _RECIPES[language] | {"data.train": train}, overrides)
    if load_config(given).data.train == train.address:
        if not train.exists():
            with observer.task("downloading"):
                fetch.fetch(source, folder, mirror or fetch.DEFAULT_MIRROR)
        observer.note(source.credit)
    return given
