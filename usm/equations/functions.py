"""Formulas written as calls, such as `gcd(12, 16)` or MathQA's `divide(add(3, n1), const_2)`."""

import re
from collections.abc import Sequence

from usm.equations.lexer import SCHOOL_SIGNS, check_length
from usm.equations.notation import MAX_NESTING
from usm.equations.numerals import DECIMAL
from usm.errors import EquationError

_PI = "3.141592653589793"
_DEFINITIONS = {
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
    "circle_area": f"{_PI}*a^2",
    "circumface": f"2*{_PI}*a",
    "volume_cube": "a^3",
    "surface_cube": "6*a^2",
    "volume_rectangular_prism": "a*b*c",
    "surface_rectangular_prism": "2*(a*b+b*c+a*c)",
    "volume_cylinder": f"{_PI}*a^2*b",
    "surface_cylinder": f"2*{_PI}*a*(a+b)",
    "volume_cone": f"{_PI}*a^2*b/3",
    "volume_sphere": f"4*{_PI}*a^3/3",
    "surface_sphere": f"4*{_PI}*a^2",
}
_DEFINITIONS |= dict.fromkeys(["mod", "remainder", "reminder"], f"a{SCHOOL_SIGNS['mod']}b")
_DEFINITIONS |= dict.fromkeys(["ceil", "ceiling"], f"a{SCHOOL_SIGNS['ceil']}1")
_DEFINITIONS["floor"] = f"a{SCHOOL_SIGNS['floor']}1"
# These take two arguments or more.
_CHAINED = {name: SCHOOL_SIGNS[name] for name in ("gcd", "lcm", "max", "min")}
_CHAINED |= dict.fromkeys(["gcf", "hcf"], SCHOOL_SIGNS["gcd"])
_OTHERS = (
    "round|int|abs|log|ln|sine?|cos(?:ine)?|tan(?:gent)?|factorial|choose|permutation|sum|average"
    "|mean|[a-z]+(?:_[a-z]+)+"
)
_CALL = re.compile(
    rf"(?<![A-Za-z_])({'|'.join([*_DEFINITIONS, *_CHAINED])}|{_OTHERS}) ?[(\[](?![a-z /]+\))", re.I
)
_BETWEEN_NUMBERS = re.compile(
    rf"(?:x ?=)?\s*({DECIMAL}) ?(mod|//| % ) ?({DECIMAL})\s*(?==|$)", re.I
)
_THOUSANDS = re.compile("(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_CONSTANT = re.compile(r"\bconst_(pi|[0-9]+(?:[_.][0-9]+)?)\b", re.I)


class InexpressibleError(EquationError):
    """The equation is sound, but needs an operation that no solver has."""


def without_calls(text: str) -> str:
    """Return the formula as infix."""
    if len(_CALL.findall(text)) > 3 * MAX_NESTING:
        raise EquationError(f"it is over the limit of {3 * MAX_NESTING} calls")
    if plain := _BETWEEN_NUMBERS.match(text):
        sign = SCHOOL_SIGNS["floor" if plain[2] == "//" else "mod"]
        return f"{plain[1]}{sign}{plain[3]}{text[plain.end() :]}"
    while calls := list(_CALL.finditer(text)):
        call = calls[-1]  # the last one has no call inside it
        arguments, end = _arguments(text, call.end())
        text = f"{text[: call.start()]}({_applied(call[1], arguments)}){text[end:]}"
        check_length(text)
    return _CONSTANT.sub(lambda match: match[1].lower().replace("pi", _PI).replace("_", "."), text)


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
        check_length(steps[-1])
    return steps[-1]


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """Return the arguments of the call whose bracket opens before `start`, and where it ends."""
    depth, arguments = 1, [""]
    for position in range(start, len(text)):
        sign = text[position]
        depth += (sign in "([") - (sign in ")]")
        if not depth:
            if any(argument.startswith(" ") for argument in arguments[1:]):
                # If a space follows the commas between arguments, any other comma groups thousands.
                arguments = _THOUSANDS.sub("", ",".join(arguments)).split(",")
            return [argument.strip() for argument in arguments], position + 1
        if sign == "," and depth == 1:
            arguments.append("")
        else:
            arguments[-1] += sign
    raise EquationError("a bracket is opened but never closed")


def _applied(name: str, arguments: list[str]) -> str:
    if name.lower() in _CHAINED:
        if len(arguments) < 2:
            raise InexpressibleError(f"{name!r} has too few arguments")
        return _CHAINED[name.lower()].join(f"({argument})" for argument in arguments)
    definition = _DEFINITIONS.get(name.lower())
    if definition is None:
        raise InexpressibleError(f"it uses the function {name!r}, which no solver writes")
    parameters = sorted(set(re.findall("[abc]", definition)))
    if len(arguments) != len(parameters):
        raise EquationError(f"{name!r} has too many or too few arguments")
    bound = {
        parameter: argument if re.fullmatch(r"[\w.]+", argument) else f"({argument})"
        for parameter, argument in zip(parameters, arguments, strict=True)
    }
    # Spaces keep "2*(1/3)" and "1/3" from being taken for mixed numbers.
    return re.sub("[abc]", lambda parameter: f" {bound[parameter[0]]} ", definition)
