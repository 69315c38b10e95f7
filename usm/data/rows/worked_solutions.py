"""A worked solution in prose, as GSM8K and chat logs have them: its answer and its equation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from usm.data.rows.alignment import align
from usm.data.rows.answers import value_of
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import Problem
from usm.data.text.quantity import Quantity
from usm.equations.numerals import DECIMAL, decimal_value
from usm.equations.steps import join_steps
from usm.equations.tree import Expression, Number, Operation, Slot, leaves, map_leaves
from usm.equations.written import parse_equation
from usm.errors import DataError, EquationError

MAX_CHARACTERS = 20_000
_MOST_CHECKS = 4  # closing sentences that may be a check

_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_ANNOUNCED = re.compile(
    r"(?:\banswer(?: is\b|\W{0,3}[:=])|答案?[是为：:])[ :：*]*\n?(.+?)(?=\. +[A-Z]|[。\n]|$)", re.I
)
_TAGGED = re.compile(r"<answer>([^<]*)</answer>")
_HASHED = re.compile(r"^####[ \t]*(-?[$€£]?[0-9][0-9,./]*(?<!\.)%?) *$", re.M)
_NUMBER_OR_LETTER = re.compile(r"[0-9]|^\W*[A-Z]\W*$")
_CHECK = re.compile(
    r"(?:^|(?<=[.。!])|(?<=[0-9] ))[ (*#]*(?:(?:let's|let (?:us|me)|we can|now|to|as a|quick) )*"
    r"(?:(?:double[- ])?check|verif(?:y|ication)|confirm)(?:ing)?(?: (?:the|our|my|this|that|it))?"
    r"(?: (?:answer|result|work|solution))?\**(?: ?[:,.\n]| (?:by|with)\b)|(?:检验|验算|驗算)[:：]",
    re.I | re.M,
)
_WITHDRAWAL = re.compile(
    r"(?is)(?:\b(?:wait|oops|correction|(?:my|made a) mistake|(?:is|was|'s) (?:wrong|incorrect)"
    r"|(?:no|actually)(?=[.,!]))\b|不对).{0,500}?[0-9]"
)
_SENTENCE_GAP = re.compile(r"\n|(?<=[a-z0-9]{2}[.。]) +(?=[A-Z])|(?<=。)(?=.)")
_CONCLUDES = re.compile(r"(?:so|therefore|thus|hence)\b[^=]*[0-9][^=]*|(?:所以|因此)[^=]+", re.I)
_ASIDE = re.compile(
    r"(?i)\W*(?:(?:if|had|suppose)\b[^.]*\b(?:would|were|instead)|note|bonus|tip|alternatively)\b"
)
_PARTIAL = re.compile(r"(?i)\b(?:step|part) \w+ $")
_TWO_ANSWERS = "it states two answers and withdraws neither; end it with '#### ' and one"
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
    is_marked = "####" in rest or any(re.search("[0-9]", mark[1]) for mark in _marked(rest))
    is_answered_anew = is_marked or _WITHDRAWAL.search(rest)
    return f"{before}\n{rest}" if is_answered_anew else before


def without_undoing(solution: str, quantities: Sequence[Quantity]) -> str:
    """Leave out what follows the answer: a remark, or a check in whatever words.

    A check leads back to a quantity. It follows a conclusion, or has an earlier sum's numbers.
    """
    given = [quantity.value for quantity in quantities]
    if len(solution) > MAX_CHARACTERS or "####" in solution.rpartition("\n")[2]:
        return solution
    return _up_to_statement(_without_check(solution, given), given)


def _without_check(solution: str, given: list[Fraction]) -> str:
    if "=" not in solution.rpartition("\n")[2]:
        return solution
    for gap in reversed(list(_SENTENCE_GAP.finditer(solution))[-_MOST_CHECKS:]):
        before, closing = solution[: gap.start()].rstrip(), solution[gap.end() :]
        sums = sums_in(closing)
        if not (sums and _numbers(_RESULT, sums[-1]) & {*given}) or _WITHDRAWAL.search(closing):
            break
        numbers = _numbers(DECIMAL, sums[0])
        is_undoing = len(numbers) > 2 and all(given.count(number) < 2 for number in numbers)
        if is_undoing and numbers in [_numbers(DECIMAL, step) for step in sums_in(before)]:
            return before
        if _CONCLUDES.fullmatch(_SENTENCE_GAP.split(before)[-1]):
            return before
    return solution


def _up_to_statement(solution: str, given: list[Fraction]) -> str:
    """A sentence that repeats a result states the answer, unless a new quantity is used later."""
    if "=" not in solution or _marked(solution):
        return solution
    for gap in list(_SENTENCE_GAP.finditer(solution))[-_MOST_CHECKS:]:
        before, rest = solution[: gap.start()].rstrip(), solution[gap.end() :]
        sentence, results = _SENTENCE_GAP.split(before)[-1], _RESULT.findall(before)
        unused = {*given} - _numbers(DECIMAL, before)
        if "=" in sentence or not results or unused & _numbers(DECIMAL, rest):
            continue
        stated, later = _numbers(DECIMAL, results[-1]), _numbers(DECIMAL, conclusion(rest))
        if not stated <= _numbers(DECIMAL, sentence) or _WITHDRAWAL.search(rest):
            continue
        if _ASIDE.match(rest) or not re.search("[0-9]", rest):
            return before
        if not stated <= later:
            raise DataError(_TWO_ANSWERS)
    return solution


def conclusion(text: str) -> str:
    """Return the end of a solution that marks no answer: its last sentence or its last result."""
    if len(text) < 12 and "=" not in text:
        return text
    last = _SENTENCE_GAP.split(text.strip())[-1]
    if len(last) < len(text.strip()) and "=" not in text:
        return text  # several lines of answers, not of work
    is_sum = re.search(r"[0-9)][^=0-9(]{0,40}[-+*/×÷x] ?[$0-9(][^=]*=[^)]*(?:\(.*)?$", last[-300:])
    return re.sub("^.*>>", "", last.rpartition("=")[2]).strip() if is_sum else last


def final_answer(solution: str) -> str | None:
    """Return what the solution marks as its answer, unless it takes that back.

    A later mark replaces only a step's answer, or one that was withdrawn. `####` always stands.
    """
    if len(solution) > MAX_CHARACTERS:
        raise DataError(f"it is over the limit of {MAX_CHARACTERS:,} characters")
    if marked := re.findall(r"(?<!#)####[ \t]*(.+)(?:\nThe answer is.*)?\s*\Z", solution):
        return str(marked[-1]).strip()
    if not (found := _marked(solution)):
        return None
    last = max(found, key=lambda match: (bool(_NUMBER_OR_LETTER.search(match[1])), match.start(1)))
    if _WITHDRAWAL.search(solution, last.end()):
        return None
    standing = [
        mark
        for mark in found
        if not _WITHDRAWAL.search(solution, mark.end(), last.end())
        and not _PARTIAL.search(solution, max(0, mark.start() - 20), mark.start())
    ]
    values = (value_of(without_markup(mark[1].strip(' *"'))) for mark in standing)
    if len(standing) > 1 and len({*values} - {None}) > 1 and last.re is not _HASHED:
        raise DataError(_TWO_ANSWERS)
    return last[1].strip(' *"\n').rstrip(".")


def _marked(solution: str) -> list[re.Match[str]]:
    return [
        match
        for pattern in (_BOXED, _TAGGED, _ANNOUNCED, _HASHED)
        for match in pattern.finditer(solution)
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
    aligned = align(joined, problem.quantities)
    return map_leaves(aligned, Number, lambda constant: _from_quantity(constant, problem))


def uses_known_numbers(equation: Expression, problem: Problem, solution: str) -> bool:
    """Say whether every number comes from the text or from common knowledge.

    Any other was worked out in words or by algebra, and a solver could only learn it by heart.
    """
    constants = {constant.value for constant in leaves(equation, Number)}
    if constants:
        constants -= _numbers(DECIMAL, problem.text)  # ordinals and dates are no quantities
    results = _numbers(_RESULT, solution) if constants else set()
    has_slots = bool(leaves(equation, Slot))
    # A step's result is no common knowledge, but for those that words like "double" imply.
    return has_slots and constants <= _COMMON_KNOWLEDGE - (results - {1, 2, 7, 60, 100})


def _numbers(pattern: str | re.Pattern[str], text: str) -> set[Fraction]:
    return {decimal_value(number) for number in re.findall(pattern, text) if len(number) < 30}


def _from_quantity(constant: Number, problem: Problem) -> Expression:
    """Rewrite a constant that comes from a quantity: 0.8 from "20% off", 0.75 from "75 cents"."""
    for index, quantity in enumerate(problem.quantities):
        if quantity.is_percent and constant.value == 1 + quantity.value:
            return Operation("+", Number(Fraction(1)), Slot(index))
        if quantity.is_percent and constant.value == 1 - quantity.value:
            return Operation("-", Number(Fraction(1)), Slot(index))
        is_in_cents = problem.text.startswith((" cent", "-cent"), quantity.end)
        if is_in_cents and constant.value == quantity.value / 100:
            return Operation("/", Slot(index), Number(Fraction(100)))
    return constant
