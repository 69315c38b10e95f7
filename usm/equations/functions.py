"""The functions that an equation may call, such as `gcd(12, 16)` or MathQA's `divide(3, n1)`."""

import re
from collections.abc import Sequence
from fractions import Fraction

from usm.equations.notation import from_tokens
from usm.equations.tree import (
    UNKNOWNS,
    Expression,
    Number,
    Operation,
    chain_of,
    substitute,
    unknowns_in,
)
from usm.errors import EquationError

PI = "3.141592653589793"
_FORMULAS = {
    "add": "x+y",
    "subtract": "x-y",
    "multiply": "x*y",
    "divide": "x/y",
    "power": "x^y",
    "sqrt": "x^0.5",
    "inverse": "1/x",
    "negate": "0-x",
    "negate_prob": "1-x",
    "speed": "x/y",
    "stream_speed": "(x+y)/2",
    "square_area": "x^2",
    "square_perimeter": "4*x",
    "square_edge_by_area": "x^0.5",
    "square_edge_by_perimeter": "x/4",
    "rectangle_area": "x*y",
    "rectangle_perimeter": "2*(x+y)",
    "rhombus_area": "x*y/2",
    "triangle_area": "x*y/2",
    "triangle_perimeter": "x+y+z",
    "quadrilateral_area": "x*(y+z)/2",
    "circle_area": f"{PI}*x^2",
    "circumface": f"2*{PI}*x",
    "volume_cube": "x^3",
    "surface_cube": "6*x^2",
    "volume_rectangular_prism": "x*y*z",
    "surface_rectangular_prism": "2*(x*y+y*z+x*z)",
    "volume_cylinder": f"{PI}*x^2*y",
    "surface_cylinder": f"2*{PI}*x*(x+y)",
    "volume_cone": f"{PI}*x^2*y/3",
    "volume_sphere": f"4*{PI}*x^3/3",
    "surface_sphere": f"4*{PI}*x^2",
    "floor": "x floor 1",
    "mround": "x round y",
    "divmod": "x divmod y",
    "clock": "x clock y",
}
_FORMULAS |= dict.fromkeys(["mod", "remainder", "reminder"], "x mod y")
_FORMULAS |= dict.fromkeys(["ceil", "ceiling"], "x ceil 1")
_TREES = {
    name: from_tokens(re.findall(r"[\w.]+|\S", formula), "infix")
    for name, formula in _FORMULAS.items()
}
_CHAINED = {name: name for name in ("gcd", "lcm", "max", "min", "ratio")}
"""The operators of the functions that take two arguments or more."""
_CHAINED |= dict.fromkeys(["gcf", "hcf"], "gcd")
_OTHERS = (
    "round|int|abs|log|ln|sine?|cos(?:ine)?|tan(?:gent)?|factorial|choose|permutation|sum|average"
    "|mean|[a-z]+(?:_[a-z]+)+"
)
CALL = rf"(?i:{'|'.join([*_FORMULAS, *_CHAINED])}|{_OTHERS})(?= ?[(\[](?![a-w /]+\)))"
"""A function's name, unless the brackets after it hold a unit."""

_LONGEST_STEP = 2_000  # characters


class InexpressibleError(EquationError):
    """The equation is sound, but needs an operation that no solver has."""


def applied(name: str, arguments: list[Expression]) -> Expression:
    """Return the call as a tree of the operators that solvers know."""
    if name in _CHAINED:
        if len(arguments) < 2:
            raise InexpressibleError(f"{name!r} has too few arguments")
        return chain_of(arguments, _CHAINED[name])
    match name, arguments:
        case "round", [value]:
            return Operation("round", value, Number(Fraction(1)))
        case "round", [value, Number(places)] if places in range(-15, 16):
            return Operation("round", value, Number(Fraction(10) ** -int(places)))
        case "round", [_, _]:
            raise EquationError("'round' takes a value and a whole number of decimal places")
        case "floor" | "ceil" | "ceiling", [Operation("/", left, right)]:  # one step, not two
            return Operation(name.removesuffix("ing"), left, right)
    if name not in _FORMULAS:
        raise InexpressibleError(f"it uses the function {name!r}, which no solver writes")
    if len(arguments) != len(unknowns_in(formula := _TREES[name])):
        raise EquationError(f"{name!r} has too many or too few arguments")
    return substitute(formula, dict(zip(UNKNOWNS, arguments, strict=False)))


def nested(program: str, numbers: Sequence[str]) -> str:
    """Turn `add(n0,n1)|divide(#0,const_2)|` into one call. `n0` is the first of `numbers`."""
    steps: list[str] = []

    def referent(reference: re.Match[str]) -> str:
        known = steps if reference[1] == "#" else numbers
        if int(reference[2]) >= len(known):
            raise EquationError(f"it uses {reference[0]!r}, which is not there")
        return known[int(reference[2])]

    for step in filter(str.strip, program.split("|")):
        steps.append(re.sub(r"(#|\bn)([0-9]{1,3})\b", referent, step))
        if len(steps[-1]) > _LONGEST_STEP:
            raise EquationError(f"it is over the limit of {_LONGEST_STEP:,} characters")
    return steps[-1]
