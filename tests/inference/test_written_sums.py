"""A text that is only a sum is computed, by any model."""

from fractions import Fraction

import pytest

import usm
from tests.support import STORED
from usm.data.text.problem import Problem
from usm.inference.written_sums import computed


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("What is 45 + 38?", 83),
        ("What is 3/4 + 1/8?", Fraction(7, 8)),
        ("Calculate: 3/4 ÷ 1/8", 6),
        ("3/4 / 1/8 =", 6),
        ("Work out 1 1/2 ÷ 3/4.", 2),
        ("Find the value of 2 + 3 x 4.", 14),
        ("12/4/3 = ?", 1),
        ("1,200 − 350 = ___", 850),
        ("Evaluate -2^3/4", -2),
        ("50 × 40% = (  )", 20),
        ("计算：25*32*125=", 100_000),
        ("16+（14-9）/0.5=．", 26),
        ("(3/4)/[((4/5)+(1/4))*(3/7)]=．", Fraction(5, 3)),
        ("２５＋１７等于多少？", 42),
    ],
)
def test_a_sum_has_its_exact_value(text, value):
    solution = computed(Problem.from_plain(text))
    assert (solution.exact[1], solution.confidence) == (value, 1)


@pytest.mark.parametrize(
    "text",
    [
        "What is 45?",
        "What is 11:50 - 9:30?",
        "What is 45 + 38 rounded to the nearest ten?",
        "Tom has 3 + 4 pens and loses 2. How many are left?",
        "Solve 2x + 3 = 11",
        "Simplify 2x + 3",
        "3 + ? = 10",
        "2, 4, 6, 8",
        "多少/9=23…5．",
        "50的40%=．",
    ],
)
def test_any_other_text_is_left_to_the_solver(text):
    assert computed(Problem.from_plain(text)) is None


def test_a_division_by_zero_has_no_answer():
    solution = computed(Problem.from_plain("What is 5 / (3 - 3)?"))
    assert solution.answer is None and "no value" in solution.reason


@pytest.mark.parametrize("model", ["english", "chinese"])
def test_a_model_computes_it_in_either_language_and_attempts_bare_arithmetic(model):
    texts = ["What is 45 + 38?", "计算：45+38=．", "45+38=．", "○/65=24，○=．"]
    *sums, other = usm.load(STORED / "format-2" / model / "model").solve_many(texts)
    assert [solution.answer for solution in sums] == [83] * 3
    assert other.answer is not None
