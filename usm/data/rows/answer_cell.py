"""Reads an answer cell that is one number, on the scale that the problem asks for."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING

from usm.data.rows.answer_grammar import CLOCK, NOT_ONE_NUMBER, RANGE, UNSURE, parse_cell
from usm.data.text.asked import asks_for_ratio
from usm.data.text.english_numbers import DENOMINATORS, SCALES
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, StatedAnswer, same_answer
from usm.equations.numerals import rounding_tolerance
from usm.equations.tree import evaluate
from usm.equations.units import factor_to_asked_unit
from usm.equations.written import parse_equation
from usm.errors import DataError

if TYPE_CHECKING:
    from lark import ParseTree, Token

_SCALES = {name: Fraction(1, size) for name, size in DENOMINATORS.items() if name != "half"}
_SCALES |= {name: Fraction(size) for name, size in SCALES.items()}
_SCALES |= {"halves": Fraction(1, 2), "tens": Fraction(10)}
_SCALES |= dict.fromkeys("万萬", Fraction(10**4)) | dict.fromkeys("亿億", Fraction(10**8))
_SCALE = re.compile(rf"({'|'.join(_SCALES)})s?(?![a-z])")
_ASKED_SCALE = re.compile(
    rf"(?:how many(?: more)?|[(,] ?in|answer in|多少|[几幾]|[(（] *[)）]) ?{_SCALE.pattern}(?!分之)"
)
_ASKS_HOW_COLD = re.compile(r"how (?:many degrees|far) below|零下 ?(?:多少|几)")
_CLOCK_TIME = re.compile(r"[0-9]{1,2}[:：][0-5][0-9]")
_EXACT = Fraction(0)


def read_number(text: str, expected: Answer | None, problem: Problem | None) -> StatedAnswer:
    """The value keeps its own scale and unit where that gives `expected`."""
    cell = _Cell(text, problem)
    if expected is not None and same_answer(expected, cell.value, cell.tolerance):
        return StatedAnswer(cell.value, cell.tolerance)
    return cell.as_asked()


class _Cell:
    """A cell that parsed whole. `value` is as it is written, and may be off by `tolerance`."""

    def __init__(self, text: str, problem: Problem | None) -> None:
        self._text, self._problem = text, problem
        tree, self._numbers = parse_cell(text, problem)
        lead, value, unit = tree.children
        self._written = self._source(value)
        self._unit = [child for child in unit.children if not hasattr(child, "children")]
        self._marks = {token.type: token.value for token in self._unit}
        before = [token.type for token in _tokens(lead) if token.type != "STOP"]
        if before and before[-1] not in ("LINK", "EQUALS", "COLON"):
            raise DataError(UNSURE)  # "see page 12"
        if before and before[-1] == "LINK" and re.match("[-–] ", self._written):
            raise DataError("its dash may be a minus sign; give the number alone")
        restated = [
            number
            for note in unit.find_data("note")
            if not {"PRECISION", "MARKS"} & {token.type for token in _tokens(note)}
            for child in note.children
            if not isinstance(child, str)
            for number in self._stated_by(child)
        ]
        (self.value, self.tolerance), *sums = self._stated_by(value)
        scales = _SCALE.findall(f"{self._written} {self._marks.get('SCALE', '')}".lower())
        self._scale = scales[-1] if scales else ""
        if "SCALE" in self._marks:
            self.value, self.tolerance = self.value * _SCALES[self._scale], _EXACT
        if "BELOW_ZERO" in self._marks:
            self.value = -abs(self.value)
        for number, tolerance in restated + sums:  # such as the 91 ÷ 7 of `13 (91 ÷ 7)`
            if not same_answer(number, self.value, max(tolerance, self.tolerance)):
                raise DataError("it has two numbers that differ; give the answer alone")

    def as_asked(self) -> StatedAnswer:
        """`5 dozen` is 5 if the question is how many dozen, and `50 cents` may be 0.5 dollars."""
        question = self._problem.text.lower() if self._problem else ""
        is_cold = "BELOW_ZERO" in self._marks or "零下" in self._written
        if is_cold and _ASKS_HOW_COLD.search(question):
            return StatedAnswer(-self.value, self.tolerance)
        if self._scale:
            asked = _asked_scale(self._problem) if self._problem else None
            is_quarters = self._scale == "quarter" and "SCALE" in self._marks
            if is_quarters and not (asked or "fraction" in question):
                raise DataError("its quarters may be coins or fourths; give the number alone")
            count = _SCALE.sub("", self._written.lower()) if asked == _SCALES[self._scale] else ""
            return StatedAnswer(self.value / (asked or 1), rounding_tolerance(count))
        unit = "".join(token.value for token in self._unit if token.type != "STOP")
        factor = factor_to_asked_unit("$" if "$" in self._written else unit, question)
        return StatedAnswer(self.value * factor, self.tolerance if factor == 1 else _EXACT)

    def _stated_by(self, value: ParseTree) -> list[tuple[Fraction, Fraction]]:
        """Return a value with its tolerance, and then that of any sum which is said to give it."""
        tokens, source = _tokens(value), self._source(value)
        kinds = [token.type for token in tokens if token.type != "CURRENCY"]
        numbers = [self._numbers[token.start_pos] for token in tokens if token.type == "NUMBER"]
        if kinds == ["NUMBER"]:
            return [(numbers[0], rounding_tolerance(source))]
        if kinds == ["MINUS", "NUMBER"] and numbers[0] >= 0:
            return [(-numbers[0], rounding_tolerance(source))]
        if kinds == ["NUMBER", "MINUS", "NUMBER"] and numbers[0] < numbers[1]:
            raise DataError(RANGE)
        if kinds.count("COLON") > 1 + kinds.count("EQUALS"):
            raise DataError(NOT_ONE_NUMBER)
        if _CLOCK_TIME.search(source) and not (self._problem and asks_for_ratio(self._problem)):
            raise DataError(CLOCK)
        equation = parse_equation(" ".join(map(self._in_digits, tokens)))
        worked = evaluate(equation.expression)
        if len(numbers) == 1 and worked > 0 and "/" not in source:
            raise DataError("its brackets may make it negative; give the number alone")
        if equation.result is None:
            return [(worked, _EXACT)]
        return [
            (equation.result, rounding_tolerance(re.split("[=≈]", source)[-1])),
            (worked, _EXACT),
        ]

    def _in_digits(self, token: Token) -> str:
        """Spell a token for the equation parser, which would take a word for an unknown."""
        if token.type == "NUMBER" and re.search(r"[^\W\d]", token.value):
            return f"({self._numbers[token.start_pos]})"
        return {"MINUS": "-", "CURRENCY": ""}.get(token.type, str(token.value))

    def _source(self, tree: ParseTree) -> str:
        tokens = _tokens(tree)
        return self._text[tokens[0].start_pos : tokens[-1].end_pos]


def _asked_scale(problem: Problem) -> Fraction | None:
    """Return what the answer counts in. A 万 that the quantities leave out is such a scale too."""
    names = _ASKED_SCALE.findall(problem.text.lower()) or [
        piece.lstrip()[0]
        for piece in problem.between_quantities()[1:]
        if piece.lstrip()[:1] in _SCALES
    ]
    return _SCALES[names[-1]] if names else None


def _tokens(tree: ParseTree) -> list[Token]:
    return list(tree.scan_values(lambda _: True))
