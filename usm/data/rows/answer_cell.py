"""Gives a parsed answer cell its value, on the scale that the problem asks for."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, cast

from usm.data.rows.answer_grammar import CLOCK, NOT_ONE_NUMBER, RANGE, UNSURE, parse_cell
from usm.data.text.asked import asks_for_ratio
from usm.data.text.problem import Problem
from usm.equations.tree import evaluate
from usm.equations.units import factor_to_asked_unit
from usm.equations.written import parse_equation
from usm.errors import DataError

if TYPE_CHECKING:
    from lark import ParseTree, Token

_PARTS = "halves third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SCALES = {name: Fraction(1, size) for size, name in enumerate(_PARTS.split(), start=2)}
_SCALES |= {"quarter": Fraction(1, 4), "hundredth": Fraction(1, 100), "tens": Fraction(10)}
_SCALES |= {"dozen": Fraction(12), "hundred": Fraction(100), "thousand": Fraction(1000)}
_SCALES |= {"million": Fraction(10**6), "billion": Fraction(10**9)}
_SCALES |= dict.fromkeys("万萬", Fraction(10**4)) | dict.fromkeys("亿億", Fraction(10**8))
_SCALE = re.compile(rf"({'|'.join(_SCALES)})s?(?![a-z])")
_ASKED_SCALE = re.compile(
    rf"(?:how many(?: more)?|[(,] ?in|answer in|多少|[几幾]|[(（] *[)）]) ?{_SCALE.pattern}(?!分之)"
)
_ASKS_HOW_COLD = re.compile(r"how (?:many degrees|far) below|零下 ?(?:多少|几)")
_CLOCK_TIME = re.compile(r"[0-9]{1,2}[:：][0-5][0-9]")


class Reading(NamedTuple):
    """`digits` is the number as it is written, if the value is that number and nothing more."""

    value: Fraction
    digits: str = ""


class AnswerCell:
    """A cell that parsed whole. `notes` should restate its value: the 91 ÷ 7 of `13 (91 ÷ 7)`."""

    def __init__(self, text: str, problem: Problem | None) -> None:
        self._text, self._problem = text, problem
        self._question = problem.text.lower() if problem else ""
        tree, self._numbers = parse_cell(text, problem)
        lead, self._value, unit = cast("list[ParseTree]", tree.children)
        self._unit = [token for token in unit.children if isinstance(token, str)]
        before = [token.type for token in _tokens(lead) if token.type != "STOP"]
        if before and before[-1] not in ("LINK", "EQUALS", "COLON"):
            raise DataError(UNSURE)  # "see page 12"
        if before and before[-1] == "LINK" and re.match("[-–] ", self._source(self._value)):
            raise DataError("its dash may be a minus sign; give the number alone")
        restated = [
            child
            for note in unit.find_data("note")
            if not {"PRECISION", "MARKS"} & {token.type for token in _tokens(note)}
            for child in note.children
            if not isinstance(child, str)
        ]
        self.notes: list[Reading] = []
        for restatement in restated:
            self.notes.append(self._evaluate(restatement))
        value, digits = self._evaluate(self._value)
        if self._has("SCALE"):
            value, digits = value * _SCALES[self._scale_word()], ""
        self.as_written = Reading(-abs(value) if self._has("BELOW_ZERO") else value, digits)

    def as_asked(self) -> Reading:
        """`5 dozen` is 5 if the question is how many dozen, and `50 cents` may be 0.5 dollars."""
        value, digits = self.as_written
        source = self._source(self._value)
        if (self._has("BELOW_ZERO") or "零下" in source) and _ASKS_HOW_COLD.search(self._question):
            return Reading(-value, digits)
        if word := self._scale_word():
            asked = _asked_scale(self._problem) if self._problem else None
            if (
                word == "quarter"
                and self._has("SCALE")
                and not (asked or "fraction" in self._question)
            ):
                raise DataError("its quarters may be coins or fourths; give the number alone")
            count = _SCALE.sub("", source.lower()) if asked == _SCALES[word] else ""
            return Reading(value / (asked or 1), count)
        words = [self._source(token) for token in self._unit if token.type != "STOP"]
        factor = factor_to_asked_unit("$" if "$" in source else "".join(words), self._question)
        return Reading(value * factor, digits if factor == 1 else "")

    def _evaluate(self, value: ParseTree) -> Reading:
        tokens, source = _tokens(value), self._source(value)
        kinds = [token.type for token in tokens if token.type != "CURRENCY"]
        numbers = [self._numbers[_span(token)[0]] for token in tokens if token.type == "NUMBER"]
        if kinds == ["NUMBER"]:
            return Reading(numbers[0], source)
        if kinds == ["MINUS", "NUMBER"] and numbers[0] >= 0:
            return Reading(-numbers[0], source)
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
            return Reading(worked)
        self.notes.append(Reading(worked))
        return Reading(equation.result, re.split("[=≈]", source)[-1])

    def _in_digits(self, token: Token) -> str:
        """Spell a token for the equation parser, which would take a word for an unknown."""
        source = self._source(token)
        if token.type == "NUMBER" and re.search(r"[^\W\d]", source):
            return f"({self._numbers[_span(token)[0]]})"
        return {"MINUS": "-", "CURRENCY": ""}.get(token.type, source)

    def _scale_word(self) -> str:
        words = [self._source(token) for token in self._unit if token.type == "SCALE"]
        found = _SCALE.findall(" ".join([self._source(self._value), *words]).lower())
        return found[-1] if found else ""

    def _has(self, kind: str) -> bool:
        return any(token.type == kind for token in self._unit)

    def _source(self, node: ParseTree | Token) -> str:
        tokens = [node] if isinstance(node, str) else _tokens(node)
        return self._text[_span(tokens[0])[0] : _span(tokens[-1])[1]]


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


def _span(token: Token) -> tuple[int, int]:
    return token.start_pos or 0, token.end_pos or 0
