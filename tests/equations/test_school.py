"""Remainders, rounded quotients, common factors and multiples, and the larger and smaller."""

from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import dataset_of
from usm.data.text.problem import Problem
from usm.data.text.question import asks_for_no_number
from usm.equations.notation import from_tokens, to_text, to_tokens
from usm.equations.tree import SCHOOL_OPERATORS, Number, Operation, evaluate, fill
from usm.equations.units import conversion_factors
from usm.equations.written import parse_equation
from usm.errors import EquationError

TREES = st.recursive(
    st.integers(2, 1200).map(Fraction).map(Number),
    lambda parts: st.builds(Operation, st.sampled_from([*"+-*/", *SCHOOL_OPERATORS]), parts, parts),
    max_leaves=6,
)


@given(TREES)
def test_what_is_written_reads_back(tree):
    assert parse_equation(to_text(tree)).expression == tree
    for notation in ("prefix", "infix", "postfix"):
        assert from_tokens(to_tokens(tree, notation), notation) == tree


@given(st.integers(-50, 50), st.integers(-9, 9))
def test_quotient_and_remainder_make_up_the_dividend(left, right):
    assume(right)
    sides = (Number(Fraction(left)), Number(Fraction(right)))
    down, up, rest = (evaluate(Operation(name, *sides)) for name in ("floor", "ceil", "mod"))
    assert down * right + rest == left and up == down + bool(rest)


@pytest.mark.parametrize(
    ("written", "answer", "read"),
    [
        ("130/40=3 r10", 4, "ceil(130 / 40)"),
        ("130/40=3 r10", 3, "floor(130 / 40)"),
        ("130÷40=3……10", 10, "mod(130, 40)"),
        ("130/40=3 r10; 40-10=30", 30, "40 - mod(130, 40)"),
        ("130/40=3 r10; 3+1=4", 4, "floor(130 / 40) + 1"),
        ("x = 130 mod 40", 10, "mod(130, 40)"),
        ("130 % 40 = 10", 10, "mod(130, 40)"),
        ("130 // 40", 3, "floor(130 / 40)"),
        ("x = CEILING(130/40)", 4, "ceil(130 / 40)"),
        ("LCM[130,40]=520", 520, "lcm(130, 40)"),
        ("HCF(130,40)=10; 40/10=4", 4, "40 / gcd(130, 40)"),
        ("gcd(1,300, 40)", 20, "gcd(1300, 40)"),
        ("multiply(add(40,130), 2)", 340, "(40 + 130) * 2"),
        ("40 % 130", 52, None),  # a percentage
        ("min(130, 40) * 2", 80, "min(130, 40) * 2"),
        ("130 min + 40 min", 170, "130 + 40"),
        ("130/40=3 r10", 7, None),
        ("43/10=4 r3 ", 3.5, None),
        ("44/10=4 r4", 4, None),  # the quotient or the remainder
    ],
)
def test_they_are_read_as_people_write_them(written, answer, read):
    fields = {"text": "There are 130 pupils, and 40 fit in a bus.", "equation": written}
    (row,) = dataset_of([fields | {"answer": answer}]).rows
    assert (row.reason, row.answer, row.disagrees) == (None, answer, False)
    assert (row.equation and to_text(fill(row.equation, row.problem.values))) == read


@pytest.mark.parametrize(
    "written", ["gcd(1.5, 3)", "mod(3, 0)", "gcd(3)", "FLOOR(1234/7,100)", "mod(x, 3) = 2"]
)
def test_what_has_no_value_is_refused(written):
    with pytest.raises(EquationError):
        evaluate(parse_equation(written).expression)


@pytest.mark.parametrize(
    ("text", "factors"),
    [
        ("A 3-metre rope less 40 centimetres", [100]),
        ("2 hours and 5 minutes a day", [24, 60, 1440]),
        ("I'm 5 and Tim has 3 cm", []),
        ("3千米比800米长多少", [1000]),
        ("3厘米和2千克", []),
    ],
)
def test_units_bring_their_factors(text, factors):
    assert conversion_factors(text) == factors


@pytest.mark.parametrize(
    ("question", "is_declined"),
    [
        ("Who has more?", True),
        ("Whose bag is heavier, Al's or Bo's?", True),
        ("In which class are there more?", True),
        ("If they share, does Al have enough?", True),
        ("What time do they arrive?", True),
        ("谁的苹果多？", True),
        ("How many more has Al, who is older?", False),
        ("Who has more, and by how many?", False),
        ("Can you find the total?", False),
        ("Which is larger, 9 or 3?", False),
        ("Which number is their sum?", False),
        ("谁的苹果多，多多少个？", False),
    ],
)
def test_a_question_for_no_number_is_told_apart(question, is_declined):
    facts = "Al has 9 and Bo has 3. " if question.isascii() else "小明有9个，小红有3个，"
    assert asks_for_no_number(Problem.from_text(facts + question)) == is_declined
