"""Reads a row's equation, answer and worked solution, and checks them against each other."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from usm.data.files.cells import cell_text, equation_text, label_text, quoted
from usm.data.rows.alignment import align
from usm.data.rows.answers import StatedAnswer, read_answer, rounding_tolerance
from usm.data.rows.equation_cell import in_form_of, is_derived, read_equation
from usm.data.rows.placeholders import Placeholders
from usm.data.rows.row import Row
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
from usm.data.text.decorations.options import AnswerOption, AnswerOptions
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark, KeysAre
from usm.equations.answer import Answer, Compound, as_asked, same_answer
from usm.equations.functions import InexpressibleError
from usm.equations.numerals import in_ascii
from usm.equations.solving import answer_of
from usm.errors import DataError

_LETTER = re.compile(
    r"(?:(?:option|choice|选)\s*)?[(（\[]? ?([A-Z①-⑧]) ?(?:[)）\].:、]\s*(.*))?", re.I
)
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


class LabelReader:
    """Fills in one row. A label that cannot be used leaves a reason or a warning."""

    def __init__(
        self,
        row: Row,
        placeholders: Placeholders | None,
        conventions: Conventions,
        chosen: AnswerOption | None = None,
    ) -> None:
        """`chosen` is the option whose place the answer gives."""
        self._row, self._placeholders = row, placeholders
        self._conventions, self._chosen = conventions, chosen

    def read(self, equation: Any, answer: Any, solution: Any) -> None:
        """Read the answer, then the equation, and then settle any difference between the two."""
        row, problem = self._row, self._row.problem
        if isinstance(equation, str) and re.search("<<.*>>|####.", equation[:MAX_CHARACTERS]):
            equation, solution = None, equation  # the equation column holds a worked solution
        written, prose = self._answer_and_prose(answer, solution)
        stated, must_agree = None, False
        if written:
            with suppress(DataError):  # `_settle` tries again, and reports the fault
                stated = self._parse_answer(written, expected=None)
        if problem:
            try:
                must_agree = self._read_equation(problem, equation, prose, stated)
            except DataError as error:
                self._pass_over_equation(equation, error, has_key=stated is not None)
        if written:
            self._settle(written, stated)
        if row.value is not None and row.answer is not None and same_answer(row.value, row.answer):
            row.tolerance = Fraction(0)  # the answer was not rounded
        elif must_agree and row.disagrees:
            row.equation = row.value = None
            row.warn(_STEPS_DISAGREE)
        if problem and not (row.equation or row.reason or row.answer is None) and "=" in prose:
            self._read_prose(problem, prose)

    def _pass_over_equation(self, cell: Any, error: DataError, has_key: bool) -> None:
        """A key is kept, unless the equation is a mistyped sum: that shows a damaged row."""
        is_unusable = isinstance(error, InexpressibleError)
        if has_key and (is_unusable or not _MISTYPED.fullmatch(cell_text(cell))):
            self._row.value = self._row.equation = None
            self._row.warn(f"the equation {quoted(cell)} was not used: {error}; {_ANSWER_ALONE}")
        else:
            cure = "; give the answer, in a column of its own" if is_unusable else ""
            self._row.reason = f"the equation {quoted(cell)} cannot be read: {error}{cure}"

    def _answer_and_prose(self, answer: Any, solution: Any) -> tuple[str, str]:
        """Return the answer as it is written and the worked solution. Either cell may hold both."""
        written = prose = ""
        given = self._row.problem.quantities if self._row.problem else ()
        for cell in (solution, answer):
            try:
                if text := self._with_points(cell, label_text(cell)):
                    if len(text) > 12:
                        text = without_undoing(without_asides(text), given)
                    final = final_answer(text) if len(text) > 5 else None
                    is_prose = final is not None or "=" in text or cell is solution
                    prose = text if is_prose and (not prose or "<<" in text) else prose
                    written = final or conclusion(text)
                    if isinstance(cell, list) and ";" in written:
                        written = f"[{written}]"  # a list is several numbers beside any question
            except DataError as error:
                self._row.pass_over_answer(quoted(cell), error)
        return written, prose

    def _with_points(self, cell: Any, text: str) -> str:
        is_number = isinstance(cell, int | float)  # a sheet's own numbers have no decimal comma
        return text if is_number else label_with_points(in_ascii(text), self._conventions.decimal)

    def _read_equation(
        self, problem: Problem, cell: Any, prose: str, stated: StatedAnswer | None
    ) -> bool:
        """Return whether the equation is to be kept only if it gives the answer."""
        row, text = self._row, self._with_points(cell, equation_text(cell))
        if not text and _ARITHMETIC.fullmatch(prose[:200]) and len(problem.quantities) > 1:
            is_fraction = re.fullmatch(r"([0-9]+)/([0-9]+)", prose)
            if not is_fraction or {*map(Fraction, is_fraction.groups())} <= {*problem.values}:
                text = prose
        if not text:
            return False
        text = without_markup(text)
        # The answer shows what a proportion, a remainder or a list of sums asks for.
        key = stated.value if stated else None
        written = read_equation(text, problem, key)
        assert self._placeholders
        resolved = self._placeholders.resolve(written.expression, problem.quantities)
        resolved = resolved if key is None else in_form_of(key, resolved)
        row.value = answer_of(resolved, problem.values)
        row.answer = as_asked(row.value)
        row.equation = align(resolved, problem.quantities)
        if written.result is not None and isinstance(row.value, Fraction):
            row.answer, row.tolerance = written.result, rounding_tolerance(text.rpartition("=")[2])
        return is_derived(text)

    def _settle(self, written: str, stated: StatedAnswer | None) -> None:
        """Give the row its answer. The equation's value decides one such as `1,250` or `(125)`."""
        row = self._row
        try:
            if stated is None or row.value not in (None, stated.value):
                stated = self._parse_answer(written, expected=row.value)
            row.answer, row.tolerance = stated
        except DataError as error:
            row.pass_over_answer(quoted(written), error)

    def _read_prose(self, problem: Problem, prose: str) -> None:
        """Build an equation from all the solution's sums, or else from the annotated ones."""
        row, reaches_answer = self._row, False
        every, annotated = sums_in(prose), ANNOTATION.findall(prose)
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

    def _parse_answer(self, written: str, expected: Answer | None) -> StatedAnswer:
        row, text = self._row, without_markup(written).strip()
        is_option = False
        if row.problem and (option := self._chosen or _lettered(text, row.problem.options)):
            text, is_option = option.text, True
        elif re.fullmatch(r"\(?[A-Ha-h]\)?", text):
            raise DataError("it is a letter, and the row has no such option")
        stated = read_answer(
            text, expected, row.problem, commas_in_doubt=self._conventions.in_doubt
        )
        value = stated.value
        if not (isinstance(value, Fraction) and re.search("(?i)%|percent", text)):
            return stated
        if is_option and isinstance(expected, Fraction) and abs(expected) > 50 * abs(value):
            # The equation gives the percentage: 30 for "30%".
            return StatedAnswer(value * 100, rounding_tolerance(text.replace("%", "")))
        # In Chinese, 30% is always worked out as 0.3, and published scores take no other.
        if row.problem and row.problem.language == "en" and asks_for_percent(row.problem):
            return stated._replace(value=Compound("percentage", (value,)))
        return stated


def _lettered(text: str, options: AnswerOptions) -> AnswerOption | None:
    if not (options and (letter := _LETTER.fullmatch(text))):
        return None
    return next((option for option in options if option.label.upper() == letter[1].upper()), None)
