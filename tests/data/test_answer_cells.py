"""An answer cell is read whole, or it is no label and the row says why."""

import random
import re
import unicodedata
from fractions import Fraction
from itertools import product

import pytest

from tests.support import dataset_of
from usm.data.rows.answers import parse_answer
from usm.errors import DataError

JARS = "Bo has 17 jars in 3 crates and sells 5. How many remain?"
LEADS = ["", "x = ", "Answer: ", "So there are ", "Therefore, ", "about ", "答：还剩"]
SIGNS = {"": 1, "-": -1, "−": -1, "minus ": -1, "negative ": -1, "零下": -1}
UNITS = ["", " pens", "cm", " cm^2", " m²", " km/h", " (pens)", "个", " किलो", " left over", "°C"]
NOTES = ["", ".", " (2 d.p.)", " to 3 s.f.", " [4 marks]", " (rounded)"]
SPELLINGS = {
    **dict.fromkeys(["1250", "1,250", "$1,250.00", "1.25e3", "१२५०", "١٬٢٥٠", "１２５０"], 1250),
    **dict.fromkeys(["0.75", ".75", "3/4", "¾", "75%", "٪٧٥", "3 fourths", "((3)/(4))"], 0.75),
    **dict.fromkeys(["3 1/2", "3(1/2)", "3½", "three and a half", "7 halves", "৩.৫"], 3.5),
    **dict.fromkeys(["twenty-four", "2 dozen", "๒๔"], 24),
}


def value_of(cell):
    try:
        return parse_answer(cell, None, commas_in_doubt=False)
    except DataError as error:
        assert str(error)
        return None


def row_of(answer, text=JARS, **labels):
    return dataset_of([{"text": text, "answer": answer, **labels}]).rows[0]


def test_a_value_reads_back_in_every_spelling():
    cells = list(product(LEADS, SIGNS, SPELLINGS, UNITS, NOTES))
    for lead, sign, spelling, unit, note in random.Random(0).sample(cells, 1500):
        is_chinese = re.search("[\u4e00-\u9fff]", lead + sign + unit)
        needs_space = spelling[-1].isalpha() or spelling[0] == "."
        if not (needs_space and (is_chinese or unit == "cm")):
            cell = lead + sign + spelling + unit + note
            assert value_of(cell) == SIGNS[sign] * SPELLINGS[spelling], cell


def test_the_digits_of_every_script_are_read():
    zeros = [code for code in range(0x20000) if unicodedata.decimal(chr(code), None) == 0]
    assert {value_of(chr(zero + 3) + chr(zero + 5)) for zero in zeros} == {35}


def test_one_token_more_or_changed_is_never_passed_over():
    harmless = ["pens", "red", ".", "(each)"]
    factors = {"million": 10**6, "%": Fraction(1, 100), "minus": -1, "-": -1, "fifths": 0.2}
    others = ["9", "2nd", "or", "not", "<", "√", "π", "x", "r2", "?", "(", ")", "‰", "/", "①", "pm"]
    rng = random.Random(0)
    for _ in range(1500):
        words = [*rng.choice(["", "It is", "x ="]).split(), "40"]
        words += rng.choice(["", "cups", "big cups", "cups (2 marks)"]).split(" ", 1)
        place, token = rng.randrange(len(words) + 1), rng.choice([*harmless, *factors, *others])
        is_number = words[place : place + 1] == ["40"]
        words[place : place + (0 if is_number else rng.randrange(2))] = [token]
        cell = " ".join(words)
        is_in_lead = place < words.index("40") and token in ("x", "pm", "fifths")  # "x is 40"
        same = {40} if token in harmless or is_in_lead else set()
        changed = {40 * factors[token]} if token in factors else set()
        assert value_of(cell) in {None, *same, *changed}, cell


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "0.25 (25%)": 0.25,
        "0.5 (1/2)": 0.5,
        "13 (91/7)": 13,
        "13 (91 ÷ 7 = 13)": 13,
        "3.33 (10/3)": Fraction("3.33"),
        "5 degrees below zero": -5,
        "(-5)": -5,
        "So there are 12 jars in 3 crates.": 12,
        "So 3 crates hold 12 jars.": 12,
    }.items(),
)
def test_a_note_or_a_phrase_of_the_problem_leaves_the_value(cell, value):
    assert row_of(cell).answer == value


