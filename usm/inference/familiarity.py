"""Tells whether a file's problems are worded like those that a model was calibrated on.

No calibration survives a change of wording, and no single problem can show one. So a file is
judged as a whole, by how many of its pairs of neighbouring words are new.
"""

import random
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from usm.data.problem import Problem, is_quantity

MOST_PROBLEMS = 2000

_FALSE_ALARMS = 0.01
# The chance that a problem of the file is newer than a familiar one. A large file makes any
# difference significant, however slight.
_LEAST_EFFECT = 0.6


class Comparison(NamedTuple):
    """The mean share of new word pairs in a file's problems, and in familiar ones."""

    is_unlike: bool
    novelty: float
    usual_novelty: float

    @property
    def warning(self) -> str:
        return (
            f"These problems are unlike the training data: {self.novelty:.0%} of their word pairs "
            f"are new to the model, where {self.usual_novelty:.0%} is usual. Its confidence may be "
            "far too high. Label about 120 of them, drawn at random, and run `usm calibrate`."
        )


@dataclass(frozen=True)
class Familiarity:
    """`pairs` are hashes. `novelties` are familiar problems' shares of pairs that no other has."""

    pairs: Sequence[int]
    novelties: Sequence[float]

    @classmethod
    def fit(cls, calibrated: Sequence[Problem], others: Sequence[Problem] = ()) -> "Familiarity":
        """`others` were learned from but not calibrated on: they only lend their wording."""
        generator = random.Random(0)
        own = generator.sample(calibrated, min(len(calibrated), MOST_PROBLEMS))
        lent = generator.sample(others, min(len(others), MOST_PROBLEMS - len(own)))
        pairs = list(map(_pairs, [*own, *lent]))
        uses = Counter(pair for each in pairs for pair in each)
        novelties = [fmean(uses[pair] == 1 for pair in each) for each in pairs[: len(own)]]
        return cls(sorted(uses), sorted(map(_rounded, novelties)))

    def compare(self, problems: Sequence[Problem]) -> Comparison | None:
        """By a one-sided Mann-Whitney test. None where there is nothing to compare."""
        from scipy.stats import mannwhitneyu

        if not (problems and self.novelties):
            return None
        known = set(self.pairs)
        found = [_rounded(fmean(pair not in known for pair in _pairs(each))) for each in problems]
        test = mannwhitneyu(found, self.novelties, alternative="greater", method="asymptotic")
        effect = test.statistic / (len(found) * len(self.novelties))
        is_unlike = bool(test.pvalue < _FALSE_ALARMS and effect > _LEAST_EFFECT)
        return Comparison(is_unlike, fmean(found), fmean(self.novelties))


def _pairs(problem: Problem) -> set[int]:
    words = ["", *("0" if is_quantity(word) else word for word in problem.words), ""]
    return {zlib.crc32(f"{first} {second}".encode()) for first, second in pairwise(words)}


def _rounded(share: float) -> float:
    return round(share, 3)
