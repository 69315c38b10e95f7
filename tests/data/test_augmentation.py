"""Variants have the right equations."""

import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import dataset_of, generated, generated_in_chinese
from usm.data.augmentation.variants import KINDS, variants
from usm.data.text.problem import Example
from usm.equations.notation import to_text
from usm.equations.rearrange import inverted
from usm.equations.tree import Number, Operation, Slot, evaluate, fill, walk


def examples_of(rows):
    return [Example(row.problem, row.equation) for row in dataset_of(rows)]


def answer_of(example):
    return evaluate(example.equation, example.problem.values)


def all_variants(kind, text, equation):
    (example,) = examples_of([{"text": text, "equation": equation}])
    made = filter(None, (KINDS[kind](example, random.Random(seed)) for seed in range(30)))
    return {
        variant.problem.text: to_text(fill(variant.equation, variant.problem.values))
        for variant in made
    }


@given(st.lists(st.tuples(st.sampled_from("+-*/"), st.booleans()), min_size=1, max_size=4))
def test_an_inverted_equation_gives_its_quantity_back(steps):
    values, equation = [Fraction(value) for value in (101, 7, 13, 29, 53)], Slot(0)
    for place, (operator, is_left) in enumerate(steps, start=1):
        equation = Operation(operator, *(equation, Slot(place))[:: 1 if is_left else -1])
    answer = Number(evaluate(equation, values))
    for slot in range(len(steps) + 1):
        found = inverted(equation, Slot(slot), answer)
        assert Slot(slot) not in walk(found) and evaluate(found, values) == values[slot]


def test_a_quantity_that_is_used_twice_or_under_a_power_is_not_asked_for():
    for operator, other in (("*", Slot(0)), ("^", Slot(1))):
        assert inverted(Operation(operator, Slot(0), other), Slot(0), Slot(2)) is None


@pytest.mark.parametrize("kind", ["order", "distraction", "names"])
def test_these_kinds_change_the_text_and_keep_the_answer(kind):
    rows = [*generated(60), *generated_in_chinese(4)]
    rows += [{"text": "Tom has 3 cats. Mary has 8 dogs. How many pets?", "equation": "3+8"}]
    pairs = [(one, other) for one in examples_of(rows) for other in variants([one], 3, [kind], 0)]
    assert len(pairs) >= 3
    for one, other in pairs:
        assert other.problem.text != one.problem.text and answer_of(other) == answer_of(one)
        assert len(other.problem.values) == len(one.problem.values) + (kind == "distraction")


def test_another_question_states_the_answer_and_asks_for_a_quantity():
    text = "Bo had 9 plums. Bo sold 6 plums. How many plums does Bo have now?"
    assert all_variants("question", text, "9-6") == {
        "Bo had some plums. Bo sold 6 plums. Bo has 3 plums now. Bo had how many plums?": "3 + 6",
        "Bo had 9 plums. Bo sold some plums. Bo has 3 plums now. Bo sold how many plums?": "9 - 3",
    }
    assert all_variants("question", "每盒有12支铅笔，5盒一共有多少支？", "12*5") == {
        "每盒有若干支铅笔，5盒一共有60支，每盒有多少支铅笔？": "60 / 5"
    }


@pytest.mark.parametrize(
    ("kind", "text", "equation"),
    [
        ("order", "Bo has 9 plums. Then he sells 6. How many are left?", "9-6"),
        ("order", "Mr. Li has 9 plums and 6 pears. How many fruits are there?", "9+6"),
        ("question", "Bo has 9 plums. Bo needs 15. How many plums does Bo have to buy?", "15-9"),
        ("question", "Bo had 6 plums. Bo sold 3 plums. How many plums does Bo have?", "6-3"),
        ("names", "A Tomato costs $3. What do 4 cost?", "3*4"),
    ],
)
def test_a_problem_that_cannot_safely_be_changed_is_passed_over(kind, text, equation):
    assert all_variants(kind, text, equation) == {}


def test_a_distraction_is_never_about_what_the_problem_asks():
    found = all_variants("distraction", "Bo is 9 years old. How old is he in 4 years?", "9+4")
    assert len(found) > 10 and all(text.count("years old") == 1 for text in found)