@pytest.mark.parametrize(
    ("cell", "cause"),
    {
        "12 (13)": "differ",
        "2(3+4)": "differ",
        "7 r2": "remainder",
        "7……2": "remainder",
        "5:12": "time of day",
        "2.5-3.5": "range",
        "13 (or 14)": "choice",
        "3 hours 15 jars": "not one number",
        "12, 13": "not one number",
        "2 in 3 crates": "not one number",
        "3 quarters": "coins",
        "(12) jars": "negative",
        "Answer - 12": "minus",
    }.items(),
)
def test_an_unsure_key_is_dropped_with_its_cause(cell, cause):
    row = row_of(cell)
    assert row.answer is None and cause in row.warning


@pytest.mark.parametrize(
    ("text", "cell", "value"),
    [
        ("Bo has 60 eggs. How many dozen is that?", "5 dozen", 5),
        ("Bo packs 30 and 30 eggs in dozens. How many eggs?", "5 dozen", 60),
        ("How many fourths are in 2 cakes?", "8 fourths", 8),
        ("上月12万元，本月15万元，合计是多少？", "27万元", 27),
        ("上月12万元，本月15万元，合计多少元？", "27万元", 270_000),
        ("每年5000万元，4年共多少万元？", "2亿元", 20_000),
        ("Bo has $2 and spends $1.50. How much is left?", "50 cents", 0.5),
        ("Bo has $2 and spends $1.50. How many cents are left?", "$0.50", 50),
        ("Bo walks 40 minutes on 3 days. How many minutes?", "2 hours", 120),
        ("Bo runs 20 m in 2 s. How many meters per second?", "36 km per hour", 36),
        ("It was 3 and fell 8. How many degrees below zero is it?", "5 degrees below zero", 5),
        ("Bo walks 65 minutes on 3 days. How many minutes?", "3 hours 15 minutes", 195),
        ("Bo walks 65 minutes on 3 days. How many hours?", "3 h 15 min", 3.25),
        ("每支7角，5支共多少元？", "3元5角", 3.5),
    ],
)
def test_a_key_is_on_the_scale_that_is_asked_for(text, cell, value):
    assert row_of(cell, text).answer == value


def test_an_equation_settles_the_scale():
    assert row_of("50 cents", "Bo has $2 and spends $1.50.", equation="200-150").answer == 50


@pytest.mark.parametrize(
    "solution",
    [
        "17 - 5 = 12\nAnswer: 12\nTo be sure: 12 + 5 = 17",
        "17 - 5 = 12\n#### 12\nAdding back, 12 + 5 = 17",
        "17 - 5 = 12. Adding back gives 12 + 5 = 17.",
        "20 - 8 = 12\nSo 12 jars remain.\nIndeed, 12 + 5 = 17",
        "17 jars - 5 jars = 12 jars",
        "The answer is 22. Let me check: that is wrong, as 17 - 5 = 12",
        "Step 1 answer: 17\nFinal answer: 12",
    ],
)
def test_a_stated_answer_stands_until_it_is_withdrawn(solution):
    assert row_of(solution).answer == 12


@pytest.mark.parametrize(
    "statement",
    ["Answer: 12", "#### 12", "\\boxed{12}", "So 12 jars remain.", "There are 12 jars left."],
)
def test_a_later_line_leaves_the_stated_answer_or_a_warning(statement):
    remarks = ["Had he sold 6, it would be 17 - 6 = 11.", "Note that 12 = 2 x 6.", "Well done!"]
    for remark in remarks:
        assert row_of(f"17 - 5 = 12\n{statement}\n{remark}").answer == 12
    for line in ["A common mistake is 17 + 5 = 22.", "Actually he may add 12 + 1 = 13", "Mark: 9"]:
        row = row_of(f"17 - 5 = 12\n{statement}\n{line}")
        assert row.answer == 12 or (row.answer is None and row.warning)
    assert row_of(f"17 - 5 = 12\n{statement}\nWait, he sold 6: 17 - 6 = 11").answer == 11


def test_calling_a_second_answer_final_withdraws_nothing():
    assert row_of("The answer is 12.\nNext: 9 - 2 = 7. Final answer: 7").answer is None


def test_two_stated_answers_are_no_label():
    row = row_of("The answer is 12.\nHad he sold 6, the answer is 11.")
    assert row.answer is None and "two answers" in row.warning


@pytest.mark.parametrize("equation", ["2^x=4096", "x+y=17; x+y=7", ["x=y", "z=12"], "10:50 + 7:30"])
def test_a_key_beside_an_unusable_equation_is_a_key(equation):
    row = row_of(12, equation=equation)
    assert row.is_key and row.answer == 12 and "answer alone" in row.warning
    assert row_of(None, equation=equation).reason


def test_an_equation_may_have_the_digits_of_any_script():
    assert row_of(None, equation="१७ - ५").answer == 12
