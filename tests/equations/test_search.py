"""The search for the equations that give an answer."""

from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from usm.equations.normalise import normalise_all
from usm.equations.notation import to_text
from usm.equations.search import MOST_EQUATIONS, SearchTask, missing_numbers, search
from usm.equations.tree import SCHOOL_OPERATORS, Operation, Slot, evaluate, fill


def task(quantities, answer, tolerance=0, constants=(), operators=()):
    values, constants = (list(map(Fraction, numbers)) for numbers in (quantities, constants))
    return SearchTask(
        values, [1.0] * len(values), Fraction(answer), tolerance, constants, operators
    )


def texts(*given, **named):
    asked = task(*given, **named)
    return [to_text(fill(hit.equation, asked.quantities)) for hit in search(asked)]


@st.composite
def using_each_once(draw, slots):
    if len(slots) == 1:
        return Slot(slots[0])
    cut = draw(st.integers(1, len(slots) - 1))
    sides = (draw(using_each_once(side)) for side in (slots[:cut], slots[cut:]))
    return Operation(draw(st.sampled_from("+-*/")), *sides)


@given(st.integers(2, 5).flatmap(lambda n: st.permutations(range(n))).flatmap(using_each_once))
def test_it_finds_any_equation_with_positive_steps_and_no_function_twice(equation):
    values, steps = list(map(Fraction, (1013, 211, 3571, 47, 677))), []
    answer = evaluate(equation, values, steps)
    assume(all(step.value > 1e-3 for step in steps))
    values = values[: len(steps) + 1]
    found = search(task(values, answer))
    meant, *others = normalise_all([equation, *(hit.equation for hit in found)])
    assert meant in others and len(set(others)) == len(others) <= MOST_EQUATIONS
    assert [hit.cost for hit in found] == sorted(hit.cost for hit in found)


@settings(max_examples=50)
@given(st.lists(st.integers(-3, 40), min_size=1, max_size=10), st.integers(-5, 60))
def test_all_that_it_finds_give_the_answer(quantities, answer):
    asked = task(quantities, answer, constants=[1, 2], operators=SCHOOL_OPERATORS)
    assert {evaluate(hit.equation, asked.quantities) for hit in search(asked)} <= {answer}


def test_a_rounded_answer_counts_only_at_its_own_precision():
    assert texts([56, 22], "2.55", tolerance=0.005)[0] == "56 / 22"
    assert "56 / 22" not in texts([56, 22], "2.55")


@pytest.mark.parametrize(
    ("quantities", "answer", "equation"),
    [
        ([130, 40], 4, "ceil(130 / 40)"),
        ([40, 130], 3, "floor(130 / 40)"),
        ([329, 6], 5, "mod(329, 6)"),
        ([329, 6], 1, "6 - mod(329, 6)"),
        ([45, 81, 63], 9, "gcd(gcd(45, 81), 63)"),
        ([14, 10], 70, "lcm(14, 10)"),
        ([7, 6, 31], 42, "max(7 * 6, 31)"),
        ([100, 27, 20], 3, "floor((100 - 27) / 20)"),
    ],
)
def test_school_operations_are_found_only_where_they_are_allowed(quantities, answer, equation):
    name = next(name for name in SCHOOL_OPERATORS if name in equation)
    assert equation in texts(quantities, answer, operators=[name])
    assert name not in "".join(texts(quantities, answer))


def test_the_number_that_is_missing_is_named_even_behind_a_rounded_answer():
    assert 3.14 in missing_numbers(task([7], "153.9", tolerance=0.05))
    assert 144 in missing_numbers(task([3, 5, 11], 3 * 144 + 55))
