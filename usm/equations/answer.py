"""What an equation comes to or a key states, and when two answers are the same."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple, cast

Kind = Literal["several", "remainder", "ratio", "clock", "amount", "within", "percentage"]


@dataclass(frozen=True, slots=True)
class Compound:
    """An answer that is more than one plain number. Its kind says what `values` holds:

    - `several`: numbers, in any order;
    - `remainder`: a quotient and its remainder;
    - `ratio`: the terms, as the smallest whole numbers;
    - `clock`: the hours since midnight or noon;
    - `amount`: a key such as `3 hours 15 minutes`, in each of its units;
    - `within`: a key's value and its tolerance;
    - `percentage`: the 0.3 of a key of `30%`, which 30 meets too, since a percentage is asked for.

    Only an amount needs `written`, its cell's text, to be shown again.
    """

    kind: Kind
    values: tuple[Fraction, ...]
    written: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Solved:
    """What a system comes to. A quadratic may have two solutions, and so two `answers`.

    `kept` and `dropped` are solutions: a value for each of the unknowns in `names`.
    """

    answers: tuple[Fraction | Compound, ...]
    names: tuple[str, ...] = ()
    kept: tuple[tuple[Fraction, ...], ...] = ()
    dropped: tuple[tuple[Fraction, ...], ...] = ()


Answer = Fraction | Compound | Solved


class StatedAnswer(NamedTuple):
    """`tolerance` is how far the value may have been rounded."""

    value: Fraction | Compound
    tolerance: Fraction = Fraction(0)


def several(values: Iterable[Fraction]) -> Fraction | Compound:
    first, *rest = values
    return Compound("several", (first, *rest)) if rest else first


def ratio(terms: Iterable[Fraction]) -> Compound:
    terms = list(terms)
    scale = math.lcm(*(term.denominator for term in terms))
    common = math.gcd(*(int(term * scale) for term in terms))
    return Compound("ratio", tuple(term * scale / common for term in terms))


def as_asked(answer: Answer) -> Fraction | Compound:
    """Return a system's answer without its unknowns. Two solutions give several numbers."""
    if not isinstance(answer, Solved):
        return answer
    if len(answer.answers) == 1:
        return answer.answers[0]
    return several(value for choice in answer.answers for value in values_of(choice))


def values_of(answer: Answer) -> tuple[Fraction, ...]:
    asked = as_asked(answer)
    return asked.values if isinstance(asked, Compound) else (asked,)


def kind_of(answer: Answer) -> Kind | Literal["number"]:
    asked = as_asked(answer)
    return asked.kind if isinstance(asked, Compound) else "number"


def as_number(answer: Answer) -> Fraction | None:
    """Return the answer as one number, if it is one. A ratio of two terms is their quotient."""
    if isinstance(asked := as_asked(answer), Fraction):
        return asked
    if asked.kind == "ratio" and len(asked.values) == 2:
        return asked.values[0] / asked.values[1]
    return asked.values[0] if asked.kind in ("within", "percentage") else None


def same_answer(found: Answer, key: Answer, tolerance: Fraction = Fraction(0)) -> bool:
    """Say whether the answer meets the key, whose numbers may be off by `tolerance`.

    Two numbers are also the same if they are within 0.0001, as in published scores, and within 1%.
    """
    if isinstance(found, Fraction) and isinstance(key, Fraction):
        if found == key or (gap := abs(found - key)) <= tolerance:
            return True
        return 10_000 * gap < 1 and 100 * gap <= abs(key)
    key = as_asked(key)
    if isinstance(key, Compound) and key.kind == "within":
        tolerance = max(tolerance, key.values[1])
    elif isinstance(key, Compound) and key.kind == "percentage":
        (share,) = key.values
        return any(same_answer(found, scale * share, scale * tolerance) for scale in (1, 100))
    return any(
        _meets(reading, wanted, tolerance)
        for reading in _readings(found)
        for wanted in _readings(key)
    )


def _readings(answer: Answer) -> list[Fraction | Compound]:
    """Keys of a system list what was asked, or every unknown, or one root, or all of them."""
    if isinstance(answer, Solved):
        choices = dict.fromkeys([*answer.answers, as_asked(answer)])
        readings = [reading for choice in choices for reading in _readings(choice)]
        if len(answer.names) > 1:
            readings += map(several, answer.kept)
        elif answer.dropped:
            readings.append(several(root for (root,) in answer.kept + answer.dropped))
        return readings
    if isinstance(answer, Compound) and answer.kind == "amount":
        return list(answer.values)
    number = as_number(answer)
    return [answer if number is None else number]


def _meets(found: Fraction | Compound, key: Fraction | Compound, tolerance: Fraction) -> bool:
    first, second, kinds = values_of(found), values_of(key), {kind_of(found), kind_of(key)}
    if kinds in ({"several"}, {"several", "remainder"}):
        first, second = tuple(sorted(first)), tuple(sorted(second))
    elif kinds == {"clock"} or (kinds == {"clock", "number"} and second[0].denominator == 1):
        first, second = (first[0] % 12,), (second[0] % 12,)  # "2:30 p.m." is read as 2:30
    elif len(kinds) > 1:
        return False
    return len(first) == len(second) and all(
        same_answer(value, wanted, tolerance) for value, wanted in zip(first, second, strict=True)
    )


def to_code(answer: Answer) -> str:
    """Return a text for a table's column. `from_code` gives an answer that meets the same keys."""
    if isinstance(answer, Solved):
        return "|".join(dict.fromkeys(map(to_code, _readings(answer))))
    if isinstance(answer, Compound):
        return " ".join([answer.kind, *map(str, answer.values)])
    return str(answer)


def from_code(code: str) -> Answer:
    if "|" in code:
        return Solved(tuple(as_asked(from_code(reading)) for reading in code.split("|")))
    kind, *values = code.split()
    return Compound(cast(Kind, kind), tuple(map(Fraction, values))) if values else Fraction(code)
