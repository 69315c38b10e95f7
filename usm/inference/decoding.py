"""From beams to a solution. Pseudo-labels, scores and users' predictions all decode here."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from usm.data.rows.answer_text import answer_text
from usm.data.rows.answers import are_all_read, matching_option
from usm.data.text.asked import asks_for_time
from usm.data.text.decorations.options import AnswerOptions
from usm.data.text.problem import Problem
from usm.data.text.question import asks_for_no_number, asks_for_several
from usm.equations.answer import Answer, Solved, as_asked, as_number, kind_of, same_answer
from usm.equations.notation import Notation, from_tokens, to_text
from usm.equations.numerals import plain_number
from usm.equations.solving import answer_of, asked_for
from usm.equations.tree import Expression, Number, Operation, Step, evaluate, fill, operands_of
from usm.errors import EquationError
from usm.inference.plausibility import Prior, Traits
from usm.nn.beam import Candidate

_parsed = lru_cache(maxsize=16_384)(from_tokens)  # a few equations recur in most beams
# Solving a system is slow beside a sum, so one that is next to impossible is passed over.
_LEAST_ODDS_OF_SYSTEM = math.log(1e-4)
SEVERAL_QUESTIONS = "the text asks several questions; ask one at a time"
NO_NUMBER_ASKED = "the question asks for something other than a number"


class EvaluatedBeam(NamedTuple):
    """A beam that has a value, and its probability once the prior is weighed in."""

    place: int  # among the beams
    equation: Expression
    value: Answer
    probability: float


@dataclass(frozen=True)
class Solution:
    """`equation` is infix with the real numbers, and `confidence` the chance that it is right.

    `answer_text` is the answer as a teacher would write it, and `answer` is the same as a number,
    if it is one. Where there is no solution, all those are None and `reason` says why.
    """

    equation: str | None = None
    answer: int | float | None = None
    confidence: float | None = None
    reason: str | None = None
    answer_text: str | None = None
    # The rest is private.
    exact: tuple[Expression, Answer] | None = field(default=None, repr=False)
    options: AnswerOptions = field(default=(), repr=False)
    problem: Problem | None = field(default=None, repr=False, compare=False)  # if it has options
    beams: Sequence[EvaluatedBeam] = field(default=(), repr=False, compare=False)
    signs: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)
    bears_promise: bool = field(default=True, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        equation: Expression,
        value: Answer,
        confidence: float,
        problem: Problem | None = None,
        beams: Sequence[EvaluatedBeam] = (),
    ) -> "Solution":
        """Private. `equation` has numbers in place of slots."""
        number, text = as_number(value), answer_text(value, problem)
        answer = None if number is None else plain_number(number)
        options = problem.options if problem else ()
        private = (equation, value), options, problem if options else None, beams
        return cls(to_text(equation), answer, confidence, None, text, *private)

    @classmethod
    def refusal(cls, problem: Problem, reason: str) -> "Solution":
        """Private."""
        return cls(reason=reason, options=problem.options)

    @property
    def unknowns(self) -> list[dict[str, int | float]]:
        """Each unknown's value, if the equation has any. A quadratic may have two solutions."""
        if not (self.exact and isinstance(solved := self.exact[1], Solved)):
            return []
        return [dict(zip(solved.names, map(plain_number, row), strict=True)) for row in solved.kept]

    @property
    def asked(self) -> list[str]:
        """The unknowns, or the expressions in them, that the answer gives."""
        return list(map(to_text, asked_for(self.exact[0]))) if self.exact and self.unknowns else []

    @property
    def option(self) -> str | None:
        """The letter of the answer option that the answer matches, if the problem has one."""
        chosen = matching_option(self.options, self.exact[1], self.problem) if self.exact else None
        return chosen.label if chosen else None

    @property
    def steps(self) -> list[str]:
        """The operations in the order in which they are done: `8 - 2 = 6`, `6 * 3 = 18`.

        For a system, they are its solutions.
        """
        if not self.exact:
            return []
        equation, answer = self.exact
        if isinstance(answer, Solved):
            left_out = (
                f"{_assignments(answer.names, row)} is left out, since it makes an amount "
                "zero or negative"
                for row in answer.dropped
            )
            return [*(_assignments(answer.names, row) for row in answer.kept), *left_out]
        steps: list[Step] = []
        parts = [equation]
        if isinstance(equation, Operation) and not isinstance(answer, Fraction):
            parts = operands_of(equation, equation.operator)
        for part in parts:
            evaluate(part, steps=steps)
        worked = (
            (Operation(operator, Number(left), Number(right)), Number(value))
            for left, operator, right, value in steps
        )
        return [f"{to_text(operation)} = {to_text(value)}" for operation, value in worked]

    def to_dict(self) -> dict[str, Any]:
        """`option` is left out if none matches, and an option that could not be read might."""
        names = ["equation", "answer", "answer_text", "steps", "confidence", "reason"]
        if self.unknowns:
            names += ["unknowns", "asked"]
        is_known = self.option or not self.exact or are_all_read(self.options)
        if self.options and is_known:
            names.append("option")
        return {name: getattr(self, name) for name in names}

    def gives(self, answer: Answer) -> bool:
        """Private. The strict comparison, by which answers are scored."""
        return self.exact is not None and same_answer(self.exact[1], answer)

    def probability_of(self, answer: Answer | None) -> float:
        """Private. Summed over the beams that give it, and not calibrated."""
        if answer is None:
            return 0.0
        giving = (beam for beam in self.beams if same_answer(beam.value, answer))
        return min(1.0, sum(beam.probability for beam in giving))


