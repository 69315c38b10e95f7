"""Confidence intervals."""

import math
import statistics
from collections.abc import Collection, Sequence
from typing import NamedTuple

from usm.binomial import least_share


class Interval(NamedTuple):
    """A mean, and half the width of its 95% interval where there is more than one value."""

    mean: float
    margin: float | None
    size: int

    @property
    def is_clear(self) -> bool:
        """Whether it leaves out zero."""
        return bool(self.margin and abs(self.mean) > self.margin)


def mean_interval(
    values: Sequence[float], comparisons: int = 1, least_error: float = 0
) -> Interval:
    """Student's t interval. For a paired one, pass the differences.

    It is widened, by Bonferroni's rule, to hold for that number of `comparisons` at once.
    Its standard error is at least `least_error`.
    """
    from scipy.special import stdtrit

    if len(values) < 2:
        return Interval(values[0], None, 1)
    error = max(statistics.stdev(values) / math.sqrt(len(values)), least_error)
    quantile = float(stdtrit(len(values) - 1, 1 - 0.025 / comparisons))
    return Interval(statistics.fmean(values), quantile * error, len(values))


def clustered_error(groups: Collection[Sequence[float]]) -> float:
    """Return the standard error of the mean of all values, where those of a group move together."""
    if len(groups) < 2:
        return 0.0
    count = sum(map(len, groups))
    mean = sum(map(sum, groups)) / count
    squares = sum((sum(group) - mean * len(group)) ** 2 for group in groups)
    return math.sqrt(squares * len(groups) / (len(groups) - 1)) / count


def with_deviation(interval: Interval) -> Interval:
    """Given a plain `mean_interval`, put the values' standard deviation in its margin's place."""
    from scipy.special import stdtrit

    if interval.margin is None:
        return interval
    error = interval.margin / float(stdtrit(interval.size - 1, 0.975))
    return interval._replace(margin=error * math.sqrt(interval.size))


def paired_interval(first: Sequence[bool], second: Sequence[bool]) -> Interval:
    """How much more often the first is right than the second, on the same problems.

    Where few problems differ, Student's interval is too narrow. So it is widened until it leaves
    out zero only if McNemar's exact test does.
    """
    differences = [float(left - right) for left, right in zip(first, second, strict=True)]
    interval, fixed, broken = mean_interval(differences), *map(differences.count, (1, -1))
    if interval.margin is None or not fixed + broken:
        return interval
    share, _ = share_interval(max(fixed, broken), fixed + broken)
    least_lead = (2 * share - 1) * (fixed + broken) / len(differences)
    return interval._replace(margin=max(interval.margin, abs(interval.mean) - least_lead))


def share_interval(right: int, count: int) -> tuple[float, float]:
    """The Clopper-Pearson 95% interval, which holds for the smallest groups too."""
    return least_share(right, count, 0.025), 1 - least_share(count - right, count, 0.025)
