"""Which problems count as copies of each other."""

import pytest

from tests.support import split_of
from usm.config.settings import DataSettings
from usm.data.text.problem import Problem
from usm.data.text.twins import twin_keys


def keys(text):
    return twin_keys(Problem.from_text(text))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What is (2+3)*4?", "What is 2+3*4?"),
        ("What is 8 - 2 + 3?", "What is 8 - (2 + 3)?"),
        ("What is 2^3?", "What is 2 - 3?"),
        ("Is 2 < 3?", "Is 2 > 3?"),
        ("计算（2＋3）×4", "计算2＋3×4"),
    ],
)
def test_signs_and_brackets_tell_problems_apart(one, other):
    assert keys(one).masked != keys(other).masked


def test_case_spacing_and_punctuation_do_not():
    assert keys("Bo's half-full box: 5 pens, 3 sold.") == keys("bos half full box 5 pens 3 sold")


def test_an_added_problem_with_other_brackets_replaces_no_label():
    parts = split_of(
        DataSettings(),
        train=[{"text": "What is (2+3)*4?", "equation": "(2+3)*4"}],
        valid=[{"text": "Add 1 to 2.", "answer": 3}],
        **{"added.1": [{"text": "What is 2+3*4?", "equation": "2+3*4"}]},
    )
    assert [row.answer for row in parts.training.rows] == [20, 14]
