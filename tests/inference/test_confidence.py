"""The starter's confidence falls on what it cannot do, and depends on each problem alone."""

import random
import re
from dataclasses import replace

import pytest

import usm
from tests.served import ENGLISH
from usm.data.corpora.story_corpus import probes, questions
from usm.data.text.problem import Problem
from usm.data.text.question import asks_for_several
from usm.inference.calibration import Calibration
from usm.inference.confidence import chance, fit_weights


@pytest.fixture(scope="module")
def starter():
    return usm.load("starter")


@pytest.mark.parametrize(
    "text",
    [
        "Al has 9 figs and eats 2. How many are left? Bo has 4 pens and buys 3. How many has he?",
        "How much is 4 lots of 6 Find the perimeter of a square of side 3. What is half of 18?",
        "小明有9个苹果，吃了2个，还剩多少个．小红有4支笔，又买3支，现在有多少支．",
    ],
)
def test_several_problems_get_no_answer(starter, text):
    solution = starter.solve(text)
    assert solution.answer is None and "several questions" in solution.reason


@pytest.mark.parametrize(
    ("text", "answer"),
    {
        "Jo packs 50 eggs in boxes of 6. How many boxes are full, and how many are left?": "8 r 2",
        "A field is 8 m by 5 m. Find its area and perimeter.": "40, 26",
        "有50个鸡蛋，每盒装6个，可以装几盒？还剩几个？": "8……2",
        "Round 4,678 to the nearest hundred.": "4700",
        "把4678四舍五入到百位。": "4700",
        "Two numbers add up to 40, and one is three times the other. Find them.": "30, 10",
        "A film starts at 2:30 and lasts 45 minutes. At what time does it end?": "3:15",
    }.items(),
)
def test_the_starter_gives_every_part_of_an_answer(starter, text, answer):
    assert sorted(starter.solve(text).answer_text.split(", ")) == sorted(answer.split(", "))


def test_a_model_that_writes_one_number_declines_two_questions():
    text = "Jo packs 50 eggs in boxes of 6. How many boxes does she fill, and how many are left?"
    assert "several questions" in usm.load(ENGLISH).solve(text).reason


@pytest.mark.parametrize("language", ["en", "zh"])
def test_one_question_is_hardly_ever_taken_for_several(language):
    sample = [it for it in questions(language) if not re.search("[,=]", it.equation)][:2000]
    assert sum(asks_for_several(Problem.from_plain(it.text)) for it in sample) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "Write 3,205 and 47 in words.",
        "The library opens at 9 and has 14 desks.",
        "把4678和35用汉字写出来。",
    ],
)
def test_a_text_that_is_not_arithmetic_gets_no_confident_answer(starter, text):
    assert (starter.solve(text).confidence or 0) < 0.6  # the least for a precision of 0.8


def test_an_answer_does_not_depend_on_the_other_problems(starter):
    text = "Lena has 41 plums. She sells 6 plums. How many plums does she have now?"
    alone = starter.solve(text, min_precision=0.9)
    hard = [row.text for row in probes("en")[:100]]
    beside = starter.solve_many([*hard, text], min_precision=0.9)[-1]
    assert alone.answer == beside.answer == starter.solve(text, min_precision=0.9).answer == 35
    assert beside.confidence == pytest.approx(alone.confidence, abs=1e-4)


def test_many_problems_in_two_languages_come_back_in_order(starter):
    kinds = (
        "Bo has {} figs and eats 2. How many are left?",
        "小明有{}个苹果，吃了2个，还剩多少个？",
    )
    counts = random.Random(0).sample(range(10, 5000), 300)
    texts = [kinds[count % 10 == 0].format(count) for count in counts]
    answers = [solution.answer for solution in starter.solve_many(["", *texts])]
    assert answers == [None, *(count - 2 for count in counts)]


def test_a_sample_of_the_probes_has_every_kind():
    sample, every = probes("zh", sampled=True), probes("zh")
    assert 280 <= len(sample) < 320
    assert {row.id.split(":")[0] for row in sample} == {row.id.split(":")[0] for row in every}


def test_a_promise_allows_for_problems_as_hard_as_the_probes():
    easy = Calibration.fit([(raw / 100, True) for raw in range(40, 100)] * 3)
    assert easy(0.5) > easy.threshold(0.9).confidence
    wary = replace(easy, on_probes=(1.0, 0.0))
    assert wary(0.79) < wary.threshold(0.9).confidence < wary(0.81)
    assert wary.threshold(0.9).coverage == pytest.approx(1 / 3, abs=0.02)


def test_probes_teach_what_the_labels_cannot_show():
    generator = random.Random(0)
    own = [({"bias": 4.0}, generator.random() < 0.9) for _ in range(200)]
    odd = [({"bias": 4.0, "long": 4.0}, generator.random() < 0.1) for _ in range(200)]
    weights, crossed = fit_weights(own, odd)
    assert chance(odd[0][0], weights) < 0.2 < 0.8 < chance(own[0][0], weights)
    assert len(crossed) == 400 and len(set(crossed[:200])) == 5  # one model for each fold
    assert fit_weights(own, []) is None
