"""Checking one answer key, and showing every kind of answer."""

import random
import re
from fractions import Fraction

import pytest

import usm
from tests.support import dataset_of, generated, usm_command
from usm.data.text.problem import Problem
from usm.data.text.reading_options import DEFAULT_READING
from usm.equations.tree import fill
from usm.inference.answer_keys.checking import KeyCheck, check_key, checked_together
from usm.inference.calibration import calibration_error
from usm.inference.decoding import Solution
from usm.inference.model_files import read_model
from usm.report.review import review_page
from usm.serving.page import solved_sheet
from usm.serving.worksheets.reading import read_worksheet

PLUMS = "Lena has 41 plums. She sells 6 plums. How many plums does Lena have now?"
BOYS = "A class has 40 pupils, and 12 of them are boys. What percent of the pupils are boys?"
MONEY = "Bo has {}. How much money does he have left?\n"


@pytest.fixture(scope="module")
def model():
    return usm.load("starter")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        *((PLUMS, key) for key in (35, 35.0, Fraction(35), "35 plums", "thirty-five", "41 - 6")),
        (f"{PLUMS}\nA) 47\nB) 35", "B"),
        (f"{PLUMS}\nSelect one:\n35\n47\n30", "A"),
        (BOYS, "30%"),
        (BOYS, 30),
        ("What is 10 / 3?", "3.33"),
        ("小明有9个苹果，卖了6个，还剩多少个？", "3个"),
    ],
)
def test_a_right_key_is_borne_out_however_it_is_written(model, text, key):
    checked = model.check(text, key)
    assert checked.chance_right > 0.9 and checked.likelier is checked.reason is None
    assert checked.equation == model.solve(text).equation


def test_a_wrong_key_gets_its_equation_and_the_likelier_answer(model):
    checked = model.check(PLUMS, 47)
    assert checked.chance_right < 0.3 and checked.equation == "41 + 6"
    assert (checked.likelier.equation, checked.likelier.answer) == ("41 - 6", 35)
    assert model.check(PLUMS, 1234.567).equation is None
    assert model.check("What is 45 + 38?", 84).chance_right == 0


def test_what_cannot_be_checked_gets_a_reason_and_no_chance(model):
    for text, key, reason in [
        (PLUMS, "many", "not one number"),
        (PLUMS, " ", "empty"),
        (PLUMS, "3,5", "decimal comma"),
        ("", 3, "the text is empty"),
        ("Bo has 9 figs and Al has 6. Who has more?", 9, "other than a number"),
        *((text, 7, "looks like German") for text in ("Was ist 3 + 4?", "Was ist 3 mal vier?")),
    ]:
        checked = model.check(text, key)
        assert checked.chance_right is None and reason in checked.reason
    assert model.check("What is 1,5 + 2?", "3,5", decimal_mark="comma").chance_right == 1


def test_the_command_says_the_same(model):
    reply = usm_command("solve", "starter", PLUMS, "--answer", "47", "--json")
    assert reply.json() == model.check(PLUMS, 47).to_dict()
    assert (
        reply.json().items() >= (model.solve(PLUMS).to_dict() | {"likelier_answer": "35"}).items()
    )
    printed = usm_command("solve", "starter", PLUMS, "--answer", "-47").out
    assert printed.startswith("41 - 6 = 35") and "The key -47 is probably wrong." in printed
    refused = usm_command("solve", "starter", PLUMS, "--answer", "many")
    assert refused.code == 2 and "Cannot check it" in refused.errors


def test_the_chance_is_calibrated_where_half_the_keys_are_wrong(model):
    outcomes = []
    for place, row in enumerate(dataset_of(generated(120, seed=7))):
        is_right = bool(place % 2)
        key = (
            row.answer if is_right else row.answer + random.Random(place).choice(row.problem.values)
        )
        outcomes.append((model.check(row.text, key).chance_right, is_right))
    assert calibration_error(outcomes) < 0.12


def test_a_disagreement_counts_for_less_among_sound_keys():
    def among(others):
        chances = [0.2, None, *others]
        checks = checked_together([KeyCheck(Solution(), chance) for chance in chances])
        assert checks[1].chance_right is None
        return checks[0].chance_right

    assert among([0.01] * 10) < 0.2 < among([]) < among([0.99] * 10)


@pytest.mark.parametrize(
    ("story", "options", "expected"),
    [
        ("$9.00 and spends $4.00", "A) 5¢ B) 50¢ C) $5.00", "C"),
        ("$9.00 and spends $4.00", "A) 5¢ B) 50¢ C) 500¢", "C"),
        ("$9.00 and spends $4.00", "A) 5¢ B) 50¢ C) $50", None),
        ("9¢ and spends 4¢", "A) $5 B) 5¢ C) 50¢", "B"),
    ],
)
def test_an_option_is_matched_in_the_problems_unit(model, story, options, expected):
    solution = model.solve(MONEY.format(story) + options)
    assert (solution.answer, solution.option) == (5, expected)


KINDS = [
    (
        "Share 50 figs among 8 boys. How many each, and how many are left?",
        "divmod(50, 8)",
        "6 r 2",
        "6 r 3",
    ),
    (
        "Bo has 10 figs and 24 pears. What is the ratio of figs to pears?",
        "ratio(10, 24)",
        "5:12",
        "12:5",
    ),
    (
        "A bus leaves at 2:30 and takes 105 minutes. At what time does it arrive?",
        "clock(2.5 + 105 / 60, 12)",
        "4:15",
        "4:45",
    ),
    (
        "Two numbers add up to 40, and one is 3 times the other. Find the two numbers.",
        "x + y = 40; x = 3 * y",
        "30, 10",
        "20, 20",
    ),
]


@pytest.mark.parametrize(("text", "equation", "answer", "wrong"), KINDS)
def test_every_kind_of_answer_is_checked_and_shown(text, equation, answer, wrong):
    parts = read_model("starter")
    (solved,) = dataset_of([{"text": text, "equation": equation}])
    filled = fill(solved.equation, solved.problem.values)
    solution = Solution.of(filled, solved.value, 0.99, Problem.from_text(text))
    pasted = f"1. {text}\nAnswer: {answer}\n2. {text}\nAnswer: {wrong}"
    sheet = read_worksheet(pasted.encode(), None, DEFAULT_READING)
    right, spoiled = checks = [check_key(row, solution, parts) for row in sheet.rows]
    assert right.chance_right > 0.9 and not right.is_contradicted and spoiled.is_contradicted
    page = solved_sheet(sheet, checks, None)
    assert re.findall('class="answer">(.*?)<', page["html"]) == [answer] * 2
    assert re.findall('class="number">(.*?)<', page["html"]) == ["2", "1"]
    assert f"The key {wrong} " in page["text"]
    review = review_page(sheet.rows[1:], [solution], parts, title="")
    label, predicted = re.findall(r'class="sum".*?<b>(.*?)</b>', review)
    assert label == wrong and predicted.endswith(answer)
