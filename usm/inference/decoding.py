"""From beams to a solution. Pseudo-labels, scores and users' predictions all decode here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from usm.data.rows.answers import are_all_read, matching_option, same_answer
from usm.data.text.decorations.options import AnswerOptions
from usm.data.text.problem import Problem
from usm.equations.notation import Notation, from_tokens, to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import Expression, Number, Operation, Step, evaluate, fill
from usm.errors import EquationError
from usm.inference.plausibility import Prior, Traits
from usm.nn.solver import Candidate

_parsed = lru_cache(maxsize=16_384)(from_tokens)  # a few equations recur in most beams


@dataclass(frozen=True)
class Solution:
    """`equation` is infix with the real numbers, and `confidence` the chance that it is right.

    Where there is no solution, those are None and `reason` says why.
    """

    equation: str | None = None
    answer: int | float | None = None
    confidence: float | None = None
    reason: str | None = None
    # The rest is private.
    exact: tuple[Expression, Fraction] | None = field(default=None, repr=False)
    options: AnswerOptions = field(default=(), repr=False)
    beams: Sequence[tuple[Fraction, float]] = field(default=(), repr=False, compare=False)
    signs: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)
    bears_promise: bool = field(default=True, repr=False, compare=False)

    @classmethod
    def of(cls, equation: Expression, value: Fraction, confidence: float) -> "Solution":
        """Private. `equation` has numbers in place of slots."""
        return cls(to_text(equation), plain_number(value), confidence, exact=(equation, value))

    @property
    def option(self) -> str | None:
        """The letter of the answer option that the answer matches, if the problem has one."""
        chosen = matching_option(self.options, self.exact[1]) if self.exact else None
        return chosen.label if chosen else None

    @property
    def steps(self) -> list[str]:
        """The operations in the order in which they are done: `8 - 2 = 6`, `6 * 3 = 18`."""
        steps: list[Step] = []
        if self.exact:
            evaluate(self.exact[0], steps=steps)
        worked = (
            (Operation(operator, Number(left), Number(right)), Number(value))
            for left, operator, right, value in steps
        )
        return [f"{to_text(operation)} = {to_text(value)}" for operation, value in worked]

    def to_dict(self) -> dict[str, Any]:
        """`option` is left out if none matches, and an option that could not be read might."""
        names = ["equation", "answer", "steps", "confidence", "reason"]
        is_known = self.option or not self.exact or are_all_read(self.options)
        if self.options and is_known:
            names.append("option")
        return {name: getattr(self, name) for name in names}

    def gives(self, answer: Fraction) -> bool:
        """Private. The strict comparison, by which answers are scored."""
        return self.exact is not None and same_answer(self.exact[1], answer)

    def probability_of(self, answer: Fraction | None) -> float:
        """Private. Summed over the beams that give it, and not calibrated."""
        if answer is None:
            return 0.0
        return min(
            1.0, sum(probability for value, probability in self.beams if same_answer(value, answer))
        )


class EvaluatedBeam(NamedTuple):
    """A beam that has a value, and its probability once the prior is weighed in."""

    place: int  # among the beams
    equation: Expression
    value: Fraction
    probability: float


def evaluate_beams(
    problem: Problem, candidates: Sequence[Candidate], notation: Notation, prior: Prior
) -> list[EvaluatedBeam]:
    """The prior moves probability between the beams, and leaves their total as it is."""
    values, traits = problem.values, Traits(problem) if prior.weights else None
    found, scores = [], []
    for beam, (tokens, log_prob) in enumerate(candidates):
        try:
            equation = _parsed(tuple(tokens), notation)
            value = evaluate(equation, values)
        except EquationError:
            continue
        found.append(EvaluatedBeam(beam, equation, value, math.exp(log_prob)))
        scores.append(log_prob + (prior.log_odds(traits.of(equation, value)) if traits else 0))
    if not (traits and found):
        return found
    odds = [math.exp(score - max(scores)) for score in scores]
    scale = sum(reading.probability for reading in found) / sum(odds)
    return [
        evaluated._replace(probability=scale * odd)
        for evaluated, odd in zip(found, odds, strict=True)
    ]


def decode(
    problem: Problem, candidates: Sequence[Candidate], notation: Notation, prior: Prior
) -> tuple[Solution, EvaluatedBeam | None]:
    """Choose the likeliest equation of the likeliest answer, with that answer's probability.

    Without a prior, it is the paper's decoding: the first beam that has a value.
    """
    if not (beams := evaluate_beams(problem, candidates, notation, prior)):
        return Solution(reason="no equation that the model found has a value"), None
    values = [beam.value.as_integer_ratio() for beam in beams]  # pairs hash faster than fractions
    totals = dict.fromkeys(values, 0.0)
    for value, beam in zip(values, beams, strict=True):
        totals[value] += beam.probability
    place = 0
    if prior.weights:
        place = max(range(len(beams)), key=lambda at: (totals[values[at]], beams[at].probability))
    best = beams[place]._replace(probability=min(1.0, totals[values[place]]))
    solution = Solution.of(fill(best.equation, problem.values), best.value, best.probability)
    return replace(solution, beams=[(beam.value, beam.probability) for beam in beams]), best
