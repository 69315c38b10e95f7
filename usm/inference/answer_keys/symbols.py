"""What the search may use for a key, beside `+ - * /` and the problem's quantities.

Some constant or operator reaches almost any key by chance. So one is allowed only if it explains
clearly more of the bank's keys than of decoys, which are the same keys with one digit changed.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.data.text.asked import asks_for_percent
from usm.data.text.problem import Problem
from usm.data.text.question import split_question
from usm.equations.answer import Compound
from usm.equations.numerals import format_number
from usm.equations.search import OPERATOR_COST, FoundEquation, SearchTask, missing_numbers, search
from usm.equations.tree import SCHOOL_OPERATORS, Operation, walk
from usm.equations.units import conversion_factors

MOST_CONSTANTS = 6  # for the whole bank

_MOST_FACTORS = 3  # between the units of one problem
# The excess over the decoys, in standard deviations. Thousands of constants could be lucky.
_OPERATOR_EXCESS, _CONSTANT_EXCESS = 2.7, 3.5
_LIGHT = 0.3  # the cost of leaving out a quantity that is often left out
_COMPARES = re.compile(
    r"\b(?:(?:larg|great|high|small|low|long|short|tall|bigg|heavi|light|cheap|old|young|fast|slow)"
    r"e(?:r|st)|fewest|most|least|maximum|minimum)\b|[最较]"
)


class AnswerKey(NamedTuple):
    """A problem's answer key, and how far from it a right value may lie."""

    problem: Problem
    answer: Fraction | Compound
    tolerance: Fraction

    @classmethod
    def of(cls, row: Row) -> "AnswerKey":
        assert row.problem and row.answer is not None
        return cls(row.problem, row.answer, row.tolerance)

    @property
    def number(self) -> Fraction:
        """The search reaches only plain numbers, so `forms.py` takes any other key apart."""
        assert isinstance(self.answer, Fraction)
        return self.answer


class SearchSymbols(NamedTuple):
    """Tokens of constants, and of school operators."""

    constants: Sequence[str] = ("1",)
    operators: Sequence[str] = ()


def task_of(key: AnswerKey, symbols: SearchSymbols) -> SearchTask:
    problem, values = key.problem, key.problem.values
    question = " ".join(split_question(problem)[1])
    factors = conversion_factors(problem.text)[:_MOST_FACTORS]
    if asks_for_percent(problem):
        factors.append(Fraction(100))
    # The larger of two quantities would otherwise explain every quantity that is left out.
    barred = () if _COMPARES.search(question) else ("max", "min")
    near = min(1e-4, abs(float(key.number)) / 100)  # as answers are scored
    return SearchTask(
        values,
        [
            _LIGHT
            if quantity.in_words or quantity.value == 1 or values.count(quantity.value) > 1
            else 1.0
            for quantity in problem.quantities
        ],
        key.number,
        max(float(key.tolerance), near) if key.tolerance else 0.0,
        list(dict.fromkeys([*map(Fraction, symbols.constants), *factors])),
        [operator for operator in symbols.operators if operator not in barred],
    )


def survey(
    keys: Iterable[AnswerKey], known: SearchSymbols, *, with_operators: bool
) -> SearchSymbols:
    """Add to the known symbols those that the keys call for."""
    plain = (key for key in keys if isinstance(key.answer, Fraction))
    # One sum in many wordings is one coincidence.
    distinct = list({(frozenset(key.problem.values), key.answer): key for key in plain}.values())
    unexplained = _unexplained(distinct, known)
    if with_operators:
        excess = _excess(*_explanations(unexplained, _explaining_operators))
        wanted = {
            *known.operators,
            *(operator for operator in excess if excess[operator] >= _OPERATOR_EXCESS),
        }
        known = known._replace(
            operators=[operator for operator in SCHOOL_OPERATORS if operator in wanted]
        )
        unexplained = _unexplained(unexplained, known)
    constants = dict.fromkeys([*known.constants, *_common_constants(unexplained)])
    return known._replace(constants=list(constants)[:MOST_CONSTANTS])


def _unexplained(keys: Iterable[AnswerKey], symbols: SearchSymbols) -> list[AnswerKey]:
    return [key for key in keys if not any(map(is_plain, search(task_of(key, symbols))))]


def is_plain(found: FoundEquation) -> bool:
    """Say whether it neither repeats a quantity, nor leaves out one that counts, nor the like."""
    return found.cost - OPERATOR_COST * len(_operators_in(found)) < 0.99


def _operators_in(found: FoundEquation) -> list[str]:
    return [node.operator for node in walk(found.equation) if isinstance(node, Operation)]


def _explaining_operators(key: AnswerKey) -> set[str]:
    found = search(task_of(key, SearchSymbols((), SCHOOL_OPERATORS)))
    simplest = [_operators_in(candidate) for candidate in found if is_plain(candidate)]
    return {operators[0] for operators in simplest if len(operators) == 1}.intersection(
        SCHOOL_OPERATORS
    )


def _explaining_constants(key: AnswerKey) -> set[str]:
    numbers = (
        Fraction(repr(number)) for number in missing_numbers(task_of(key, SearchSymbols(())))
    )
    # Multiplying by 0.25 is dividing by 4, which is there too.
    return {format_number(number) for number in numbers if number.numerator > 1}


def _decoy(key: AnswerKey) -> AnswerKey:
    """Change the last digit that is no zero, so that the decoy is as round as the key.

    It grows by 2: a quotient that was rounded down, plus 1, is one that was rounded up.
    """
    step = 2 * key.tolerance or Fraction(1, key.number.denominator)
    while key.number and key.number % (10 * step) == 0:
        step *= 10
    return key._replace(answer=key.number + 2 * step)


def _explanations(
    keys: Sequence[AnswerKey], explaining: Callable[[AnswerKey], set[str]]
) -> tuple[list[set[str]], list[set[str]]]:
    """Return the symbols that explain each key, and each decoy."""
    return list(map(explaining, keys)), [explaining(_decoy(key)) for key in keys]


def _excess(real: list[set[str]], decoys: list[set[str]]) -> dict[str, float]:
    hits, chance = (
        Counter(symbol for symbols in sets for symbol in symbols) for sets in (real, decoys)
    )
    return {
        symbol: (hits[symbol] - chance[symbol]) / math.sqrt(hits[symbol] + chance[symbol])
        for symbol in sorted(hits)
    }


def _common_constants(keys: Sequence[AnswerKey]) -> Iterator[str]:
    """The keys that 3.14 explains are dropped before the next is chosen, or 6.28 would follow."""
    real, decoys = _explanations(keys, _explaining_constants)
    while (excess := _excess(real, decoys)) and max(excess.values()) >= _CONSTANT_EXCESS:
        yield (best := max(excess, key=excess.__getitem__))
        real, decoys = (
            [symbols for symbols in sets if best not in symbols] for sets in (real, decoys)
        )
