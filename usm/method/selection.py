"""Chooses the pseudo-labels to learn from.

Every strategy gives each problem a risk, and keeps those at or under one cutoff. The cutoff comes
from the whole pool, and can then be tried on validation problems, whose labels are known.
"""

import math
import random
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from usm.data.problem import Problem
from usm.method.scoring import Score
from usm.settings import SelectionSettings


class Selection(NamedTuple):
    """`beta` is None under a strategy that does not use it."""

    beta: float | None
    cutoff: float
    chosen: list[int]
    seed: int


def select(
    problems: Sequence[Problem], scores: Sequence[Score], settings: SelectionSettings, seed: int
) -> Selection:
    variances = [score.variance for score in scores if score.equations]
    if not variances:
        return Selection(None, -math.inf, [], seed)
    risk = risks(problems, scores, settings.strategy, seed)
    if settings.strategy in ("confidence", "all"):
        beta = None
        count = math.ceil(
            len(variances) * (settings.share if settings.strategy == "confidence" else 1)
        )
    else:
        # The paper gives curriculum and random selection no budget: they take as many as USM would.
        beta = beta_for(variances, settings)
        count = sum(variance <= beta for variance in variances)
    chosen = sorted(range(len(risk)), key=risk.__getitem__)[:count]
    if settings.strategy == "uncertainty" and beta is not None:
        return Selection(beta, beta, sorted(chosen), seed)
    return Selection(beta, risk[chosen[-1]] if chosen else -math.inf, sorted(chosen), seed)


def beta_for(variances: Sequence[float], settings: SelectionSettings) -> float:
    mean = statistics.fmean(variances)
    if settings.beta_rule == "algorithm1":
        return mean - 0.01 if mean > 0.08 else mean
    return settings.beta_scale * mean


def risks(
    problems: Sequence[Problem], scores: Sequence[Score], strategy: str, seed: int
) -> list[float]:
    generator = random.Random(seed)

    def risk(problem: Problem, score: Score) -> float:
        if not score.equations:
            return math.inf
        if strategy == "uncertainty":
            return score.variance
        if strategy == "confidence":
            return 1 - score.mean
        if strategy == "curriculum":
            return len(problem.quantities) + generator.random()  # the fraction breaks ties
        return generator.random() if strategy == "random" else 0.0

    return [risk(problem, score) for problem, score in zip(problems, scores, strict=True)]
