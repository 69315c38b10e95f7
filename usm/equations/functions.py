"""The functions that an equation may call, such as `gcd(12, 16)` or MathQA's `divide(3, n1)`."""

import re
from collections.abc import Sequence
from fractions import Fraction

from usm.equations.tree import Expression, Number, Operation, Unknown
from usm.errors import EquationError

PI = "3.141592653589793"
_FIRST, _SECOND, _ONE = Unknown("a"), Unknown("b"), Number(Fraction(1))
DEFINITIONS: dict[str, str | Expression] = {
    "add": "a+b",
    "subtract": "a-b",
    "multiply": "a*b",
    "divide": "a/b",
    "power": "a^b",
    "sqrt": "a^0.5",
    "inverse": "1/a",
    "negate": "0-a",
    "negate_prob": "1-a",
    "speed": "a/b",
    "stream_speed": "(a+b)/2",
    "square_area": "a^2",
    "square_perimeter": "4*a",
    "square_edge_by_area": "a^0.5",
    "square_edge_by_perimeter": "a/4",
    "rectangle_area": "a*b",
    "rectangle_perimeter": "2*(a+b)",
    "rhombus_area": "a*b/2",
    "triangle_area": "a*b/2",
    "triangle_perimeter": "a+b+c",
    "quadrilateral_area": "a*(b+c)/2",
    "circle_area": f"{PI}*a^2",
    "circumface": f"2*{PI}*a",
    "volume_cube": "a^3",
    "surface_cube": "6*a^2",
    "volume_rectangular_prism": "a*b*c",
    "surface_rectangular_prism": "2*(a*b+b*c+a*c)",
    "volume_cylinder": f"{PI}*a^2*b",
    "surface_cylinder": f"2*{PI}*a*(a+b)",
    "volume_cone": f"{PI}*a^2*b/3",
    "volume_sphere": f"4*{PI}*a^3/3",
    "surface_sphere": f"4*{PI}*a^2",
    "floor": Operation("floor", _FIRST, _ONE),
    "mround": Operation("round", _FIRST, _SECOND),
    "divmod": Operation("divmod", _FIRST, _SECOND),
    "clock": Operation("clock", _FIRST, _SECOND),
}
DEFINITIONS |= dict.fromkeys(["mod", "remainder", "reminder"], Operation("mod", _FIRST, _SECOND))
DEFINITIONS |= dict.fromkeys(["ceil", "ceiling"], Operation("ceil", _FIRST, _ONE))
CHAINED = {name: name for name in ("gcd", "lcm", "max", "min", "ratio")}
"""The operators of the functions that take two arguments or more."""
CHAINED |= dict.fromkeys(["gcf", "hcf"], "gcd")
_OTHERS = (
    "round|int|abs|log|ln|sine?|cos(?:ine)?|tan(?:gent)?|factorial|choose|permutation|sum|average"
    "|mean|[a-z]+(?:_[a-z]+)+"
)
CALL = rf"(?i:{'|'.join([*DEFINITIONS, *CHAINED])}|{_OTHERS})(?= ?[(\[](?![a-w /]+\)))"
"""A function's name, unless the brackets after it hold a unit."""

_LONGEST_STEP = 2_000  # characters


class InexpressibleError(EquationError):
    """The equation is sound, but needs an operation that no solver has."""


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
