"""Whether trials differ by more than chance, paired by problem."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence

from usm.evaluation.intervals import Interval, mean_interval
from usm.storage.objectives import values_of
from usm.storage.sweep_state import Trial


def difference(
    first: Collection[Trial], second: Collection[Trial], objective: str, comparisons: int = 1
) -> Interval | None:
    """Each side is one setting's repeats. A problem counts once, however many of them held it out.

    Return None if the sides share no problems. Trials of an earlier release recorded none.
    """
    left, right = _by_problem(first, objective), _by_problem(second, objective)
    shared = [problem for problem in left if problem in right]
    if len(shared) < 2:
        return None
    differences, by_model = [], defaultdict(list)
    for problem in shared:
        ahead, behind = left[problem], right[problem]
        differences.append(statistics.fmean(ahead.values()) - statistics.fmean(behind.values()))
        for model in ahead.keys() & behind.keys():
            by_model[model].append(ahead[model] - behind[model])
    noise = _training_error(list(by_model.values()))
    return mean_interval(differences, comparisons, least_error=noise)


def tied_with_first(ranked: Sequence[Collection[Trial]], objective: str) -> list[bool | None]:
    """The first was picked for its lead, so the test allows for comparing every pair."""
    pairs = max(1, math.comb(len(ranked), 2))
    leads = [difference(ranked[0], trials, objective, pairs) for trials in ranked[1:]]
    return [True, *(lead and lead.mean <= (lead.margin or 0) for lead in leads)]


def problem_count(trials: Collection[Trial], objective: str) -> int:
    return len(_by_problem(trials, objective))


def _by_problem(trials: Collection[Trial], objective: str) -> dict[str, dict[object, float]]:
    """Return each problem's value under each model that held it out."""
    values: dict[str, dict[object, float]] = defaultdict(dict)
    for repeat, trial in enumerate(trials):
        for outcome, value in values_of(trial.outcomes, objective):
            values[outcome.problem][repeat, outcome.fold] = value
    return values


def _training_error(groups: Sequence[Sequence[float]]) -> float:
    """Return the standard error clustered by model, since a lucky one gains on all problems."""
    if len(groups) < 2:
        return 0.0
    count = sum(map(len, groups))
    mean = sum(map(sum, groups)) / count
    squares = sum((sum(group) - mean * len(group)) ** 2 for group in groups)
    return math.sqrt(squares * len(groups) / (len(groups) - 1)) / count