def _assignments(names: Sequence[str], values: Sequence[Fraction]) -> str:
    pairs = zip(names, map(answer_text, values), strict=True)
    return ", ".join(f"{name} = {value}" for name, value in pairs)


def evaluate_beams(
    problem: Problem, candidates: Sequence[Candidate], notation: Notation, prior: Prior
) -> list[EvaluatedBeam]:
    """The prior moves probability between the beams, and leaves their total as it is."""
    values = problem.values
    beams: list[EvaluatedBeam] = []
    for place, (tokens, log_prob) in enumerate(candidates):
        if beams and "=" in tokens and log_prob < candidates[0].log_prob + _LEAST_ODDS_OF_SYSTEM:
            continue
        try:
            equation = _parsed(tuple(tokens), notation)
            beams.append(
                EvaluatedBeam(place, equation, answer_of(equation, values), math.exp(log_prob))
            )
        except EquationError:
            continue
    if not (prior.weights and beams):
        return beams
    traits = Traits(problem)
    scores = [
        candidates[place].log_prob + prior.log_odds(traits.of(equation, value))
        for place, equation, value, _ in beams
    ]
    best = max(scores)
    odds = [math.exp(score - best) for score in scores]
    scale = sum(beam.probability for beam in beams) / sum(odds)
    return [
        EvaluatedBeam(place, equation, value, scale * odd)
        for (place, equation, value, _), odd in zip(beams, odds, strict=True)
    ]


def decode(
    problem: Problem, candidates: Sequence[Candidate], notation: Notation, prior: Prior
) -> tuple[Solution, EvaluatedBeam | None]:
    """Choose the likeliest equation of the likeliest answer, with that answer's probability.

    Without a prior, it is the paper's decoding: the first beam that has a value.
    """
    if not (beams := evaluate_beams(problem, candidates, notation, prior)):
        return Solution.refusal(problem, "no equation that the model found has a value"), None
    if asks_for_several(problem):
        beams = [beam for beam in beams if not isinstance(beam.value, Fraction)]
        if not beams:
            return Solution.refusal(problem, SEVERAL_QUESTIONS), None
    elif asks_for_time(problem) and asks_for_no_number(problem):
        beams = [beam for beam in beams if kind_of(beam.value) == "clock"]
        if not beams:
            return Solution.refusal(problem, NO_NUMBER_ASKED), None
    values = [_grouped_by(beam.value) for beam in beams]
    totals = dict.fromkeys(values, 0.0)
    for value, beam in zip(values, beams, strict=True):
        totals[value] += beam.probability
    place = 0
    if prior.weights:
        ranks = [
            (totals[value], beam.probability) for value, beam in zip(values, beams, strict=True)
        ]
        place = ranks.index(max(ranks))
    best = beams[place]._replace(probability=min(1.0, totals[values[place]]))
    equation = fill(best.equation, problem.values)
    return Solution.of(equation, best.value, best.probability, problem, beams), best


def _grouped_by(answer: Answer) -> Hashable:
    if isinstance(asked := as_asked(answer), Fraction):
        return asked.as_integer_ratio()  # pairs hash faster than fractions
    return replace(asked, values=tuple(sorted(asked.values))) if asked.kind == "several" else asked
