"""Finished runs, read from run and sweep folders, and named as the paper's tables name them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from usm.config.dotted import Flat, flatten
from usm.config.loading import implied_settings, read_yaml
from usm.config.settings import STARTER, STUDENTS_ALONE, TrainingSettings
from usm.evaluation.ranking import chosen_trials
from usm.storage.location import Location
from usm.storage.migrations import current_settings, without_secrets
from usm.storage.results import CONFIG, Result, read_result
from usm.storage.sweep_state import SWEEP_STATE, SweepState, Trial

FOLD = re.compile(r"fold[_-]?\d+", re.I)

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
_OF_THE_POOL = ("selection.", "reward.", "paraphraser.")
# The paper's names, for the recipes that are its own.
_BY_STRATEGY = {"uncertainty": "USM", "random": "RSM", "curriculum": "CSM"}
_BY_ALPHA = {0: "USM-w/o-QG", 1: "USM-w/o-GC"}


@dataclass(frozen=True)
class Entry:
    """Of a search, only the trials `chosen` on validation data enter the tables."""

    name: str
    folder: Location
    settings: Flat
    result: Result
    searched: dict[str, Any] = field(default_factory=dict)
    chosen: bool = True
    cell: str = ""
    description: str | None = None  # its sweep's

    @property
    def solver(self) -> str:
        return str(self.settings["solver.name"])

    @property
    def ratio(self) -> float:
        return round(float(self.settings["data.label_ratio"]), 3)

    @cached_property
    def dataset(self) -> str:
        """Outside data is named, which also keeps such runs apart from the published figures."""
        settings = self.settings
        outside = [without_fold(short_name(each)) for each in settings.get("data.auxiliary", ())]
        outside += ["model-labelled proposals"] * bool(settings.get("data.proposed"))
        start = settings["training.start_from"]
        if start == STARTER:  # which has learned those problems already
            outside.append("the starter")
        elif settings.get("data.generated"):
            outside.append("generated problems")
        if encoder := settings.get("solver.features") or settings.get("training.word_vectors"):
            outside.append("RoBERTa or Chinese BERT" if encoder == "auto" else encoder)
        if start and start != STARTER:
            outside.append(f"the model {without_fold(short_name(start))}")
        own = self._own_dataset
        if (share := settings.get("data.equation_ratio", 1)) < 1:
            own += f" with answer keys and {share:.0%} of the equations"
        return " + ".join([own, *outside])

    @property
    def _own_dataset(self) -> str:
        """The folds of one data set share a name."""
        path = self.settings["data.train"]
        if path is None:
            return "No gold labels" if self.settings.get("data.proposed") else "Demo corpus"
        if re.search(r"mawps/fold\d/", path, re.I):
            return "MAWPS"
        if re.search(r"math23k[^/]*(/[^/]+)?$", path, re.I):
            return "Math23K"
        return without_fold(short_name(path))

    def scores(self, model: str) -> dict[str, Any]:
        """Return the test scores of one of `models` or, failing those, validation's."""
        if model == "student":
            model = "final" if self.result["best_round"] else "rejected_student"
        scores: dict[str, Any] = self.result[model]
        return scores if self.is_tested else scores["valid"]

    @property
    def models(self) -> list[str]:
        """Those that it trained. `final` is the `student`, unless that fell short."""
        result = self.result
        was_trained = {
            "teacher": True,
            "control": result["control"],
            "student": result["best_round"] or result.get("rejected_student"),
            "final": result["rounds"],
        }
        return [model for model, trained in was_trained.items() if trained]

    @property
    def is_tested(self) -> bool:
        return bool(self.result["counts"]["test"])

    def method(self, model: str) -> tuple[str, tuple[str, ...]]:
        """Return a name such as `GTS-USM`, and the settings that set it apart from its preset."""
        changes, name = self.changes, self.solver.upper()
        if model == "teacher":
            changes = {key: it for key, it in changes.items() if key.startswith(_OF_THE_TEACHER)}
        elif model == "control":
            name += "-control"
            changes = {key: it for key, it in changes.items() if not key.startswith(_OF_THE_POOL)}
        else:
            suffix, *named = self._recipe
            if any(key.startswith("student.") for key in self.settings):
                name = f"{str(self.settings.get('student.name', name)).upper()} student of {name}"
            name += f"{suffix}, its students" if model == "student" else suffix
            changes = {key: it for key, it in changes.items() if key not in named}
        own = {"preset": self.settings["preset"]} | changes
        return name, tuple(spelled({key: value}) for key, value in own.items())

    @property
    def _recipe(self) -> tuple[str, ...]:
        """What follows the solver's name, and then the settings that this stands for."""
        known = self.settings | dict.fromkeys(self.searched, "a searched strategy")
        strategy, alpha = known["selection.strategy"], known["reward.alpha"]
        if strategy not in _BY_STRATEGY or known.get("reward.name", "paraphrase") != "paraphrase":
            return f" self-trained by {strategy}", "selection.strategy"
        if strategy == "uncertainty" and alpha in _BY_ALPHA:
            return f"-{_BY_ALPHA[alpha]}", "selection.strategy", "reward.alpha"
        return f"-{_BY_STRATEGY[strategy]}", "selection.strategy"

    @cached_property
    def preset(self) -> Flat:
        """The settings that it would have had, given only its preset and solver."""
        return implied_settings(self.settings)

    @cached_property
    def changes(self) -> Flat:
        return {
            key: "searched" if key in self.searched else value
            for key, value in self.settings.items()
            if not key.startswith(_CONDITIONS)
            and (
                key in self.searched
                or value != self.preset.get(key, ... if key.startswith("student.") else None)
            )
        }


def spelled(settings: Flat) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def short_name(path: str) -> str:
    return "/".join(PurePosixPath(path.partition("?")[0]).parts[-3:])


def without_fold(path: str) -> str:
    return FOLD.sub("fold*", path)


def read_entries(folders: Sequence[Location]) -> tuple[list[Entry], list[Trial]]:
    """Return the runs and trials that have a result, and the trials that have none."""
    entries: list[Entry] = []
    missing: list[Trial] = []
    for folder in dict.fromkeys(folders):
        if not (folder / SWEEP_STATE).exists():
            result = read_result(folder)
            entries.append(Entry(folder.name, folder, _read_settings(folder), result))
            continue
        state = SweepState.read(folder)
        chosen = {trial.name for trial in chosen_trials(state)}
        missing += [trial for trial in state.current() if not trial.has_result]
        for trial in (trial for trial in state.current() if trial.has_result):
            settings = _read_settings(folder / trial.folder)
            result = read_result(folder / trial.folder)
            in_sweep = (trial.params, trial.name in chosen, trial.cell, state.description)
            entries.append(Entry(trial.name, folder / trial.folder, settings, result, *in_sweep))
    return _named_apart(entries), missing


def _read_settings(folder: Location) -> Flat:
    settings = current_settings(flatten(without_secrets(read_yaml(folder / CONFIG))))
    if settings["data.label_ratio"] is None:
        settings["data.label_ratio"] = implied_settings(settings)["data.label_ratio"]
    return settings


def _named_apart(entries: Sequence[Entry]) -> list[Entry]:
    """Number the folders that share a name, in the order in which they were given."""
    totals, named = Counter(entry.name for entry in entries), []
    seen: Counter[str] = Counter()
    for entry in entries:
        seen[entry.name] += 1
        number = f" ({seen[entry.name]})" if totals[entry.name] > 1 else ""
        named.append(replace(entry, name=entry.name + number))
    return named
