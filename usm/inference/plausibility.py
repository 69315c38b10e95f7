"""How much an equation's outcome looks like those of the labeled problems.

Nothing is assumed: where the labeled answers are often negative, a negative one is plausible.
The traits' names are keys in saved models, so they cannot change.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from usm.data.text.problem import Problem
from usm.data.text.question import question_span
from usm.data.text.scripts import is_word
from usm.equations.answer import Answer, Solved, kind_of, values_of
from usm.equations.tree import Expression, Operation, Slot


class Traits:
    """Describes what an equation makes of one problem."""

    def __init__(self, problem: Problem) -> None:
        self._quantities, self._values = problem.quantities, problem.values
        self._kinds = "+".join(
            sorted({quantity.kind for quantity in problem.quantities} - {"whole"})
        )
        self._largest = max(self._values, default=0).as_integer_ratio()
        question = problem.words[question_span(problem)]
        asking = sorted(set(filter(is_word, question)))
        self._question, self._by_kind = asking, dict[str, list[str]]()
        self._given = {value.as_integer_ratio() for value in self._values}
        self._by_value: dict[tuple[int, int], tuple[list[str], str]] = {}
        self._uses: dict[tuple[int, ...], list[str]] = {}

    def of(self, equation: Expression, answer: Answer) -> list[str]:
        """Any other answer than a number has traits of its own, by the oddest number in it."""
        if isinstance(answer, Fraction):
            traits, kind = self._of_number(equation, answer)
            return [*traits, *self._asking(kind)]
        values, family = values_of(answer), "compound"
        if isinstance(answer, Solved):
            values, family = values + answer.kept[0], "system"
        oddest = max(values, key=lambda value: (value <= 0, value.denominator, value))
        traits, kind = self._of_number(equation, oddest)
        asking = self._asking(kind if kind_of(answer) == "number" else kind_of(answer))
        return [*(f"{family}: {trait}" for trait in traits), *asking]

    def _asking(self, kind: str) -> list[str]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [f"{kind} for {word}" for word in self._question]
        return self._by_kind[kind]

    def _of_number(self, equation: Expression, value: Fraction) -> tuple[list[str], str]:
        if (ratio := value.as_integer_ratio()) not in self._by_value:
            self._by_value[ratio] = self._of_value(*ratio)
        traits, kind = self._by_value[ratio]
        slots = tuple(sorted(_slots(equation)))
        if slots not in self._uses:
            self._uses[slots] = self._use(slots)
        return [*traits, *self._uses[slots]], kind

    def _of_value(self, above: int, below: int) -> tuple[list[str], str]:
        sign, form = _sign(above, below), _form(below)
        traits = [
            f"sign {sign}",
            f"form {form}",
            f"{form} and {sign}",
            f"{form} from {self._kinds}",
        ]
        if above > 0:
            traits.append(f"digits {_magnitude(above, below, 10, -3)}")
            top, bottom = self._largest
            if top > 0:
                traits.append(f"relative size {_magnitude(above * bottom, below * top, 3, -6)}")
            if (above, below) in self._given:
                traits.append("given in the text")
        return traits, "whole" if form == "whole" else "part" if sign == "part" else "broken"

    def _use(self, slots: tuple[int, ...]) -> list[str]:
        used = [self._values[slot] for slot in slots]
        traits = ["uses a quantity again"] * (len(slots) - len(set(slots)))
        for slot, quantity in enumerate(self._quantities):
            if slot not in slots:
                excuses = {
                    "a word": quantity.in_words,
                    "a one": quantity.value == 1,
                    "a repeat": quantity.value in used,
                    "a quantity": True,
                }
                traits.append(f"leaves out {next(filter(excuses.get, excuses))}")
        return traits


@dataclass(frozen=True)
class Prior:
    """Log-odds by trait. An empty one is indifferent."""

    weights: Mapping[str, float] = field(default_factory=dict)

    def log_odds(self, traits: list[str]) -> float:
        return sum(filter(None, map(self.weights.get, traits)))

    def averaged(self, other: "Prior") -> "Prior":
        if not other.weights:
            return self
        traits = sorted({*self.weights, *other.weights})
        sums = (self.weights.get(trait, 0) + other.weights.get(trait, 0) for trait in traits)
        return Prior(
            {trait: round(total / 2, 4) for trait, total in zip(traits, sums, strict=True)}
        )


def _slots(equation: Expression) -> list[int]:
    if isinstance(equation, Operation):
        return _slots(equation.left) + _slots(equation.right)
    return [equation.index] if isinstance(equation, Slot) else []


def _sign(above: int, below: int) -> str:
    if above <= 0:
        return "negative" if above else "zero"
    return "part" if above < below else "one" if above == below else "more"


def _form(denominator: int) -> str:
    for name, scale in (("whole", 1), ("tenths", 10), ("hundredths", 100), ("decimal", 10_000)):
        if scale % denominator == 0:
            return name
    return "simple" if denominator <= 12 else "fraction" if denominator <= 100 else "odd"


def _magnitude(above: int, below: int, base: int, least: int) -> int:
    # By parts, since the value itself may be too small for a float.
    exponent = (math.log(above) - math.log(below)) / math.log(base)
    return max(least, min(6, math.floor(exponent + 1e-9)))
