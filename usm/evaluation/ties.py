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

    None where they have no problems in common, as trials of an earlier release have not.
    """
    one, other = (_by_problem(each, objective) for each in (first, second))
    differences = {it: statistics.fmean(one[it].values()) for it in one if it in other}
    if len(differences) < 2:
        return None
    by_model = defaultdict(list)
    for problem in differences:
        differences[problem] -= statistics.fmean(other[problem].values())
        for model in one[problem].keys() & other[problem].keys():
            by_model[model].append(one[problem][model] - other[problem][model])
    noise = _training_error(list(by_model.values()))
    return mean_interval(list(differences.values()), comparisons, least_error=noise)


def tied_with_first(ranked: Sequence[Collection[Trial]], objective: str) -> list[bool | None]:
    """The first is there because it led, so the test allows for every pair that could have."""
    pairs = max(1, math.comb(len(ranked), 2))
    leads = [difference(ranked[0], each, objective, pairs) for each in ranked[1:]]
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
    """A lucky training lifts all its problems at once. This standard error is clustered by it."""
    if len(groups) < 2:
        return 0.0
    count = sum(map(len, groups))
    mean = sum(map(sum, groups)) / count
    squares = sum((sum(each) - mean * len(each)) ** 2 for each in groups)
    return math.sqrt(squares * len(groups) / (len(groups) - 1)) / count
