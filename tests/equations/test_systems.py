"""Equations with unknowns: read, given one form, and solved."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import dataset_of
from usm.data.rows.answer_text import answer_text
from usm.data.rows.dataset import read_dataset
from usm.data.text.problem import Problem
from usm.equations.answer import from_code, same_answer, several, to_code
from usm.equations.notation import from_tokens, to_text, to_tokens
from usm.equations.solving import answer_of
from usm.equations.tree import fill
from usm.equations.written import parse_equation
from usm.errors import EquationError

NUMBERS = "Two numbers add up to 40, and one is 3 times the other. Find them."


def solved(written):
    return answer_of(parse_equation(written).expression)


def row_of(equation, answer=None, text=NUMBERS):
    return dataset_of([{"text": text, "equation": equation, "answer": answer}]).rows[0]


@given(
    st.lists(st.lists(st.integers(-9, 9), min_size=3, max_size=3), min_size=3, max_size=3),
    st.lists(st.integers(-50, 50), min_size=3, max_size=3),
)
def test_a_linear_system_gives_the_values_that_it_was_made_from(matrix, values):
    lines = [f"({a})*x+({b})*y+({c})*z=({np.dot([a, b, c], values)})" for a, b, c in matrix]
    if round(np.linalg.det(matrix)):
        assert solved("; ".join(lines)).kept == (tuple(values),)
    else:
        with pytest.raises(EquationError, match="no single solution"):
            solved("; ".join(lines))


@given(st.fractions(-20, 20, max_denominator=6), st.fractions(1, 20, max_denominator=6))
def test_a_quadratics_rational_roots_are_exact(first, second):
    assume(first != second)
    answer = solved(f"x*x+({first * second})=({first + second})*x")
    assert {root for (root,) in answer.kept + answer.dropped} == {first, second}
    assert all(root > 0 for (root,) in answer.kept)


@pytest.mark.parametrize(
    ("written", "text"),
    {
        "x+y=40; x=3y; find y": "10",
        "x=y+3; xy=70; find 2(x+y)": "34",
        "x+y=14; xy=48": "6, 8",
        "3x(x+1)=36": "3",
        "200*(1-x)^2=128": "0.2",  # 1.8 would make the price negative after one cut
        "(40-2x)*(26-x)=864": "2",
        "(x-40)*(1000-10x)=8000": "60 or 80",
        "120/x-120/(x+10)=1": "30",
        "x^2=2": "about 1.414213562",
        "x+y=-3; x-y=1": "-1, -2",
        "x+(x+2)=16; find x, x+2": "7, 9",
    }.items(),
)
def test_the_answer_is_what_was_asked_of_the_roots_that_make_sense(written, text):
    assert answer_text(solved(written)) == text


@pytest.mark.parametrize(
    ("written", "reason"),
    {
        "x+y=3; x+y=4": "no solution",
        "x+y=3; 2x+2y=6": "no single solution",
        "x^2+4=0": "no solution",
        "x*x/(x-2)=4/(x-2)+x-x+0*x/(x-2)+4": "no solution",  # only 2, which divides by zero
        "a+b=1; b+c=2; c+d=3; d+a=5": "limit of 3 unknowns",
        "2^x=8": "neither linear nor quadratic",
        "(x+y+z)^99=1; x=y; y=z": "neither linear nor quadratic",
        "((x+y+z)^4)^4=1; x=y; y=z": "neither linear nor quadratic",
        "x^4+y^4+z=3; x^4+y+z^4=5; x+y^4+z^4=7": "neither linear nor quadratic",
        "x^2+(9^99)^2*x=1": "too large",
        "x^2=y+1; y=10^100*z; z=10^100*x": "too large",
        "mod(x, 3)+x=2": "inside",
    }.items(),
)
def test_a_system_without_one_answer_or_beyond_the_limits_is_refused(written, reason):
    with pytest.raises(EquationError, match=reason):
        solved(written)


@pytest.mark.parametrize(
    "equation",
    [
        "x+y=40; x=3*y",
        "n = 3m ; m + n = 40",
        "x + y = 40, y = 3x",
        "x+y=40,x=3y",
        "x + y = 40 and 3y = x",
        "40 = a + b\na = 3b",
        "{x+y=40; x=3y}",
        "x+y=40，x=3y",
        ["large+small=40.0", "large=3.0*small"],
        "x+y=40; x=3y; find y, x",
        "x+y=40,3y=x",
        "x+y=40.; x=3y.",
        "x1+x2=40; x1=3x2",
        "(1) x+y=40; (2) x=3y",
        "x+y=40 (1)\nx=3y (2)",
        "x+y=40 ①\nx=3y ②",
        "1. x+y=40\n2. x=3y",
        "['x+y=40', 'x=3*y']",
        "x+y=40; x=3y; 4y=40; y=10; x=30",
        r"\begin{cases} x+y=40 & (1) \\ x=3y & (2) \end{cases}",
        r"\begin{aligned} x+y&=40 \\ x&=3y \end{aligned}",
        r"\left\{\begin{array}{l}x+y=40\\x=3y\end{array}\right.",
    ],
)
def test_names_order_and_spelling_make_no_other_label(equation):
    row = row_of(equation, [10, 30])
    assert (row.reason, row.warning, row.disagrees) == (None, None, False)
    assert to_text(row.equation) == "x + y = N1; x = N3 * y"


def test_a_system_of_three_has_one_form_and_reads_back():
    text = "Three parts add up to 60. One is 5 more than another, and the last is 4 times that."
    forms = {
        row_of("; ".join(order).format(*names), text=text).equation
        for names in itertools.permutations("abc")
        for order in itertools.permutations(["{0}+{1}+{2}=60", "{0}={1}+5", "{2}=4*{1}"])
    }
    (form,) = forms
    for notation in ("prefix", "infix", "postfix"):
        assert from_tokens(to_tokens(form, notation), notation) == form
    assert row_of(to_text(fill(form, Problem.from_text(text).values)), text=text).equation == form


@pytest.mark.parametrize(
    ("equation", "read"),
    {
        "x + 3x = 40; 4x = 40; x = 10": "40 / (1 + 3)",
        "x + 3 x 5 = 40": "40 - 3 * 5",
        "3 x n = 40": "40 / 3",
        "x+y=40; x=3y; x-y=?": "x + y = 40; x = 3 * y; find x - y",
        "x+y=40 and x=3y. Solve for y": "x + y = 40; x = 3 * y; find y",
        "x+y=40 x=3y": None,
        "x+y=40; x=3 x y": None,
        "x+y=40; x=3y; 5": None,
        "x+3x=40; x=10; 3x=30": None,
        "x+3x=40; x=10; 3*10=30": None,
        "x+3x=40; x=11": None,
        "40/4, 10*3": None,
    }.items(),
)
def test_workings_and_times_signs_are_not_taken_for_equations_or_unknowns(equation, read):
    row = row_of(equation, text="Two piles have 40 pens, one 3 times the other. How big is it?")
    assert (row.equation and to_text(fill(row.equation, row.problem.values))) == read
    assert bool(row.reason) == (read is None)


def test_a_key_means_the_unknown_that_it_equals_before_one_that_it_is_near():
    for key in ("0.04", "0.045"):
        assert not row_of("x+y=0.085; y-x=0.005", key).warning


@pytest.mark.parametrize(
    ("equation", "text"),
    {
        "3e-1f=5; 2e+1f=10": "3, 4",
        "2E+3=11; E+F=9": "4, 5",
        "2e+3=3e": "3",
        "e=4; 2e+3": "11",
        "3e-1*40": "12",
        "1e+2*x=300": "3",
        "3e-1 x 40": "12",
        "3e-1kg*40": "12",
    }.items(),
)
def test_an_unknown_e_starts_no_power_of_ten(equation, text):
    assert answer_text(row_of(equation).value) == text


def test_an_e_before_another_unknown_is_one_too():
    assert to_text(parse_equation("3e-1f=5").expression) == "3 * e - 1 * f = 5"


@pytest.mark.parametrize("key", [[4, 4], "4; 4", "4, 4.0"])
def test_a_key_with_two_equal_numbers_asks_for_both_unknowns(key):
    row = row_of("x+y=8; x=y", key, text="Two equal piles have 8 pens. How big is a pile?")
    assert to_text(row.equation) == "x + y = N1; x = y"
    assert row.answer == several([Fraction(4)] * 2) and not row.disagrees


def test_steps_that_end_in_a_remainder_need_the_key_and_are_no_list():
    steps, text = "40+10=50; 50/8=6 r 2", "40 boys and 10 girls sit 8 to a bus. How many buses?"
    assert to_text(row_of(steps, 7, text).equation) == "ceil((N0 + N1) / N2)"
    assert "the quotient or the remainder" in row_of(steps, text=text).reason


def test_a_bare_comma_parts_the_numbers_of_a_systems_key():
    assert row_of("x+y=400; x=3y", "100,300").answer.values == (100, 300)


def test_the_key_says_which_unknown_is_asked_for():
    assert to_text(row_of("x+y=40; x=3y", 10).equation).endswith("find y")
    assert not row_of("x+y=40; x=3y", 11).equation


@pytest.mark.parametrize(
    ("written", "key", "is_met"),
    [
        ("x+y=40; x=3y; find y", [10], True),
        ("x+y=40; x=3y; find y", [30], False),
        ("x+y=40; x=3y; find y", [10, 30], True),
        ("x+y=40; x=3y", [10, 30], True),
        ("x+y=40; x=3y", [10], False),
        ("x+y=40; x=3y", [10, 10], False),
        ("(x-40)*(1000-10x)=8000", [60], True),
        ("(x-40)*(1000-10x)=8000", [80, 60], True),
        ("x*(x+1)=12", [3, -4], True),
        ("x*(x+1)=12", [-4], False),
    ],
)
def test_how_a_key_is_met(written, key, is_met):
    answer, key = solved(written), several(map(Fraction, key))
    assert same_answer(answer, key) == same_answer(from_code(to_code(answer)), key) == is_met


@pytest.mark.parametrize("name", ["draw1k", "hmwp"])
def test_the_public_algebra_sets_are_usable(public_data, name):
    rows = read_dataset(public_data / name / "validset.json").rows
    assert sum(bool(row.equation) and not row.disagrees for row in rows) >= 0.97 * len(rows)
