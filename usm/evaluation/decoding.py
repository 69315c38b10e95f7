"""From problems to solutions. Validation, test scores and users' predictions all decode here."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from usm.data.problem import Language, Problem
from usm.equations.notation import Notation, from_tokens, to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import Expression, evaluate, fill
from usm.errors import EquationError
from usm.solvers.base import Candidate, Solver

_BATCH_SIZE = 64
_LANGUAGES = {"en": "English", "zh": "Chinese"}


@dataclass(frozen=True)
class Solution:
    """`equation` is infix with the real numbers, and `confidence` its probability under the model.

    Where there is no solution, those are None and `reason` says why.
    """

    equation: str | None = None
    answer: int | float | None = None
    confidence: float | None = None
    reason: str | None = None
    exact: tuple[Expression, Fraction] | None = field(default=None, repr=False)  # private

    def to_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("equation", "answer", "confidence", "reason")
        }


def solve_problems(
    solver: Solver,
    language: Language,
    problems: Sequence[Problem | str],
    advance: Callable[[int], None],
) -> list[Solution]:
    """A string stands for a problem that could not be read, and says why."""
    reasons = [
        each if isinstance(each, str) else obstacle(each, solver, language) for each in problems
    ]
    solutions = [Solution(reason=reason) for reason in reasons]
    solvable = {
        place: each
        for place, each in enumerate(problems)
        if isinstance(each, Problem) and reasons[place] is None
    }
    done = len(problems) - len(solvable)
    for batch in batches_by_length(solvable):
        beams = solver.search(list(batch.values()), solver.settings.beam_size)
        for (place, problem), candidates in zip(batch.items(), beams, strict=True):
            solutions[place] = best_solution(problem, candidates, solver.notation)
        advance(done := done + len(batch))
    return solutions


def obstacle(problem: Problem, solver: Solver, language: Language) -> str | None:
    """Say why the model could only guess at the problem, if so."""
    if not problem.quantities:
        return "the text has no quantity"
    if problem.language != language:
        return f"the model reads {_LANGUAGES[language]}, and the text is not in that language"
    return solver.refusal(solver.settings, solver.vocabulary, problem)


def batches_by_length(problems: dict[int, Problem]) -> Iterator[dict[int, Problem]]:
    places = sorted(problems, key=lambda place: len(problems[place].words))
    for start in range(0, len(places), _BATCH_SIZE):
        yield {place: problems[place] for place in places[start : start + _BATCH_SIZE]}


def best_solution(
    problem: Problem, candidates: Sequence[Candidate], notation: Notation
) -> Solution:
    """Take the most probable beam that has a value."""
    for tokens, log_prob in candidates:
        try:
            equation = fill(from_tokens(tokens, notation), problem.values)
            value = evaluate(equation)
        except EquationError:
            continue
        confidence = math.exp(log_prob)
        return Solution(to_text(equation), plain_number(value), confidence, exact=(equation, value))
    return Solution(reason="no equation that the model found has a value")
