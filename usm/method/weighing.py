"""Weighs proposed labels by their agreement with each other and with the solver.

A model's mistakes repeat across its samples, so votes are not taken as independent. Instead, each
level of agreement has its own chance of being right. That is estimated without gold labels, from
how often the solver gives the same answer, given how often the solver itself is right.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from usm.data.rows.proposals import Votes
from usm.data.splits.pool import Pool
from usm.equations.answer import same_answer
from usm.inference.calibration import Calibration
from usm.inference.decoding import evaluate_beams
from usm.inference.plausibility import Prior
from usm.method.pseudo_labels import Scores, answers_in, scores_at
from usm.method.stages.tables import StoredTable
from usm.method.strategies import Numbers
from usm.nn.solver import Candidate

LEVELS = ("all agree", "most agree", "half or fewer agree", "a single proposal")

_COINCIDENCE = 0.2  # how often two wrong answers are the same one
_SUREST = 0.98  # neither the solver nor a proposer is believed further
_LEAST_CHANCE = 0.5  # of being right, for a proposal to be learned
_ITERATIONS = 200


class Accepted(NamedTuple):
    """A proposal to learn, its chance of being right, and whether the solver agrees."""

    votes: Votes
    chance: float
    agrees: bool


class Trust(NamedTuple):
    """For each level of agreement, its estimated accuracy and its count of answers: [levels]."""

    accuracy: Numbers
    counts: NDArray[np.int64]


@dataclass(frozen=True)
class Evidence:
    """Each array has an entry for each answer that was proposed for a problem."""

    votes: list[Votes]
    places: NDArray[np.int64]  # of its problem, in the pool
    levels: NDArray[np.int64]
    agrees: NDArray[np.bool_]
    support: Numbers  # the chance that it is right, by the solver alone

    @classmethod
    def of(
        cls, proposals: Mapping[int, Sequence[Votes]], scores: StoredTable, calibration: Calibration
    ) -> "Evidence":
        """`calibration` turns the solver's confidence into the chance that it is right."""
        answers, raw = list(answers_in(scores)), scores.numbers("confidence")
        # A problem that the solver cannot read, it cannot learn either.
        readable = {place: ballot for place, ballot in proposals.items() if np.isfinite(raw[place])}
        votes = [vote for ballot in readable.values() for vote in ballot]
        places = np.array(
            [place for place, ballot in readable.items() for _ in ballot], dtype=np.int64
        )
        levels = [_level(vote, ballot) for ballot in readable.values() for vote in ballot]
        pairs = zip((answers[place] for place in places), votes, strict=True)
        agrees = np.array(
            [found is not None and same_answer(found, vote.answer) for found, vote in pairs], bool
        )
        sure = np.array([min(calibration(confidence), _SUREST) for confidence in raw[places]])
        support = np.where(agrees, sure, (1 - sure) * _COINCIDENCE)
        return cls(votes, places, np.array(levels, dtype=np.int64), agrees, support)

    def chances(self, trust: Numbers) -> Numbers:
        """Bayes' rule over a problem's proposed answers and "none of them". trust: [levels]."""
        odds = (trust / (1 - trust))[self.levels] * self.support / _COINCIDENCE
        unproposed = (1 - np.bincount(self.places, self.support)).clip(min=1 - _SUREST)
        return np.asarray(odds / (unproposed + np.bincount(self.places, odds))[self.places])

    def trust(self) -> Trust:
        """Estimate, by expectation maximisation, how often each level is right."""
        trust = np.full(len(LEVELS), 0.5)
        counts = np.bincount(self.levels, minlength=len(LEVELS))
        for _ in range(_ITERATIONS):
            right = np.bincount(self.levels, self.chances(trust), minlength=len(LEVELS))
            trust = ((right + 1) / (counts + 2)).clip(max=_SUREST)
        return Trust(trust, counts)

    def accepted(self, trust: Trust) -> dict[int, Accepted]:
        """Return the proposals that are likelier right than not, by their place in the pool."""
        chances = self.chances(trust.accuracy)
        return {
            int(self.places[at]): Accepted(
                self.votes[at], float(chances[at]), bool(self.agrees[at])
            )
            for at in np.flatnonzero(chances > _LEAST_CHANCE)
        }


def with_equations(
    accepted: Mapping[int, Accepted], pool: Pool, scores: Scores
) -> dict[int, Accepted]:
    """A proposal of a bare answer takes the likeliest beam that gives it, or else is dropped."""
    kept = {place: proposal for place, proposal in accepted.items() if proposal.votes.equation}
    bare = [place for place in accepted if place not in kept]
    scored = zip(bare, pool.take(bare), scores_at(scores.pool, bare), strict=True)
    for place, problem, score in scored:
        proposal, beams = accepted[place], list(map(Candidate, score.equations, score.log_probs))
        for beam in evaluate_beams(problem, beams, scores.notation, Prior()):
            if same_answer(beam.value, proposal.votes.answer):
                votes = proposal.votes._replace(equation=beam.equation)
                kept[place] = proposal._replace(votes=votes)
                break
    return kept


def _level(votes: Votes, rivals: Sequence[Votes]) -> int:
    total = sum(rival.size for rival in rivals)
    if total == 1:
        return 3
    return 0 if votes.size == total else 1 if 2 * votes.size > total else 2
