"""A sweep's settings, each judged by its mean over the repeats. No seed wins by its luck."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from usm.config.search_space import LABEL_RATIO
from usm.evaluation.ties import tied_with_first
from usm.storage.sweep_state import SweepState, Trial, describe


@dataclass(frozen=True)
class Setting:
    """One point of the grid, without the axes that are repeats, and a trial for each repeat."""

    conditions: dict[str, Any]
    trials: dict[str, Trial]

    @property
    def first(self) -> Trial:
        """The first repeat's trial, whose settings and model a sweep hands on."""
        return next(iter(self.trials.values()))

    @property
    def title(self) -> str:
        is_shared = all(trial.params == self.first.params for trial in self.trials.values())
        params = self.first.params if is_shared else dict.fromkeys(self.first.params, "searched")
        return describe(self.conditions | params) or "the settings as given"

    def mean(self, metric: str) -> float | None:
        """None unless every repeat has the metric."""
        values = [trial.metrics.get(metric) for trial in self.trials.values()]
        known = [value for value in values if value is not None]
        return statistics.fmean(known) if len(known) == len(values) else None


@dataclass(frozen=True)
class Search:
    """A search on one set of files.

    `tried` has a list for each choice of values, the best first, with that choice's trial on each
    seed. `tied` says whether each choice is tied with the best, where that is known.
    """

    tried: list[list[Trial]]
    tied: list[bool | None]
    start: int | None  # the index in `tried` of the starting settings

    @property
    def chosen(self) -> list[Trial]:
        """The starting settings stand until other values clearly beat them.

        A search over labels takes the fewest that are tied with the best.
        """
        if LABEL_RATIO in self.tried[0][0].params:
            return min(compress(self.tried, self.tied), key=lambda trials: trials[0].labels)
        return self.tried[self.start if self.start and self.tied[self.start] else 0]


def searches(state: SweepState) -> list[Search]:
    """A cell that searches nothing counts as a search of a single trial."""
    finished, found = [trial for trial in state.current() if trial.has_result], []
    for trials in _grouped(finished, lambda trial: _without(trial.conditions, ["seed"])):
        tried = _on_every_seed(trials, state)
        tried.sort(key=lambda seeds: _merit(seeds, state), reverse=True)
        start = next((index for index, seeds in enumerate(tried) if seeds[0].is_start), None)
        found.append(Search(tried, tied_with_first(tried, state.objective), start))
    return found


def ranking(state: SweepState) -> list[Setting]:
    """Return the best by the objective first. One that lacks a repeat comes after the rest."""
    chosen, settings = chosen_trials(state), []
    for alike in _grouped(chosen, lambda trial: _without(trial.conditions, state.repeats)):
        conditions = _without(alike[0].conditions, state.repeats)
        by_repeat = {repr(_without(trial.conditions, conditions)): trial for trial in alike}
        settings.append(Setting(conditions, by_repeat))
    return sorted(
        settings, key=lambda setting: _merit(setting.trials.values(), state), reverse=True
    )


def tied_settings(settings: Sequence[Setting], state: SweepState) -> list[bool | None]:
    return tied_with_first([setting.trials.values() for setting in settings], state.objective)


def tied_trials(state: SweepState) -> dict[str, bool | None]:
    """Say, by name, whether each trial is tied with the best of its search or plain grid."""
    if not any(trial.params for trial in state.current()):
        settings = ranking(state)
        pairs = zip(settings, tied_settings(settings, state), strict=True)
        return {trial.name: tied for setting, tied in pairs for trial in setting.trials.values()}
    by_values = {
        (trial.cell, repr(trial.params)): tied
        for search in searches(state)
        for seeds, tied in zip(search.tried, search.tied, strict=True)
        for trial in seeds
    }
    return {
        trial.name: by_values.get((trial.cell, repr(trial.params))) for trial in state.current()
    }


def chosen_trials(state: SweepState) -> list[Trial]:
    return [trial for search in searches(state) for trial in search.chosen]


def baseline_of(setting: Setting, settings: Iterable[Setting], state: SweepState) -> Setting | None:
    """Return the setting that has the baseline's labels, and is otherwise the same."""
    wanted = {name: state.baseline.get(name, label) for name, label in setting.conditions.items()}
    found = next((other for other in settings if other.conditions == wanted), None)
    return None if found is setting else found


def in_other_seeds(state: SweepState, conditions: Mapping[str, Any]) -> list[Trial]:
    """Return the trials of the cells that differ from these conditions in their seed alone."""
    wanted = _without(conditions, ["seed"])
    return [
        trial
        for trial in state.current()
        if trial.conditions != conditions and _without(trial.conditions, ["seed"]) == wanted
    ]


def mean_score(trials: Iterable[Trial], state: SweepState) -> float:
    return statistics.fmean(map(state.score, trials))


def _on_every_seed(trials: Sequence[Trial], state: SweepState) -> list[list[Trial]]:
    """Group the trials by their values, and keep the groups that have every seed.

    Where no group has, the best trial of each seed stands in.
    """
    cells = _grouped(trials, lambda trial: trial.cell)
    tried = [
        [again[0] for again in _grouped(alike, lambda trial: trial.cell)]
        for alike in _grouped(trials, lambda trial: trial.params)
    ]
    whole = [seeds for seeds in tried if len(seeds) == len(cells)]
    return whole or [[max(cell, key=state.score) for cell in cells]]


def _merit(trials: Collection[Trial], state: SweepState) -> tuple[int, float, float]:
    labels = statistics.fmean(trial.labels for trial in trials)
    return len(trials), mean_score(trials, state), -labels


def pareto_front(trials: Iterable[Trial], state: SweepState) -> list[Trial]:
    """Return the trials whose score no trial with as few labels reaches."""
    front: list[Trial] = []
    for trial in sorted(
        trials, key=lambda trial: (trial.labels, -state.score(trial), trial.number)
    ):
        if not front or state.score(trial) > state.score(front[-1]):
            front.append(trial)
    return front


def _grouped(trials: Iterable[Trial], key: Callable[[Trial], object]) -> list[list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[repr(key(trial))].append(trial)
    return list(groups.values())


def _without(conditions: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    left_out = set(names)
    return {name: label for name, label in conditions.items() if name not in left_out}
