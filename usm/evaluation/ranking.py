"""A sweep's settings, each judged by its mean over the repeats. No seed wins by its luck."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from usm.config.search_space import LABEL_RATIO
from usm.evaluation.intervals import Interval, clustered_error, mean_interval
from usm.storage.objectives import values_of
from usm.storage.sweep_state import SweepState, Trial, describe


class Setting:
    """Trials that differ only on the axes that are `repeats`, such as the seed."""

    def __init__(self, trials: Sequence[Trial], repeats: Collection[str], state: SweepState):
        self.first = trials[0]  # whose settings and model a sweep hands on
        self.conditions = self.first.conditions_without(repeats)
        self.trials = {repr(trial.conditions_without(self.conditions)): trial for trial in trials}
        self.score = statistics.fmean(map(state.score, trials))
        self.labels = statistics.fmean(trial.labels for trial in trials)
        self.is_tied: bool | None = True  # with the best, where that is known
        self._objective = state.objective

    @property
    def title(self) -> str:
        is_shared = all(trial.params == self.first.params for trial in self.trials.values())
        params = self.first.params if is_shared else dict.fromkeys(self.first.params, "searched")
        return describe(self.conditions | params) or "the settings as given"

    def by_repeat(self, metric: str) -> dict[str, float]:
        """Leave out the repeats that lack the metric."""
        values = {repeat: trial.metrics.get(metric) for repeat, trial in self.trials.items()}
        return {repeat: value for repeat, value in values.items() if value is not None}

    def mean(self, metric: str) -> float | None:
        """None unless every repeat has the metric."""
        values = self.by_repeat(metric).values()
        return statistics.fmean(values) if len(values) == len(self.trials) else None

    @cached_property
    def by_problem(self) -> dict[str, dict[object, float]]:
        """Each problem's value of the objective, under each model that held it out."""
        values: dict[str, dict[object, float]] = defaultdict(dict)
        for repeat, trial in enumerate(self.trials.values()):
            for outcome, value in values_of(trial.outcomes, self._objective):
                values[outcome.problem][repeat, outcome.fold] = value
        return dict(values)

    def lead_over(self, other: "Setting", comparisons: int = 1) -> Interval | None:
        """Pair by problem. A problem counts once, however many repeats held it out.

        Return None if the two share no problems. Trials of an earlier release recorded none.
        """
        differences, by_model = [], defaultdict(list)
        for problem, ahead in self.by_problem.items():
            if behind := other.by_problem.get(problem):
                lead = statistics.fmean(ahead.values()) - statistics.fmean(behind.values())
                differences.append(lead)
                for model in ahead.keys() & behind.keys():
                    by_model[model].append(ahead[model] - behind[model])
        if len(differences) < 2:
            return None
        # A lucky training gains on all its problems.
        return mean_interval(differences, comparisons, clustered_error(by_model.values()))


class Search(NamedTuple):
    """A search on one set of files. It `tried` each choice of values on every seed."""

    tried: list[Setting]  # the best first

    @property
    def best(self) -> Setting:
        return self.tried[0]

    @property
    def start(self) -> Setting | None:
        return next((setting for setting in self.tried if setting.first.is_start), None)

    @property
    def keys(self) -> list[str]:
        """The settings that were searched."""
        return list(self.best.first.params)

    @property
    def chosen(self) -> Setting:
        """The starting settings stand until other values clearly beat them.

        A search over labels takes the fewest that are tied with the best.
        """
        if LABEL_RATIO in self.keys:
            tied = (setting for setting in self.tried if setting.is_tied)
            return min(tied, key=lambda setting: setting.first.labels)
        return self.start if self.start and self.start.is_tied else self.best


def searches(state: SweepState) -> list[Search]:
    """A cell that searches nothing counts as a search of a single trial."""
    finished, found = [trial for trial in state.current() if trial.has_result], []
    for trials in _grouped(finished, lambda trial: trial.conditions_without(["seed"])):
        found.append(Search(_ranked(_on_every_seed(trials, state), ["seed"], state)))
    return found


def chosen_trials(state: SweepState) -> list[Trial]:
    return [trial for search in searches(state) for trial in search.chosen.trials.values()]


def ranking(state: SweepState) -> list[Setting]:
    """Rank the points of the grid, each with the trials that its searches chose."""
    groups = _grouped(chosen_trials(state), lambda trial: trial.conditions_without(state.repeats))
    return _ranked(groups, state.repeats, state)


def tied_trials(state: SweepState) -> dict[str, bool | None]:
    """Say, by name, whether each trial is tied with the best of its search or plain grid."""
    searched = [setting for search in searches(state) if search.keys for setting in search.tried]
    by_values = {
        (trial.cell, repr(trial.params)): setting.is_tied
        for setting in searched or ranking(state)
        for trial in setting.trials.values()
    }
    return {
        trial.name: by_values.get((trial.cell, repr(trial.params))) for trial in state.current()
    }


def _ranked(
    groups: Iterable[list[Trial]], repeats: Collection[str], state: SweepState
) -> list[Setting]:
    """Return the best by the objective first. One that lacks a repeat comes after the rest."""
    settings = [Setting(trials, repeats, state) for trials in groups]
    settings.sort(key=lambda setting: (-len(setting.trials), -setting.score, setting.labels))
    # The best was picked for its lead, so the test allows for comparing every pair.
    for setting in settings[1:]:
        lead = settings[0].lead_over(setting, comparisons=math.comb(len(settings), 2))
        setting.is_tied = lead and lead.mean <= (lead.margin or 0)
    return settings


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


def _grouped(trials: Iterable[Trial], key: Callable[[Trial], object]) -> list[list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[repr(key(trial))].append(trial)
    return list(groups.values())
