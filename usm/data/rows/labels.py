"""Reads a row's equation, answer and worked solution, and checks them against each other."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from usm.data.files.cells import cell_text, equation_text, label_text, quoted
from usm.data.rows.alignment import align
from usm.data.rows.answers import read_answer
from usm.data.rows.equation_cell import as_meant, in_form_of
from usm.data.rows.option_cells import lettered_option
from usm.data.rows.placeholders import NO_PLACEHOLDERS, Placeholders
from usm.data.rows.row import Row
from usm.data.rows.statements import is_derived, read_statements
from usm.data.rows.worked_solutions import (
    ANNOTATION,
    MAX_CHARACTERS,
    conclusion,
    final_answer,
    join_sums,
    sums_in,
    uses_known_numbers,
    without_asides,
    without_undoing,
)
from usm.data.text.asked import asks_for_percent
from usm.data.text.decimal_marks import label_with_points
from usm.data.text.decorations.options import AnswerOption
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark, KeysAre
from usm.equations.answer import Answer, Compound, StatedAnswer, as_asked, same_answer
from usm.equations.functions import InexpressibleError
from usm.equations.numerals import in_ascii, rounding_tolerance
from usm.equations.solving import answer_of
from usm.equations.written import WrittenEquation
from usm.errors import DataError

_ARITHMETIC = re.compile(r"(?:x ?= ?)?[-0-9.,() ]+(?:[-+*/×÷^][-0-9.,()% ]+)+(?:=[-0-9./ ]+)?")
# A sum with no unknown to solve for, or what a spreadsheet makes of one: an error or a date.
_MISTYPED = re.compile(r"(?:[xX] ?=)?[-+*/×÷^=%0-9.:()\[\]… ]*|#.*|[0-9]*[- .]*[A-Za-z]{3}[- 0-9]*")
_ANSWER_ALONE = "the row has its answer alone"
_STEPS_DISAGREE = f"its steps or formula do not give the stated answer, so {_ANSWER_ALONE}"


@dataclass(frozen=True, slots=True)
class Conventions:
    """How one table writes its numbers and its answer keys.

    `in_doubt` says that its `1,250` could be either 1250 or 1.25.
    """

    decimal: DecimalMark | None = None
    in_doubt: bool = False
    keys_are: KeysAre = "values"

    def with_points(self, cell: Any, text: str) -> str:
        is_number = isinstance(cell, int | float)  # a sheet's own numbers have no decimal comma
        return text if is_number else label_with_points(in_ascii(text), self.decimal)


def read_labels(
    row: Row,
    conventions: Conventions,
    equation: Any = None,
    answer: Any = None,
    solution: Any = None,
    placeholders: Placeholders = NO_PLACEHOLDERS,
    chosen: AnswerOption | None = None,
) -> None:
    """Fill in the row from these cells. A label that cannot be used leaves a reason or a warning.

    Each cell is read once. The equation comes first, since its value decides an answer such as
    `1,250` or `(125)`. `chosen` is the option whose place the answer gives.
    """
    if isinstance(equation, str) and re.search("<<.*>>|####.", equation[:MAX_CHARACTERS]):
        equation, solution = None, equation  # the equation column holds a worked solution
    problem, (key, prose) = row.problem, _key_and_prose(row, conventions, answer, solution)
    text, written, fault = "", None, None
    try:
        if problem and (text := _equation_text(problem, conventions, equation, prose)):
            written = read_statements(text := without_markup(text), problem)
    except DataError as error:
        fault = error
    if key:
        expected = _value_alone(written, problem, placeholders) if written and problem else None
        try:
            row.answer, row.tolerance = _read_key(key, expected, problem, conventions, chosen)
        except DataError as error:
            row.pass_over_answer(quoted(key), error)
    if written:
        try:
            _take_equation(row, written, text, placeholders)
        except DataError as error:
            fault = error
    if fault:
        _pass_over_equation(row, equation, fault)
    if problem and not (row.equation or row.reason or row.answer is None) and "=" in prose:
        _take_worked_solution(row, problem, prose)


def _key_and_prose(
    row: Row, conventions: Conventions, answer: Any, solution: Any
) -> tuple[str, str]:
    """Return the answer as it is written and the worked solution. Either cell may hold both."""
    key = prose = ""
    given = row.problem.quantities if row.problem else ()
    for cell in (solution, answer):
        try:
            if text := conventions.with_points(cell, label_text(cell)):
                if len(text) > 12:
                    text = without_undoing(without_asides(text), given)
                final = final_answer(text) if len(text) > 5 else None
                is_prose = final is not None or "=" in text or cell is solution
                prose = text if is_prose and (not prose or "<<" in text) else prose
                key = final or conclusion(text)
                if isinstance(cell, list) and ";" in key:
                    key = f"[{key}]"  # a list is several numbers beside any question
        except DataError as error:
            row.pass_over_answer(quoted(cell), error)
    return key, prose


def _equation_text(problem: Problem, conventions: Conventions, cell: Any, prose: str) -> str:
    """Without an equation cell, a solution that is bare arithmetic is the equation."""
    text = conventions.with_points(cell, equation_text(cell))
    if not text and _ARITHMETIC.fullmatch(prose[:200]) and len(problem.quantities) > 1:
        is_fraction = re.fullmatch(r"([0-9]+)/([0-9]+)", prose)
        if not is_fraction or {*map(Fraction, is_fraction.groups())} <= {*problem.values}:
            return prose
    return text


def _value_alone(
    written: WrittenEquation, problem: Problem, placeholders: Placeholders
) -> Answer | None:
    """Return None if the equation has no value, or has none until the key says what it means."""
    try:
        equation = as_meant(written, problem, None).expression
        return answer_of(equation, placeholders.values or problem.values)
    except DataError:
        return None


def _read_key(
    key: str,
    expected: Answer | None,
    problem: Problem | None,
    conventions: Conventions,
    chosen: AnswerOption | None,
) -> StatedAnswer:
    text = without_markup(key).strip()
    if option := problem and (chosen or lettered_option(text, problem.options)):
        text = option.text
    elif re.fullmatch(r"\(?[A-Ha-h]\)?", text):
        raise DataError("it is a letter, and the row has no such option")
    stated = read_answer(text, expected, problem, commas_in_doubt=conventions.in_doubt)
    value = stated.value
    if not (isinstance(value, Fraction) and re.search("(?i)%|percent", text)):
        return stated
    if option and isinstance(expected, Fraction) and abs(expected) > 50 * abs(value):
        # The equation gives the percentage: 30 for "30%".
        return StatedAnswer(value * 100, rounding_tolerance(text.replace("%", "")))
    # In Chinese, 30% is always worked out as 0.3, and published scores take no other.
    if problem and problem.language == "en" and asks_for_percent(problem):
        return stated._replace(value=Compound("percentage", (value,)))
    return stated


def _take_equation(
    row: Row, written: WrittenEquation, text: str, placeholders: Placeholders
) -> None:
    """Give the row the equation that its key means. Without a key, its value is the answer."""
    problem, key = row.problem, row.answer
    assert problem
    written = as_meant(written, problem, key)
    equation = placeholders.resolve(written.expression, problem.quantities)
    equation = equation if key is None else in_form_of(key, equation, problem.values)
    row.value = answer_of(equation, problem.values)
    row.equation = align(equation, problem.quantities)
    if key is None and written.result is not None and isinstance(row.value, Fraction):
        row.answer, row.tolerance = written.result, rounding_tolerance(text.rpartition("=")[2])
    elif key is None:
        row.answer = as_asked(row.value)
    assert row.answer is not None
    if same_answer(row.value, row.answer):
        row.tolerance = Fraction(0)  # the answer was not rounded
    elif row.disagrees and is_derived(text):
        row.equation = row.value = None
        row.warn(_STEPS_DISAGREE)


def _pass_over_equation(row: Row, cell: Any, error: DataError) -> None:
    """A key is kept, unless the equation is a mistyped sum: that shows a damaged row."""
    row.value = row.equation = None
    is_unusable = isinstance(error, InexpressibleError)
    if row.answer is not None and (is_unusable or not _MISTYPED.fullmatch(cell_text(cell))):
        row.warn(f"the equation {quoted(cell)} was not used: {error}; {_ANSWER_ALONE}")
    else:
        cure = "; give the answer, in a column of its own" if is_unusable else ""
        row.reason = f"the equation {quoted(cell)} cannot be read: {error}{cure}"


def _take_worked_solution(row: Row, problem: Problem, prose: str) -> None:
    """Build an equation from all the solution's sums, or else from the annotated ones."""
    every, annotated, reaches_answer = sums_in(prose), ANNOTATION.findall(prose), False
    for sums in (every, annotated) if every != annotated else (every,):
        with suppress(DataError):
            if (joined := join_sums(sums, problem)) is None:
                continue
            value = answer_of(joined, problem.values)
            reaches_answer |= row.accepts(value)
            if row.accepts(value) and uses_known_numbers(joined, problem, prose):
                row.equation, row.value = joined, value
                row.tolerance = row.tolerance if row.is_rounded else Fraction(0)
                return
    if reaches_answer:
        row.warn(f"its steps use a number that no step or text gives, so {_ANSWER_ALONE}")
    elif every:
        row.warn(_STEPS_DISAGREE)
