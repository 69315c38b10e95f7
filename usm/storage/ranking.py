"""A sweep's settings, each judged by its mean over the repeats. No seed wins by its luck."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from usm.storage.sweep_state import ACCURACY, LABELS, SweepState, Trial, describe


@dataclass(frozen=True)
class Setting:
    """The grid's `conditions` but for its repeats, and the trial that stands for it in each."""

    conditions: dict[str, Any]
    trials: dict[str, Trial]

    @property
    def first(self) -> Trial:
        """The first repeat's trial, whose settings and model a sweep hands on."""
        return next(iter(self.trials.values()))

    @property
    def title(self) -> str:
        is_shared = all(each.params == self.first.params for each in self.trials.values())
        params = self.first.params if is_shared else dict.fromkeys(self.first.params, "searched")
        return describe(self.conditions | params) or "the settings as given"

    def mean(self, metric: str) -> float | None:
        """None unless every repeat has the metric."""
        values = [trial.metrics.get(metric) for trial in self.trials.values()]
        known = [each for each in values if each is not None]
        return statistics.fmean(known) if len(known) == len(values) else None


def ranking(state: SweepState) -> list[Setting]:
    """Return the best on validation data first. One that lacks a repeat comes after the rest."""
    finished = [trial for trial in state.current() if trial.has_result]
    settings = []
    for alike in _grouped(finished, lambda each: _without(each.conditions, state.repeats)):
        by_files = _grouped(alike, lambda each: _without(each.conditions, ["seed"]))
        conditions = _without(alike[0].conditions, state.repeats)
        trials = (trial for seeds in by_files for trial in _best_values(seeds))
        by_repeat = {repr(_without(each.conditions, conditions)): each for each in trials}
        settings.append(Setting(conditions, by_repeat))
    return sorted(settings, key=lambda each: _merit(list(each.trials.values())), reverse=True)


def baseline_of(setting: Setting, settings: Iterable[Setting], state: SweepState) -> Setting | None:
    """Return the setting that has the baseline's labels, and is otherwise the same."""
    wanted = {name: state.baseline.get(name, label) for name, label in setting.conditions.items()}
    found = next((each for each in settings if each.conditions == wanted), None)
    return None if found is setting else found


def in_other_seeds(state: SweepState, conditions: Mapping[str, Any]) -> list[Trial]:
    """Return the trials of the cells that differ from these conditions in their seed alone."""
    own = _without(conditions, ["seed"])
    return [
        trial
        for trial in state.current()
        if trial.conditions != conditions and _without(trial.conditions, ["seed"]) == own
    ]


def _best_values(trials: Sequence[Trial]) -> list[Trial]:
    """Return, for each seed, its trial of the searched values that did best over all of them.

    Where no values have finished on every seed, each seed's own best stands in.
    """
    cells = _grouped(trials, lambda each: each.cell)
    tried = [
        list({trial.cell: trial for trial in same}.values())
        for same in _grouped(trials, lambda each: each.params)
    ]
    if whole := [same for same in tried if len(same) == len(cells)]:
        return max(whole, key=_merit)
    return [max(cell, key=lambda trial: _merit([trial])) for cell in cells]


def _merit(trials: Sequence[Trial]) -> tuple[int, float, float]:
    accuracy, labels = (
        statistics.fmean(trial.metrics[name] or 0 for trial in trials)
        for name in (ACCURACY, LABELS)
    )
    return len(trials), accuracy, -labels


def _grouped(trials: Iterable[Trial], key: Callable[[Trial], object]) -> list[list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[repr(key(trial))].append(trial)
    return list(groups.values())


def _without(conditions: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    left_out = set(names)
    return {name: label for name, label in conditions.items() if name not in left_out}
