"""Reads an equation cell. Steps, programs and proportions need the problem or its answer."""

import re
from fractions import Fraction

from usm.data.text.problem import Problem
from usm.equations.functions import InexpressibleError, nested
from usm.equations.lexer import check_length
from usm.equations.numerals import DECIMAL, decimal_value, in_ascii
from usm.equations.rearrange import UNKNOWN, solve
from usm.equations.steps import join_steps
from usm.equations.tree import Expression, Number, Operation, evaluate
from usm.equations.written import WrittenEquation, parse_equation
from usm.errors import EquationError

_BETWEEN_STEPS = re.compile(r"[;；\n]|→|=>|(?<==)([^=,，]+)(?:, (?:then |so )?|，)(?=[^=]+=)")
_LEGEND = re.compile(r"\s*[A-Za-z] ?: ?[A-Za-z][^=]{2,}")  # "x: the larger number"
_PROPORTION = re.compile(
    " ?[:：∶] ?".join([f"({DECIMAL})", f"({DECIMAL}) ?= ?({DECIMAL})", f"({DECIMAL})"])
)
_RATIO_OF_SUMS = re.compile("[-+*/0-9.() ]+[:：∶][-+*/0-9.() ]+")
_CLOCK_TIME = r"(?<![0-9:.])[0-2]?[0-9]:[0-5][0-9](?![0-9:.])"
_PROGRAM = re.compile(r"[a-z_]+\([^()]*\)\||[a-z_]+\([^()]*\bn[0-9]")
_HYPHENED = re.compile("[0-9]+-[0-9]+/[0-9]+")
_DERIVED = re.compile(r"[a-z]\([^()]*[,(]|[A-Z][(\[]|\bconst_| % |=[^=]*(?:[:：∶]|[0-9] ?r ?0)")
_UNKNOWN_LETTER = re.compile(
    r"(?<![A-Za-z(/])[a-fi-kn-qt-wyz](?![A-Za-z.)])|x(?! ?[0-9(])(?<![a-z]x)(?![a-z])"
)


def is_derived(text: str) -> bool:
    """Say whether the equation is built from steps, calls or ratios, and so may be misread."""
    return bool(_DERIVED.search(text)) or len(_split(text)) > 1


def read_equation(text: str, problem: Problem, answer: Fraction | None) -> WrittenEquation:
    """Raises `InexpressibleError` for a sound equation that no solver could write."""
    check_length(text)
    text = in_ascii(text)
    if ":" in text and _has_clock_times(text, problem):
        raise InexpressibleError("it works with times of day; write them in hours or minutes")
    if _PROGRAM.match(text):
        text = nested(text, re.findall(DECIMAL, problem.text))
    if _HYPHENED.search(text):  # a mixed number of the text, such as "2-1/2", is no subtraction
        mixed = {problem.text[quantity.start : quantity.end] for quantity in problem.quantities}
        text = _HYPHENED.sub(lambda hit: hit[0].replace("-", " " if hit[0] in mixed else "-"), text)
    steps = [step for step in _split(text) if not _LEGEND.fullmatch(step)] or [text]
    if len(steps) > 1:
        return _from_steps(steps, problem, answer)
    if proportion := _PROPORTION.fullmatch(steps[0]):
        return _from_proportion(list(map(decimal_value, proportion.groups())), problem, answer)
    if all(map(_RATIO_OF_SUMS.fullmatch, sides := steps[0].split("="))) and len(sides) == 2:
        raise InexpressibleError("it is a proportion whose terms the text does not give")
    return _as_asked(parse_equation(steps[0]), answer)


def _has_clock_times(text: str, problem: Problem) -> bool:
    """The colons of `10:50 - 7:30` are no divisions, nor is that of a time which the text gives."""
    given = {problem.text[quantity.start : quantity.end] for quantity in problem.quantities}
    is_span = re.search(f"{_CLOCK_TIME} ?[-+–] ?{_CLOCK_TIME}", text)
    return bool(is_span or given.intersection(re.findall(_CLOCK_TIME, text)))


def _split(text: str) -> list[str]:
    if text.count("=") < 2 and not re.search("[;；\n]", text):
        return [text]
    lines = _BETWEEN_STEPS.sub(lambda gap: f"{gap[1] or ''}\n", text)
    return list(filter(None, map(str.strip, lines.split("\n"))))


def _from_steps(written: list[str], problem: Problem, answer: Fraction | None) -> WrittenEquation:
    steps: list[WrittenEquation] = []
    named: dict[str, str] = {}
    for place, step in enumerate(written, start=1):
        name, _, definition = step.partition("=")
        is_named = re.fullmatch(r"[A-Za-z]\w*\s*", name)
        body = definition if is_named else step
        body = re.sub(r"(?<![\w.])[A-Za-z]\w*", lambda word: named.get(word[0], word[0]), body)
        if _UNKNOWN_LETTER.search(body):
            raise EquationError("it is a system of equations; give one equation in one unknown")
        if re.search("[0-9] ?: ?[0-9].*=.*:|hh:mm", body):
            raise InexpressibleError("a step is a proportion or a time of day, not a sum")
        parsed = parse_equation(body)
        steps += parsed.readings() if place < len(written) else [_as_asked(parsed, answer)]
        if is_named and not parsed.remainder:
            value = evaluate(steps[-1].expression)
            named[name.strip()] = f"({value.numerator})" if value.denominator == 1 else f"({value})"
    return WrittenEquation(join_steps(steps, problem.values), steps[-1].result)


def _as_asked(equation: WrittenEquation, answer: Fraction | None) -> WrittenEquation:
    """Only the answer says what `50/8=6 r2` asks for: 6, 7 or 2."""
    if not equation.remainder:
        return equation
    fitting = [reading for reading in equation.readings() if evaluate(reading.expression) == answer]
    if len(fitting) != 1:
        raise InexpressibleError("it does not say whether the quotient or the remainder is meant")
    return fitting[0]


def _from_proportion(
    terms: list[Fraction], problem: Problem, answer: Fraction | None
) -> WrittenEquation:
    """Solve `2:3=12:18` for the term that was asked for, which the text and the answer show."""
    first, second, third, fourth = terms
    if first * fourth != second * third or not all(terms):
        raise EquationError("its two ratios differ in value")
    is_reduced = third == (first / second).numerator  # 425:300=17:12
    asks_for_ratio = answer == first / second or (
        answer is None and is_reduced and {first, second} == set(problem.values)
    )
    if asks_for_ratio and {first, second} <= set(problem.values):
        return WrittenEquation(Operation("/", Number(first), Number(second)))
    asked = [
        place
        for place, term in enumerate(terms)
        if (term not in problem.values if answer is None else term == answer)
        and set(terms[:place] + terms[place + 1 :]) <= set(problem.values)
    ]
    if not asked:
        raise InexpressibleError("it is a proportion whose terms the text does not give")
    leaves: list[Expression] = [Number(term) for term in terms]
    leaves[asked[-1]] = UNKNOWN
    return WrittenEquation(
        solve(Operation("*", leaves[0], leaves[3]), Operation("*", leaves[1], leaves[2]))
    )
