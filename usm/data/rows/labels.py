"""Reads a row's equation, answer and worked solution, which explain and check each other."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from usm.data.files.cells import equation_text, label_text, quoted
from usm.data.rows.alignment import align
from usm.data.rows.answers import parse_answer, rounding_tolerance, same_answer
from usm.data.rows.equation_cell import is_derived, read_equation
from usm.data.rows.placeholders import Placeholders
from usm.data.rows.row import Row
from usm.data.rows.worked_solutions import (
    MAX_CHARACTERS,
    annotations_in,
    final_answer,
    join_sums,
    sums_in,
    uses_known_numbers,
    without_asides,
)
from usm.data.text.chinese_numbers import asks_in_large_units
from usm.data.text.decimal_marks import label_with_points
from usm.data.text.decorations.options import Option, Options
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark, KeysAre
from usm.equations.functions import InexpressibleError
from usm.equations.tree import evaluate
from usm.equations.written import WrittenEquation
from usm.errors import DataError

_LETTER = re.compile(
    r"(?:(?:option|choice|选)\s*)?[(（\[]? ?([A-Z①-⑧]) ?(?:[)）\].:、]\s*(.*))?", re.I
)
_ARITHMETIC = re.compile(r"(?:x ?= ?)?[-0-9.,() ]+(?:[-+*/×÷^][-0-9.,()% ]+)+(?:=[-0-9./ ]+)?")
_ANSWER_ALONE = "the row has its answer alone"


@dataclass(frozen=True, slots=True)
class Marks:
    """A file's decimal mark, whether `1,250` in it could be either number, and its keys' kind."""

    decimal: DecimalMark | None = None
    in_doubt: bool = False
    keys_are: KeysAre = "values"


class LabelReader:
    """Fills in one row. A label that cannot be used leaves a reason or a warning."""

    def __init__(
        self,
        row: Row,
        placeholders: Placeholders | None,
        marks: Marks,
        chosen: Option | None = None,
    ) -> None:
        """`chosen` is the option whose place the answer gives."""
        self._row, self._placeholders, self._marks, self._chosen = row, placeholders, marks, chosen
        self._stated = ""  # the answer as it is written

    def read(self, equation: Any, answer: Any, solution: Any) -> None:
        row = self._row
        if isinstance(equation, str) and re.search("<<.*>>|####.", equation[:MAX_CHARACTERS]):
            equation, solution = None, equation  # a worked solution under this name
        prose = self._find_stated(answer, solution)
        problem, is_checked = row.problem, False
        if problem:
            try:
                is_checked = self._read_equation(problem, equation, prose)
            except DataError as error:
                row.reason = f"the equation {quoted(equation)} cannot be read: {error}"
        try:
            if self._stated:
                row.answer = self._answer(row.value)
        except DataError as error:
            row.pass_over_answer(quoted(self._stated), error)
        if row.value is not None and row.answer is not None and same_answer(row.value, row.answer):
            row.tolerance = Fraction(0)  # it was not rounded, so a near miss is a miss
        elif is_checked and row.disagrees:
            row.equation = row.value = None
            row.warn(f"its steps or formula do not give the stated answer, so {_ANSWER_ALONE}")
        if problem and not (row.equation or row.reason or row.answer is None) and "=" in prose:
            self._read_prose(problem, prose)

    def _find_stated(self, answer: Any, solution: Any) -> str:
        """Note the stated answer, and return the worked solution, from whichever cell has them."""
        prose = ""
        for cell in (solution, answer):
            try:
                if text := self._with_points(cell, label_text(cell)):
                    text = without_asides(text) if len(text) > 12 else text
                    final = final_answer(text) if len(text) > 5 else None
                    is_prose = final is not None or "=" in text or cell is solution
                    prose = text if is_prose and (not prose or "<<" in text) else prose
                    self._stated = final or _conclusion(text)
            except DataError as error:
                self._row.pass_over_answer(quoted(cell), error)
        return prose

    def _with_points(self, cell: Any, text: str) -> str:
        is_number = isinstance(cell, int | float)  # a sheet's own numbers have no marks
        return text if is_number else label_with_points(text, self._marks.decimal)

    def _read_equation(self, problem: Problem, cell: Any, prose: str) -> bool:
        """Return whether the equation is to be kept only if it gives the answer."""
        text = self._with_points(cell, equation_text(cell))
        if not text and _ARITHMETIC.fullmatch(prose[:200]) and len(problem.quantities) > 1:
            is_fraction = re.fullmatch(r"([0-9]+)/([0-9]+)", prose)
            if not is_fraction or {*map(Fraction, is_fraction.groups())} <= {*problem.values}:
                text = prose
        if not text:
            return False
        text = without_markup(text)
        try:
            # Only a proportion or a remainder needs the answer in order to be read.
            answer = self._answer_or_none() if "=" in text[2:] else None
            written = read_equation(text, problem, answer)
        except InexpressibleError as error:
            if self._answer_or_none() is None:
                raise DataError(f"{error}; give the answer, in a column of its own") from error
            self._row.warn(f"the equation {quoted(cell)} was not used: {error}; {_ANSWER_ALONE}")
            return False
        self._take(problem, written)
        if written.result is not None:
            self._row.tolerance = rounding_tolerance(text.rpartition("=")[2])
        return is_derived(text)

    def _take(self, problem: Problem, written: WrittenEquation) -> None:
        row = self._row
        assert self._placeholders
        resolved = self._placeholders.resolve(written.expression, problem.quantities)
        row.value = evaluate(resolved, problem.values)
        row.equation = align(resolved, problem.quantities)
        row.answer = row.value if written.result is None else written.result

    def _read_prose(self, problem: Problem, prose: str) -> None:
        """Sums in the prose fill the gaps between annotations, but may also mislead."""
        row, reaches_answer = self._row, False
        every, annotated = sums_in(prose), annotations_in(prose)
        for sums in (every, annotated) if every != annotated else (every,):
            with suppress(DataError):
                if (joined := join_sums(sums, problem)) is None:
                    continue
                value = evaluate(joined, problem.values)
                reaches_answer |= row.accepts(value)
                if row.accepts(value) and uses_known_numbers(joined, problem, prose):
                    row.equation, row.value = joined, value
                    row.tolerance = row.tolerance if row.is_rounded else Fraction(0)
                    return
        if reaches_answer:
            row.warn(f"its steps use a number that no step or text gives, so {_ANSWER_ALONE}")
        elif every:
            row.warn(f"its steps or formula do not give the stated answer, so {_ANSWER_ALONE}")

    def _answer_or_none(self) -> Fraction | None:
        try:
            return self._answer(None) if self._stated else None
        except DataError:
            return None

    def _answer(self, expected: Fraction | None) -> Fraction:
        row, text = self._row, without_markup(self._stated).strip()
        is_option = False
        if row.problem and (option := self._chosen or _lettered(text, row.problem.options)):
            text, is_option = option.text, True
        elif re.fullmatch(r"\(?[A-Ha-h]\)?", text):
            raise DataError("it is a letter, and the row has no such option")
        if not text.isascii() and re.search("[万亿萬億]", text) and asks_in_large_units(row.text):
            text = re.sub("(?<=[0-9]) ?[万亿萬億](?![0-9])", "", text)  # as its quantities are
        value = parse_answer(text, expected, commas_in_doubt=self._marks.in_doubt)
        row.tolerance = rounding_tolerance(text)
        if is_option and "%" in text and expected is not None and abs(expected) > 50 * abs(value):
            # The equation gives the percentage: 30 for "30%".
            value, row.tolerance = value * 100, rounding_tolerance(text.replace("%", ""))
        return value


def _conclusion(text: str) -> str:
    """A solution that marks no answer ends with it: in its last sentence, or its last sum."""
    if len(text) < 12 and "=" not in text:
        return text
    last = re.split(r"\n|(?<=[a-z0-9]{2}[.。]) +(?=[A-Z])|。(?=.)", text.strip())[-1]
    is_sum = re.search(r"[0-9)] ?[-+*/×÷x] ?[$0-9(][^=]*=", last[-300:])
    if len(last) < len(text.strip()) and "=" not in text:
        return text  # several lines of answers, not of work
    return re.sub("^.*>>", "", last.rpartition("=")[2]).strip() if is_sum else last


def _lettered(text: str, options: Options) -> Option | None:
    letter = _LETTER.fullmatch(text) if options else None
    return next(
        (option for option in options if letter and option.label.upper() == letter[1].upper()), None
    )
