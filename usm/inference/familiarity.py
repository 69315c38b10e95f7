"""How new a problem's wording is, beside the problems that a model was calibrated on."""

import random
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean

from usm.data.text.problem import Problem

MOST_PROBLEMS = 2000

_USUAL = 0.8  # the quantile of the calibration problems' novelties


@dataclass(frozen=True)
class Familiarity:
    """`pairs` are hashes of neighbouring words. `novelties` are of the calibration problems."""

    pairs: Sequence[int]
    novelties: Sequence[float]

    @classmethod
    def fit(
        cls, calibrated: Sequence[Problem], others: Sequence[Problem] = ()
    ) -> tuple["Familiarity", list[float]]:
        """Also return each calibration problem's novelty, as if it had been left out.

        `others` were learned from but not calibrated on: only their word pairs are kept.
        """
        generator, pairs = random.Random(0), list(map(_pairs, calibrated))
        sampled = set(generator.sample(range(len(pairs)), min(len(pairs), MOST_PROBLEMS)))
        lent = generator.sample(others, min(len(others), MOST_PROBLEMS - len(sampled)))
        uses = Counter(pair for problem in lent for pair in _pairs(problem))
        uses.update(pair for place in sampled for pair in pairs[place])
        novelties = [
            round(fmean(uses[pair] == (place in sampled) for pair in word_pairs), 3)
            for place, word_pairs in enumerate(pairs)
        ]
        return cls(sorted(uses), sorted(novelties[place] for place in sampled)), novelties

    def novelty(self, problem: Problem) -> float:
        """The share of the problem's word pairs that are new."""
        pairs = _pairs(problem)
        return round(len(pairs - self._known) / len(pairs), 3)

    def is_usual(self, novelty: float) -> bool:
        return not self.novelties or novelty <= self.novelties[int(_USUAL * len(self.novelties))]

    @cached_property
    def _known(self) -> frozenset[int]:
        return frozenset(self.pairs)


def _pairs(problem: Problem) -> set[int]:
    words = ["", *problem.words, ""]
    for position in problem.quantity_positions:
        words[position + 1] = "0"
    return set(map(zlib.crc32, map(str.encode, map(" ".join, pairwise(words)))))
