from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import dataset_of
from usm.data.rows.answers import parse_answer
from usm.data.text.problem import Problem
from usm.equations.notation import to_text
from usm.equations.tree import evaluate
from usm.errors import DataError


@pytest.mark.parametrize(
    ("text", "values"),
    {
        "1,250 or $1,250.50 or .5 of 5cm, ３５": "1250 1250.5 0.5 5 35",
        "15%, 15 %, 15 percent, 15％, ten per cent": "0.15 0.15 0.15 0.15 0.1",
        "(2/5), 2/5, ½": "2/5 2/5 1/2",
        "1(5/6), 3 1/2, 3½, 2 and a half": "11/6 3.5 3.5 2.5",
        "seven, twenty-four, two hundred, a dozen, twice, half": "7 24 200 12 2 0.5",
        "one hundred and five, two-thirds, half a dozen, three point five": "105 2/3 6 3.5",
        "2.5 million, 3 dozen, 1,00,000, 1\u202f250": "2500000 36 100000 1250",
        "It is -4 degrees; read pages 3-7; 10 - 4 (−3)": "-4 3 7 10 4 -3",
        "3,4,5 in the ratio 3:2, and 6,7 and 8": "3 4 5 3 2 6 7 8",
        "5 cm^2 on an MP3 in 3rd grade, and each one has two quarters": "5 2",
        "\x1b[32mColoured 7\x1b[0m": "7",
        "甲数是4．3个乙数是(1/2)，用去20%": "4 3 1/2 0.2",
        "气温是-4度，20米-4米，912/19的商，一共": "-4 20 4 912 19",
        "三年级有二十五人，第二天来了三分之一，一共多少人": "25 1/3",
    }.items(),
)
def test_quantities(text, values):
    problem = Problem.from_text(text)
    assert problem.values == tuple(map(Fraction, values.split()))
    assert [problem.words[place] for place in problem.quantity_positions] == [
        f"N{slot}" for slot in range(len(problem.values))
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    {
        "She has 2,5 kg.": "decimal comma",
        "It costs 0,125 euro.": "decimal comma",
        "It costs 1.234,56 euro.": "decimal comma",
        "There are 12 500 people.": "one number or several",
        "a " * 3000: "5,000 characters",
        "1 a " * 101: "100 quantities",
        " \u200b ": "empty",
    }.items(),
    ids=range(7),
)
def test_ambiguous_and_oversized_texts_are_refused(text, reason):
    with pytest.raises(DataError, match=reason):
        Problem.from_text(text)


pieces = st.sampled_from(
    [
        *"0123456789.,/()%-½ 三十分之个",
        "one ",
        "half ",
        "dozen ",
        "and ",
        "hundred ",
        "a ",
        "thirds ",
    ]
)


@given(st.text() | st.lists(pieces, max_size=20).map("".join))
def test_any_text_gives_a_problem_or_our_own_error(text):
    try:
        problem = Problem.from_text(text)
        edges = [edge for quantity in problem.quantities for edge in (quantity.start, quantity.end)]
        assert edges == sorted(edges)
        assert len(problem.quantity_positions) == len(problem.quantities)
        assert isinstance(parse_answer(text, None, commas_in_doubt=False), Fraction)
    except DataError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("text", "equation", "expected"),
    [
        ("Take 15% of 80.", "80*15/100", "N1 * N0"),
        ("Take 15% of 80.", "15*80*0.01", "N0 * N1"),
        ("Take 15% of 80.", "100-15", "100 - N0 * 100"),
        ("Take 50% off 80.", "80*(1-0.5)", "N1 * (1 - N0)"),
        ("用去(2/5)，有10个", "10*(2/5)", "N1 * N0"),
        ("Add 3 1/2 and 2.", "3+1/2+2", "N0 + N1"),
        ("He has 5, and gets 5.", "5+5", "N0 + N1"),
        ("One box has 1 pen and 3 dozen pins.", "3*12+1", "N2 + N1"),
        ("A radius is 2.", "3.14*2^2", "3.14 * N0 ^ N0"),
    ],
)
def test_an_equations_numbers_become_slots_and_keep_its_value(text, equation, expected):
    (row,) = dataset_of([{"text": text, "equation": equation}]).rows
    assert to_text(row.equation) == expected
    assert evaluate(row.equation, row.problem.values) == row.value


@pytest.mark.parametrize(
    ("written", "value"),
    {
        "((7)/(15))": "7/15",
        "3(1/2)": "3.5",
        "3((1)/(2))": "3.5",
        "40%": "0.4",
        "13 (pens)": "13",
        "seven": "7",
        "$1,250.50": "1250.5",
        "1.2E+03": "1200",
        "2 million": "2000000",
    }.items(),
)
def test_answers(written, value):
    assert parse_answer(written, None, commas_in_doubt=False) == Fraction(value)


@pytest.mark.parametrize("written", ["1.244", "-1.244", "1.244 pens"])
def test_a_point_that_may_group_thousands_is_settled_by_the_equation_or_refused(written):
    sign = -1 if written.startswith("-") else 1
    whole, decimal = Fraction(sign * 1244), Fraction(sign * 1244, 1000)
    assert parse_answer(written, whole, commas_in_doubt=True) == whole
    assert parse_answer(written, decimal, commas_in_doubt=True) == decimal
    assert parse_answer(written, None, commas_in_doubt=False) == decimal
    with pytest.raises(DataError, match=r"write 1244 or 1\.2440"):
        parse_answer(written, None, commas_in_doubt=True)


@pytest.mark.parametrize("written", ["0.125", "1.2440", "1244.125", "1.25"])
def test_a_point_that_cannot_group_thousands_is_a_decimal_one(written):
    assert parse_answer(written, None, commas_in_doubt=True) == Fraction(written)


def test_a_decimal_comma_in_an_answer_is_settled_by_the_equation_or_refused():
    assert parse_answer("2,5", Fraction(5, 2), commas_in_doubt=False) == Fraction(5, 2)
    assert parse_answer("1,250", Fraction(5, 4), commas_in_doubt=True) == Fraction(5, 4)
    for written in ("2,5", "1,250"):
        with pytest.raises(DataError, match="decimal comma"):
            parse_answer(written, None, commas_in_doubt=True)
