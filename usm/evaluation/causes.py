"""Why an answer is wrong, as far as the labeled equation shows it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import Enum
from fractions import Fraction
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.data.text.chinese_numbers import chinese_quantities
from usm.data.text.english_numbers import english_numbers
from usm.data.text.problem import Problem
from usm.equations.answer import same_answer
from usm.equations.numerals import format_number, narrow
from usm.equations.tree import Expression, Number, Operation, fill, walk
from usm.errors import DataError
from usm.inference.decoding import Solution


class Cause(Enum):
    """Each value says what the cause means."""

    WRONG_OPERATION = "The right numbers, with other operations."
    WRONG_ORDER = "The right numbers and operations, in another order."
    WRONG_QUANTITY = "A quantity is left out, does not belong, or is used too often or too seldom."
    QUANTITY_NOT_READ = "The label uses a number that stands in the text, but was not read."
    CONSTANT_MISSING = "The label uses a number that is not in the text, and the model did not."
    LABEL_IN_DOUBT = "The model's answer may be right: look at the label."
    NO_LABELED_EQUATION = "The row has an answer alone, so the cause cannot be told."
    NO_ANSWER = "The model gave a reason in place of an answer."
    NO_LABEL = "There is nothing to compare with. Such a row counts as wrong."

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", " ")


class Diagnosis(NamedTuple):
    cause: Cause
    detail: str = ""


# In `a * (1 - b)` and `0 - a`, these belong to the operation.
_STRUCTURAL = {Fraction(0), Fraction(1)}
# Words that stand for a number, and that the reader passes over.
_NUMBER_WORDS = {
    2: "both|couple|doubl|halve|pair|second(?!s)|翻番|一双|一对",
    3: "third|tripl",
    4: "fourth|quadrupl",
    5: "fifth",
}


def diagnose(row: Row, solution: Solution, constants: Collection[str]) -> Diagnosis:
    """Explain a wrong answer. `constants` are the numbers that the model can always write."""
    if row.problem is None or solution.exact is None:
        return Diagnosis(Cause.NO_ANSWER, solution.reason or "")
    if row.answer is None:
        return Diagnosis(Cause.NO_LABEL, row.reason or row.warning or "")
    found, value = solution.exact
    if row.accepts(value):
        return Diagnosis(Cause.LABEL_IN_DOUBT, "the labeled answer is this one, rounded")
    if row.value is not None and same_answer(value, row.value):
        return Diagnosis(Cause.LABEL_IN_DOUBT, "the labeled equation gives this answer too")
    if row.equation is None:
        return Diagnosis(Cause.NO_LABELED_EQUATION, row.reason or row.warning or "")
    gold = fill(row.equation, row.problem.values)
    return _by_numbers(row.problem, gold, found, constants) or _by_operators(gold, found)


def _by_numbers(
    problem: Problem, gold: Expression, found: Expression, constants: Collection[str]
) -> Diagnosis | None:
    wanted, used = _numbers(gold), _numbers(found)
    ignored = _STRUCTURAL - set(problem.values)
    lacking, extra = wanted.keys() - used.keys(), used.keys() - wanted.keys()
    outside = lacking - set(problem.values)
    if unread := {number for number in outside if _stands_unread(number, problem)}:
        read = ", ".join(map(format_number, problem.values))
        return Diagnosis(Cause.QUANTITY_NOT_READ, f"needs {_listed(unread)}; read {read}")
    if unknown := {number for number in outside if format_number(number) not in constants}:
        detail = f"needs {_listed(unknown)}, which the model cannot write"
        return Diagnosis(Cause.CONSTANT_MISSING, detail)
    if outside - ignored:
        return Diagnosis(Cause.CONSTANT_MISSING, f"leaves out {_listed(outside - ignored)}")
    faults = {"leaves out": lacking - ignored, "uses": extra - ignored}
    details = [f"{fault} {_listed(numbers)}" for fault, numbers in faults.items() if numbers]
    details += [
        f"uses {format_number(number)} {_times(used[number])}, not {_times(wanted[number])}"
        for number in sorted((wanted.keys() & used.keys()) - ignored)
        if used[number] != wanted[number]
    ]
    return Diagnosis(Cause.WRONG_QUANTITY, "; ".join(details)) if details else None


def _by_operators(gold: Expression, found: Expression) -> Diagnosis:
    wanted, used = _operators(gold), _operators(found)
    if wanted == used and _numbers(gold) == _numbers(found):
        return Diagnosis(Cause.WRONG_ORDER)
    if wanted == used:  # so they differ in a 0 or a 1 that belongs to an operation
        wanted, used = (
            Counter(map(format_number, _numbers(tree).elements())) for tree in (gold, found)
        )
    faults = {"uses": used - wanted, "needs": wanted - used}
    parts = (f"{fault} {' '.join(signs.elements())}" for fault, signs in faults.items() if signs)
    return Diagnosis(Cause.WRONG_OPERATION, "; ".join(parts))


def _stands_unread(number: Fraction, problem: Problem) -> bool:
    """Say whether the number stands between the quantities, or within one, as 30 in `4:30`."""
    text, rest = narrow(problem.text), " | ".join(problem.between_quantities())
    written = {Fraction(digits) for digits in re.findall(r"[0-9]{1,30}(?:\.[0-9]{1,30})?", text)}
    written |= {quantity.value for quantity in english_numbers(rest)}
    with suppress(DataError):  # such as a numeral that is not well formed
        written |= {quantity.value for quantity in chinese_quantities(rest)}
    for value, words in _NUMBER_WORDS.items():
        if re.search(f"(?<![a-z])(?:{words})", rest.lower()):
            written.add(Fraction(value))
    return number in written


def _numbers(equation: Expression) -> Counter[Fraction]:
    return Counter(node.value for node in walk(equation) if isinstance(node, Number))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _operators(equation: Expression) -> Counter[str]:
    return Counter(node.operator for node in walk(equation) if isinstance(node, Operation))


def _listed(numbers: Iterable[Fraction]) -> str:
    return ", ".join(map(format_number, sorted(numbers)))
