"""Names a run's data set and methods as the paper's tables do, from the run's settings."""

import re
from collections.abc import Collection

from usm.config.dotted import Flat
from usm.config.settings import STARTER, STUDENTS_ALONE, TrainingSettings
from usm.storage.location import short_name

FOLD = re.compile(r"fold[_-]?\d+", re.I)

# Settings that are no part of a method, or that a table shows in another way.
_CONDITIONS = (
    "seed",
    "preset",
    "control",
    "ceiling",
    "calibration_folds",
    "solver.name",
    "compute.",
    "tracking.",
    "data.",
    "training.start_from",
)
_OF_THE_TEACHER = (
    "solver.",
    "pretraining.",
    "decoding.",
    *(f"training.{name}" for name in set(TrainingSettings.model_fields) - STUDENTS_ALONE),
)
_OF_THE_POOL = ("selection.", "reward.", "loss.", "paraphraser.")
# The paper's names for its own methods.
_BY_STRATEGY = {"uncertainty": "USM", "random": "RSM", "curriculum": "CSM"}
_CHOICES = {"selection.strategy": "strategy", "loss.name": "loss"}
_BY_ALPHA = {0: "USM-w/o-QG", 1: "USM-w/o-GC"}


def dataset_name(settings: Flat) -> str:
    """Outside data is named, which also keeps such runs apart from the published figures."""
    parts = [_training_set(settings)]
    if (share := settings.get("data.equation_ratio", 1)) < 1:
        parts[0] += f" with answer keys and {share:.0%} of the equations"
    parts += map(file_name, settings.get("data.auxiliary", ()))
    if settings.get("data.proposed"):
        parts.append("model-labelled proposals")
    start = settings["training.start_from"]
    if start == STARTER:  # it has learned the generated problems already
        parts.append("the starter")
    elif settings.get("data.generated"):
        parts.append("generated problems")
    if encoder := settings.get("solver.features") or settings.get("training.word_vectors"):
        parts.append("RoBERTa or Chinese BERT" if encoder == "auto" else encoder)
    if start and start != STARTER:
        parts.append(f"the model {file_name(start)}")
    return " + ".join(parts)


def _training_set(settings: Flat) -> str:
    path = settings["data.train"]
    if path is None:
        return "No gold labels" if settings.get("data.proposed") else "Demo corpus"
    if re.search(r"mawps/fold\d/", path, re.I):
        return "MAWPS"
    if re.search(r"math23k[^/]*(/[^/]+)?$", path, re.I):
        return "Math23K"
    return file_name(path)


def changed_settings(settings: Flat, implied: Flat, searched: Collection[str]) -> Flat:
    """Return the method's settings that were searched, or that differ from the `implied` ones."""
    return {
        key: "searched" if key in searched else value
        for key, value in settings.items()
        if not key.startswith(_CONDITIONS)
        and (
            key in searched
            or value != implied.get(key)
            or (key.startswith("student.") and key not in implied)
        )
    }


def method_name(model: str, settings: Flat, changes: Flat) -> tuple[str, tuple[str, ...]]:
    """Return a name such as `GTS-USM`, and the preset and `changes` that affect this model."""
    name = str(settings["solver.name"]).upper()
    if model == "teacher":
        keys = [key for key in changes if key.startswith(_OF_THE_TEACHER)]
    elif model == "control":
        name += "-control"
        keys = [key for key in changes if not key.startswith(_OF_THE_POOL)]
    else:
        searched = [key for key, value in changes.items() if value == "searched"]
        suffix, *named = _recipe(
            settings | {key: f"a searched {_CHOICES.get(key)}" for key in searched}
        )
        if any(key.startswith("student.") for key in settings):
            name = f"{str(settings.get('student.name', name)).upper()} student of {name}"
        name += f"{suffix}, its students" if model == "student" else suffix
        keys = [key for key in changes if key not in named]
    return name, (f"preset={settings['preset']}", *(f"{key}={changes[key]}" for key in keys))


def _recipe(settings: Flat) -> tuple[str, ...]:
    """Return the suffix to the solver's name, and then the settings that the suffix stands for."""
    strategy, alpha = settings["selection.strategy"], settings["reward.alpha"]
    if (loss := settings.get("loss.name", "pseudo_labels")) != "pseudo_labels":
        return f" with {loss}", "loss.name"
    if strategy not in _BY_STRATEGY or settings.get("reward.name", "paraphrase") != "paraphrase":
        return f" self-trained by {strategy}", "selection.strategy"
    if strategy == "uncertainty" and alpha in _BY_ALPHA:
        return f"-{_BY_ALPHA[alpha]}", "selection.strategy", "reward.alpha"
    return f"-{_BY_STRATEGY[strategy]}", "selection.strategy"


def labeled(method: str, label: str) -> str:
    """Put the user's own name for a method first, unless it only names the solver."""
    return method if method.lower().startswith(label.lower()) else f"{label} ({method})"


def file_name(path: str) -> str:
    """The folds of one data set share a name."""
    return FOLD.sub("fold*", short_name(path))


def spelled(settings: Flat) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
