"""Equation accuracy and answer accuracy."""

from collections.abc import Sequence
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.equations.tree import fill
from usm.inference.decoding import Solution
from usm.storage.results import Accuracies


class Grade(NamedTuple):
    """`answer` is strict. `rounded` also accepts a value that rounds to the stated answer.

    `equation` is None where the row has none to compare with.
    """

    equation: bool | None
    answer: bool
    rounded: bool


def grade(row: Row, solution: Solution) -> Grade:
    """An equation is right when, with its numbers put back, it is the labeled one exactly."""
    gold = fill(row.equation, row.problem.values) if row.problem and row.equation else None
    if solution.exact is None or row.problem is None:
        return Grade(equation=False if gold else None, answer=False, rounded=False)
    equation, value = solution.exact
    return Grade(
        equation=equation == gold if gold else None,
        answer=row.answer is not None and solution.gives(row.answer),
        rounded=row.accepts(value),
    )


def grade_all(rows: Sequence[Row], solutions: Sequence[Solution]) -> list[Grade]:
    return [grade(row, solution) for row, solution in zip(rows, solutions, strict=True)]


def accuracies(grades: Sequence[Grade]) -> Accuracies:
    """Every row is in the denominator. Equation accuracy is None if no row has an equation."""
    has_equations = any(grade.equation is not None for grade in grades)
    return {
        "count": len(grades),
        "equation_accuracy": share([bool(grade.equation) for grade in grades if has_equations]),
        "answer_accuracy": share([grade.answer for grade in grades]),
    }


def rounded_accuracy(grades: Sequence[Grade]) -> dict[str, float | None]:
    return {"rounded_answer_accuracy": share([grade.rounded for grade in grades])}


def share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None
