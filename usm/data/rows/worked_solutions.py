"""A worked solution in prose, as GSM8K and chat logs have them: its answer and its equation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from usm.data.rows.alignment import align
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.equations.numerals import DECIMAL, decimal_value
from usm.equations.steps import join_steps
from usm.equations.tree import Expression, Number, Operation, Slot, walk
from usm.equations.written import parse_equation
from usm.errors import DataError, EquationError

MAX_CHARACTERS = 20_000

_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_ANNOUNCED = re.compile(
    r"(?:\banswer(?: is\b|\W{0,3}[:=])|答案?[是为：:])[ :：*]*\n?(.+?)(?=\. +[A-Z]|[。\n]|$)", re.I
)
_TAGGED = re.compile(r"<answer>([^<]*)</answer>")
_NUMBER_OR_LETTER = re.compile(r"[0-9]|^\W*[A-Z]\W*$")
_CHECK = re.compile(
    r"(?:^|(?<=[.。!])|(?<=[0-9] ))[ (*#]*(?:(?:let's|let (?:us|me)|we can|now|to|as a|quick) )*"
    r"(?:(?:double[- ])?check|verif(?:y|ication)|confirm)(?:ing)?(?: (?:the|our|my|this|that|it))?"
    r"(?: (?:answer|result|work|solution))?\**(?: ?[:,.\n]| (?:by|with)\b)|(?:检验|验算|驗算)[:：]",
    re.I | re.M,
)
_WITHDRAWAL = re.compile(
    r"(?is)(?:\b(?:wait|oops|actually|correction|mistake|(?:is|was|'s) (?:wrong|incorrect))\b|不对)"
    r".{0,500}?[0-9]"
)
ANNOTATION = re.compile("<<([^<>]*)>>")
_NUMBER = r"[$€£]?(?:[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?|\.[0-9]+)%?"
_TERM = rf"\(*{_NUMBER}(?: [A-Za-z]{{2,}}(?:/[a-z]+)?){{0,3}}\)*"
_SUM = re.compile(
    rf"(?<![\w.,)$/*+×÷^-])(?<![-+*/×÷^] ){_TERM}(?:(?: ?[-+*/×÷xX·^–] ?|(?=\()){_TERM}){{1,30}}"
    rf" ?= ?-?{_NUMBER}(?:/[0-9]+)?(?![0-9]|[.,][0-9]| ?[-+*/×÷] ?[0-9(]|[a-z]\b)"
)
_RESTATEMENT = re.compile(r"<<[0-9.]+=[0-9.]+>>")
# What a solution may know without being told: small counts, conversions, coins and π.
_COMMON_KNOWLEDGE = {
    *(*range(13), 14, 16, 24, 30, 31, 36, 52, 60, 100, 180, 360, 365, 1000, 2000, 3600, 5280),
    *map(Fraction, ["0.01", "0.05", "0.1", "0.25", "0.5", "3.14"]),
}
_RESULT = re.compile(rf"= ?[$€£]?(?:<<[^<>]*>>)?({DECIMAL})(?![0-9]|[.,][0-9]| ?[-+*/×÷x(])")


def without_asides(solution: str) -> str:
    """Leave out a model's thinking and a closing check, whose numbers are not the answer."""
    if len(solution) > MAX_CHARACTERS:
        return solution
    solution = solution.rpartition("</think>")[2].strip() or solution
    check = _CHECK.search(solution)
    if not check or not re.search("[0-9]", before := solution[: check.start()].rstrip()):
        return solution
    rest = solution[check.end() :]
    is_answered_anew = "####" in rest or any(re.search("[0-9]", mark[1]) for mark in _marked(rest))
    return f"{before}\n{rest}" if is_answered_anew else before


def final_answer(solution: str) -> str | None:
    """Return the last thing that the solution marks as its answer, unless it takes that back."""
    if len(solution) > MAX_CHARACTERS:
        raise DataError(f"it is over the limit of {MAX_CHARACTERS:,} characters")
    if marked := re.findall(r"(?<!#)####[ \t]*(.+)(?:\nThe answer is.*)?\s*\Z", solution):
        return str(marked[-1]).strip()
    if not (found := _marked(solution)):
        return None
    last = max(found, key=lambda match: (bool(_NUMBER_OR_LETTER.search(match[1])), match.start(1)))
    return None if _WITHDRAWAL.search(solution, last.end()) else last[1].strip(' *"\n').rstrip(".")


def _marked(solution: str) -> list[re.Match[str]]:
    return [
        match for pattern in (_BOXED, _TAGGED, _ANNOUNCED) for match in pattern.finditer(solution)
    ]


def sums_in(solution: str) -> list[str]:
    """Return each `3+4=7`, in order. A line with `<<..>>` annotations gives only those."""
    sums = []
    for line in solution.splitlines():
        if annotated := ANNOTATION.findall(line := _RESTATEMENT.sub("", line)):
            sums += annotated
        elif "=" in line and len(line) < 1000:
            try:
                sums += _SUM.findall(without_markup(line))
            except DataError:
                continue  # the other lines may still reach the answer
    return sums


def join_sums(sums: Sequence[str], problem: Problem) -> Expression | None:
    """Join the sums into one equation with slots, passing over any that do not parse."""
    steps = []
    for written in sums:
        with suppress(EquationError):
            if not (step := parse_equation(written)).remainder:
                steps.append(step)
    joined = join_steps(steps, problem.values) if steps else None
    if not isinstance(joined, Operation):
        return None
    return _unfolded(align(joined, problem.quantities), problem)


def uses_known_numbers(equation: Expression, problem: Problem, solution: str) -> bool:
    """Say whether every number comes from the text or from common knowledge.

    Any other was worked out in words or by algebra, and a solver could only learn it by heart.
    """
    constants = {node.value for node in walk(equation) if isinstance(node, Number)}
    if constants:
        constants -= _numbers(DECIMAL, problem.text)  # ordinals and dates are no quantities
    results = _numbers(_RESULT, solution) if constants else set()
    has_slots = any(isinstance(node, Slot) for node in walk(equation))
    # A step's result is no common knowledge, but for those that words like "double" imply.
    return has_slots and constants <= _COMMON_KNOWLEDGE - (results - {1, 2, 7, 60, 100})


def _numbers(pattern: str | re.Pattern[str], text: str) -> set[Fraction]:
    return {decimal_value(number) for number in re.findall(pattern, text) if len(number) < 30}


def _unfolded(node: Expression, problem: Problem) -> Expression:
    """Rewrite constants that come from a quantity: 0.8 from "20% off", 0.75 from "75 cents"."""
    if isinstance(node, Operation):
        left, right = _unfolded(node.left, problem), _unfolded(node.right, problem)
        return Operation(node.operator, left, right)
    for index, quantity in enumerate(problem.quantities if isinstance(node, Number) else ()):
        if quantity.is_percent and node == Number(1 + quantity.value):
            return Operation("+", Number(Fraction(1)), Slot(index))
        if quantity.is_percent and node == Number(1 - quantity.value):
            return Operation("-", Number(Fraction(1)), Slot(index))
        is_in_cents = problem.text.startswith((" cent", "-cent"), quantity.end)
        if is_in_cents and node == Number(quantity.value / 100):
            return Operation("/", Slot(index), Number(Fraction(100)))
    return node
