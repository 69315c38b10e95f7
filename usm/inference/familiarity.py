"""Tells whether a file's problems are worded like those that a model was calibrated on.

No calibration survives a change of wording, and no single problem can show one. So a file is
judged as a whole, by how many of its pairs of neighbouring words are new.
"""

import bisect
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from usm.data.text.problem import Problem, is_quantity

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

    def novelty(self, problem: Problem) -> float:
        """The share of the problem's word pairs that are new."""
        return _rounded(fmean(pair not in self._known for pair in _pairs(problem)))

    def rescaled(self, novelty: float, other: "Familiarity") -> float:
        """Return the novelty that is as usual here as this one is for another model."""
        rank = bisect.bisect_left(other.novelties, novelty) / (len(other.novelties) + 1)
        return self.novelties[int(rank * len(self.novelties))]

    def is_unlike(self, novelties: Sequence[float], false_alarms: float = _FALSE_ALARMS) -> bool:
        """By a one-sided Mann-Whitney test."""
        from scipy.stats import mannwhitneyu

        if not (novelties and self.novelties):
            return False
        test = mannwhitneyu(novelties, self.novelties, alternative="greater", method="asymptotic")
        effect = test.statistic / (len(novelties) * len(self.novelties))
        return bool(test.pvalue < false_alarms and effect > _LEAST_EFFECT)

    def compare(self, found: Sequence[float]) -> Comparison | None:
        """Judge a file by its problems' novelties. None where there is nothing to compare."""
        if not (found and self.novelties):
            return None
        return Comparison(self.is_unlike(found), fmean(found), fmean(self.novelties))

    @cached_property
    def _known(self) -> frozenset[int]:
        return frozenset(self.pairs)


def _pairs(problem: Problem) -> set[int]:
    words = ["", *("0" if is_quantity(word) else word for word in problem.words), ""]
    return {zlib.crc32(f"{first} {second}".encode()) for first, second in pairwise(words)}


def _rounded(share: float) -> float:
    return round(share, 3)
