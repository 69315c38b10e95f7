"""How much an equation's outcome looks like those of the labeled problems.

Nothing is assumed: where the labeled answers are often negative, a negative one is plausible.
The traits' names are keys in saved models, so they cannot change.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from usm.data.text.problem import Problem
from usm.data.text.quantity import Quantity
from usm.data.text.question import question_span
from usm.data.text.scripts import is_word
from usm.equations.answer import Answer, Solved, kind_of, values_of
from usm.equations.tree import Expression, Operation, Slot

Names = tuple[str, ...]
Ratio = tuple[int, int]
"""A fraction's numerator and denominator, which compare and hash much faster than it does."""

_LOG_3, _LOG_10 = math.log(3), math.log(10)


class Traits:
    """Describes what an equation makes of one problem.

    Every beam is described, so the names come from functions of small values, which are cached.
    """

    def __init__(self, problem: Problem) -> None:
        quantities = problem.quantities
        self._given = given = [quantity.value.as_integer_ratio() for quantity in quantities]
        self._kinds = "+".join(sorted({quantity.kind for quantity in quantities} - {"whole"}))
        self._log_largest = max((_log(*ratio) for ratio in given if ratio[0] > 0), default=None)
        self._question = problem.words[question_span(problem)]
        self._excuses = tuple(map(_excuse, quantities))
        self._firsts = tuple(map(given.index, given))

    def of(self, equation: Expression, answer: Answer) -> Names:
        """Any other answer than a number has traits of its own, by the oddest number in it."""
        of_use = _of_use(_slots(equation), self._excuses, self._firsts)
        if isinstance(answer, Fraction):
            of_value, kind = self._of_value(answer)
            return of_value + of_use + _of_question(kind, self._question)
        values, family = values_of(answer), "compound"
        if isinstance(answer, Solved):
            values, family = values + answer.kept[0], "system"
        oddest = max(values, key=lambda value: (value <= 0, value.denominator, value))
        of_value, kind = self._of_value(oddest)
        kind = kind if kind_of(answer) == "number" else kind_of(answer)
        of_family = tuple(f"{family}: {trait}" for trait in of_value + of_use)
        return of_family + _of_question(kind, self._question)

    def _of_value(self, value: Fraction) -> tuple[Names, str]:
        """Also return the kind of number that it is."""
        ratio = value.as_integer_ratio()
        traits, kind, log = _of_number(ratio, self._kinds)
        if log is not None:
            if self._log_largest is not None:
                traits += (f"relative size {_magnitude((log - self._log_largest) / _LOG_3, -6)}",)
            if ratio in self._given:
                traits += ("given in the text",)
        return traits, kind


@dataclass(frozen=True)
class Prior:
    """Log-odds by trait. An empty one is indifferent."""

    weights: Mapping[str, float] = field(default_factory=dict)

    def log_odds(self, traits: Iterable[str]) -> float:
        return sum(filter(None, map(self.weights.get, traits)))

    def averaged(self, other: "Prior") -> "Prior":
        if not other.weights:
            return self
        totals = Counter(self.weights)
        totals.update(other.weights)
        return Prior({trait: round(totals[trait] / 2, 4) for trait in sorted(totals)})


@lru_cache(maxsize=4096)
def _of_number(ratio: Ratio, kinds: str) -> tuple[Names, str, float | None]:
    """Return its traits, its kind, and its logarithm if it has one."""
    sign, form = _sign(*ratio), _form(ratio[1])
    traits = f"sign {sign}", f"form {form}", f"{form} and {sign}", f"{form} from {kinds}"
    kind = "whole" if form == "whole" else "part" if sign == "part" else "broken"
    if ratio[0] <= 0:
        return traits, kind, None
    log = _log(*ratio)
    return (*traits, f"digits {_magnitude(log / _LOG_10, -3)}"), kind, log


@lru_cache(maxsize=4096)
def _of_use(slots: tuple[int, ...], excuses: Names, firsts: tuple[int, ...]) -> Names:
    """`firsts` has, for each quantity, the first slot with its value."""
    used = {firsts[slot] for slot in slots}
    traits = ["uses a quantity again"] * (len(slots) - len(set(slots)))
    for slot, excuse in enumerate(excuses):
        if slot not in slots:
            otherwise = "a repeat" if firsts[slot] in used else "a quantity"
            traits.append(f"leaves out {excuse or otherwise}")
    return tuple(traits)


def _excuse(quantity: Quantity) -> str:
    """Say why an equation might leave it out, if there is a reason."""
    return "a word" if quantity.in_words else "a one" if quantity.value == 1 else ""


@lru_cache(maxsize=16)
def _of_question(kind: str, words: tuple[str, ...]) -> Names:
    return tuple([f"{kind} for {word}" for word in sorted(set(words)) if is_word(word)])


def _slots(equation: Expression) -> tuple[int, ...]:
    if isinstance(equation, Operation):
        return _slots(equation.left) + _slots(equation.right)
    return (equation.index,) if isinstance(equation, Slot) else ()


def _sign(above: int, below: int) -> str:
    if above <= 0:
        return "negative" if above else "zero"
    return "part" if above < below else "one" if above == below else "more"


def _form(denominator: int) -> str:
    for name, scale in (("whole", 1), ("tenths", 10), ("hundredths", 100), ("decimal", 10_000)):
        if scale % denominator == 0:
            return name
    return "simple" if denominator <= 12 else "fraction" if denominator <= 100 else "odd"


def _log(above: int, below: int) -> float:
    return math.log(above) - math.log(below)  # the value itself may be too small for a float


def _magnitude(exponent: float, least: int) -> int:
    return max(least, min(6, math.floor(exponent + 1e-9)))
