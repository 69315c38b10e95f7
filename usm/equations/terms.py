"""Many small expressions at once, as arrays, and the operations that join or undo them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Way = tuple[str, bool]
"""An operator, and whether the outer operand stands on its left."""

ARITHMETIC_WAYS = (("+", False), ("*", False), ("-", False), ("-", True), ("/", False), ("/", True))
_DIVISIONS = ("mod", "floor", "ceil")
_SYMMETRIC = ("gcd", "lcm", "max", "min")
_NOISE = 1e-9


@dataclass(frozen=True)
class Terms:
    """Leaves, or expressions that join one of `inner` with one of `outer`. Arrays are [terms].

    `values` is [2, terms]. For a filling, these are its value and its value on arbitrary inputs.
    For a hole, they are the least and the most that its missing part may be.
    """

    values: Floats
    used: Integers  # a bit for each quantity
    extras: Integers  # constants, and repeats of a quantity
    cost: Floats
    parts: Integers  # [3, terms]: the place in `inner`, in `ways` and in `outer`
    inner: Terms | None = None
    outer: Terms | None = None
    ways: Sequence[Way] = ARITHMETIC_WAYS


def ways_of(school_operators: Sequence[str]) -> list[Way]:
    turned = [(name, True) for name in school_operators if name in _DIVISIONS]
    return [*((name, False) for name in school_operators), *turned]


def done(inner: Floats, outer: Floats, ways: Sequence[Way] = ARITHMETIC_WAYS) -> Floats:
    """Join two [2, terms] arrays in each way. Return [ways, 2, terms], which may hold NaN."""
    if ways is ARITHMETIC_WAYS:
        results = [inner + outer, inner * outer, inner - outer, outer - inner]
        return np.array([*results, inner / outer, outer / inner])
    sides = [(outer, inner) if is_turned else (inner, outer) for _, is_turned in ways]
    return np.array(
        [
            [_school_value(name, left[0], right[0]), _stand_in(name, left[1], right[1])]
            for (name, _), (left, right) in zip(ways, sides, strict=True)
        ]
    )


def undone(value: Floats, outer: Floats) -> Floats:
    """Return what `inner` must be for each arithmetic way to give the value: [ways, 2, terms]."""
    return np.array(
        [value - outer, value / outer, value + outer, outer - value, value * outer, outer / value]
    )


def filled(holes: Terms, places: Integers, values: Floats) -> Floats:
    """Return the values of whole equations from those of their fillings: [2, equations]."""
    while holes.inner is not None and holes.outer is not None:
        first, way, second = holes.parts[:, places]
        values = done(values, holes.outer.values[:, second])[way, :, np.arange(len(way))].T
        holes, places = holes.inner, first
    return values


def _school_value(operator: str, left: Floats, right: Floats) -> Floats:
    """Apply the operator. Return NaN where no teacher would ask, as for a remainder of 0."""
    if operator in ("max", "min"):
        value = np.maximum(left, right) if operator == "max" else np.minimum(left, right)
        return np.where(left != right, value, np.nan)
    if operator in _DIVISIONS:
        quotient = np.floor(left / right + _NOISE)
        rest = left - quotient * right
        value = rest if operator == "mod" else quotient + (operator == "ceil")
        return np.where((quotient >= 1) & (rest > _NOISE) & (right != 1), value, np.nan)
    is_whole = (left % 1 == 0) & (right % 1 == 0) & (np.maximum(left, right) < 2**31)
    divisor = np.gcd(*(np.where(is_whole, side, 1).astype(np.int64) for side in (left, right)))
    is_set = is_whole & (np.minimum(left, right) > 1) & (left != right)
    if operator == "gcd":
        return np.where(is_set & (divisor > 1), divisor, np.nan)
    return np.where(is_set, left * right / divisor, np.nan)


def _stand_in(operator: str, left: Floats, right: Floats) -> Floats:
    """A smooth function with the operator's symmetries, for comparing equations on any inputs."""
    if operator in _DIVISIONS:
        return (left + np.pi + _DIVISIONS.index(operator)) / (right + np.e)
    power = np.e + _SYMMETRIC.index(operator)
    return np.asarray((abs(left) ** power + abs(right) ** power) ** (1 / power))
