"""Equation accuracy and answer accuracy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from usm.data.reading import Row
from usm.equations.tree import fill
from usm.inference.decoding import Solution


class Grade(NamedTuple):
    """`answer` is strict. `rounded` also accepts a value that rounds to the stated answer."""

    equation: bool
    answer: bool
    rounded: bool


def grade(row: Row, solution: Solution) -> Grade:
    """An equation is right when, with its numbers put back, it is the labeled one exactly."""
    if solution.exact is None or row.problem is None:
        return Grade(equation=False, answer=False, rounded=False)
    equation, value = solution.exact
    return Grade(
        equation=row.equation is not None and equation == fill(row.equation, row.problem.values),
        answer=row.answer is not None and solution.gives(row.answer),
        rounded=row.accepts(value),
    )


def grade_all(rows: Sequence[Row], solutions: Sequence[Solution]) -> list[Grade]:
    return [grade(row, solution) for row, solution in zip(rows, solutions, strict=True)]


def accuracies(grades: Sequence[Grade]) -> dict[str, Any]:
    """Every row is in the denominator, unusable ones too."""
    return {
        "count": len(grades),
        "equation_accuracy": share([each.equation for each in grades]),
        "answer_accuracy": share([each.answer for each in grades]),
    }


def rounded_accuracy(grades: Sequence[Grade]) -> dict[str, float | None]:
    return {"rounded_answer_accuracy": share([each.rounded for each in grades])}


def share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None
