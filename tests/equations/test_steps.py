"""Steps, calls and units, without a problem's text."""

import pytest

from usm.equations.notation import to_text
from usm.equations.steps import join_steps
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.errors import EquationError


def joined(steps, givens=()):
    return to_text(join_steps([parse_equation(step) for step in steps.split(";")], givens))


def test_a_result_that_equals_a_quantity_is_the_result_only_once():
    assert joined("5*2=10; 10*3=30; 10+30=40", [5, 2, 10, 3]) == "10 + 5 * 2 * 3"
    assert joined("5*2=10; 10*3=30; 10+30=40", [5, 2, 3]) == "5 * 2 + 5 * 2 * 3"


def test_a_result_is_not_divided_by_itself():
    assert joined("5-3=2; 2/2=1") == "(5 - 3) / 2"


def test_steps_that_double_in_size_are_refused():
    with pytest.raises(EquationError, match="limit"):
        joined(";".join(f"{2**step}+{2**step}={2 ** (step + 1)}" for step in range(60)))


@pytest.mark.parametrize(
    ("written", "value"),
    {
        "divide(subtract(17, 5), const_0_5)": 24,
        "rectangle_perimeter(3, power(2, const_2))": 14,
        "3 (dime) * 10 (cent/dime)": 30,
        "5个+3个=8个": 8,
        "2 million - 500": 1_999_500,
        "3 pens = 18": 6,
    }.items(),
)
def test_calls_and_units_have_their_value(written, value):
    assert evaluate(parse_equation(written).expression) == value


@pytest.mark.parametrize(
    ("written", "reason"),
    {
        "2 kg + 500 g": "unlike units",
        "add(1, 2, 3)": "arguments",
        "add(1, 2": "never closed",
        "log(7/2)": "'log'",
        "8/6 (Bo's) > 1": "comparison",
        "surface_rectangular_prism(1,1," * 20 + "1" + ")" * 20: "limit",
    }.items(),
)
def test_what_cannot_be_read_says_why(written, reason):
    with pytest.raises(EquationError, match=reason):
        parse_equation(written)
