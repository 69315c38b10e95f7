"""Answers that are more than one number: read, compared, searched for, and printed."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import dataset_of
from usm.data.rows.answer_text import answer_cell, answer_text
from usm.data.rows.dataset import read_dataset
from usm.data.text.problem import Problem
from usm.equations.answer import Compound, as_asked, same_answer, to_code
from usm.equations.notation import to_text
from usm.equations.solving import answer_of
from usm.equations.tree import fill
from usm.equations.written import parse_equation
from usm.evaluation.metrics import grade
from usm.inference.answer_keys.evidence import contradicts
from usm.inference.answer_keys.forms import equations_for
from usm.inference.answer_keys.symbols import AnswerKey, SearchSymbols
from usm.inference.decoding import Solution
from usm.inference.origin import Origin
from usm.inference.prediction import predict
from usm.storage.location import Location

EGGS = "50 eggs go in boxes of 8. How many boxes are full, and how many eggs are left?"
GOATS = "A farm has 10 goats and 24 sheep. What is the ratio of goats to sheep?"
FILM = "A film starts at 2:30 p.m. and lasts 105 minutes. At what time does it end?"
WALK = "Bo walks 65 minutes on 3 days. How long is that?"
BEADS = "Of 40 beads, 15 are red. Ada loses 4 red ones. How many are red, and how many are not?"
PENS = "3 pens cost $10. To the nearest cent, what does one cost?"
TOWN = "A town has 2,345 men and 2,333 women. How many is that, to the nearest hundred?"

# A problem, an equation for it, and spellings of its key. The first is how usm prints the answer.
KINDS = [
    (EGGS, "divmod(50, 8)", ["6 r 2", "6r2", "6 R2", "6 remainder 2", "6……2", "6余2"]),
    (EGGS, "divmod(50, 8)", ["6 r 2", "6 boxes and 2 eggs"]),
    (GOATS, "ratio(10, 24)", ["5:12", "10 : 24", "5 to 12", "5：12", "5/12"]),
    (FILM, "clock(2:30 + 105 / 60, 12)", ["4:15", "4:15 p.m.", "16:15", "下午4时15分"]),
    (WALK, "65 * 3", ["195", "3 hours 15 minutes", "3 h and 15 min", "3小时15分"]),
    (WALK, "65 * 3", ["195", "194 ± 2", "194 +/- 2"]),
    (
        BEADS,
        "15 - 4, 40 - 15",
        ["11, 25", "25 and 11", "11 red, 25 others", [11, 25], "x=11, y=25"],
    ),
    (PENS, "round(10 / 3, 2)", ["3.33", "$3.33"]),
    (TOWN, "round(2345 + 2333, -2)", ["4700", "4,700 people"]),
]


def row_of(text, answer, **labels):
    return dataset_of([{"text": text, "answer": answer, **labels}]).rows[0]


def answer(written):
    return answer_of(parse_equation(written, has_times=True).expression)


@pytest.mark.parametrize(("text", "equation", "keys"), KINDS)
def test_a_key_is_met_in_every_spelling_and_reads_back(text, equation, keys):
    assert answer_text(answer(equation), Problem.from_text(text)) == keys[0]
    for key in keys:
        row = row_of(text, key)
        assert row.is_key and same_answer(answer(equation), row.answer), key
        assert not same_answer(
            answer(equation.replace("5", "7").replace("10", "11").replace("23", "27")), row.answer
        )
        assert same_answer(
            answer(equation), row_of(text, answer_cell(row.answer)).answer, row.tolerance
        )
        labeled = row_of(text, key, equation=equation)
        assert labeled.equation and not labeled.disagrees and not labeled.warning


@pytest.mark.parametrize(("text", "equation", "keys"), KINDS)
def test_the_search_finds_the_equation_of_a_key_of_any_kind(text, equation, keys):
    row = row_of(text, keys[1] if "and" not in keys[1] else keys[0])
    found = equations_for(AnswerKey.of(row), SearchSymbols())
    gold = row_of(text, None, equation=equation).equation
    changed = [value + place for place, value in enumerate(row.problem.values, start=1)]
    if text == TOWN:
        changed[-1] = Fraction(100)
    outcomes = [answer_of(candidate.equation, changed) for candidate in found]
    assert any(same_answer(outcome, answer_of(gold, changed)) for outcome in outcomes)


@pytest.mark.parametrize(
    ("text", "key"),
    [(EGGS, "2 r 6"), (GOATS, "12:5"), (FILM, "4:50"), (BEADS, "11, 25, 4"), (WALK, "190 ± 2")],
)
def test_another_key_is_not_met(text, key):
    equation = next(equation for problem, equation, _ in KINDS if problem == text)
    assert not same_answer(answer(equation), row_of(text, key).answer)


@pytest.mark.parametrize("key", ["6 r 2", "11, 25", "3:15", "11 or 25", "15 minutes 3 hours"])
def test_a_kind_that_the_question_does_not_call_for_is_no_key(key):
    row = row_of("50 eggs go in boxes of 8. How many boxes does that take?", key)
    assert row.answer is None and row.warning


TOTAL = "Bo has 8 pens and Al has 5. How many pens are there?"
SHARE = "Of 36 pupils, 12 walk. What percent walk?"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        *((TOTAL, key) for key in ["12; 13", "8 and 5", "0.1; 1/15", "5 ± 1 dozen", "30% ± 1"]),
        *((WALK, key) for key in ["1:45:30", "1:45 hours", "25:30", "1 hour - 45 minutes"]),
        *((WALK, key) for key in ["2 hours; 120 minutes", "1.5 hours, 30 minutes", "-1 h 5 min"]),
        (BEADS, "13, 2 marks"),
        ("When does Bo stop, after 3 laps of 45 seconds?", "2:15"),
        ("A scale shows 8 kg and then 5 kg. What is the sum?", "12 to 14"),
    ],
)
def test_a_choice_a_duration_or_a_range_is_no_other_kind_of_answer(text, key):
    row = row_of(text, key)
    assert row.answer is None and row.warning


@pytest.mark.parametrize(
    ("text", "key", "code"),
    [
        (TOTAL, "13; 13 pens", "13"),
        (TOTAL, [13, "13"], "13"),
        (TOTAL, "0.33; 1/3", "1/3"),
        (TOTAL, "30; 30%", "3/10"),
        (TOTAL, "$5 and 50 cents", "amount 11/2 550"),
        (TOTAL, [8, 5], "several 8 5"),
        (TOTAL, "x = -8, y = 3 1/3", "several -8 10/3"),
        (TOTAL, "100:240", "ratio 5 12"),
        (TOTAL, "2:00 p.m.", "clock 2"),
        (BEADS, "(20, 20)", "several 20 20"),
        (BEADS, "5 dimes and 1 nickel", "several 5 1"),
        (FILM, "4:15:36", "clock 213/50"),
        (SHARE, "30%", "percentage 3/10"),
        ("40人中有12人步行，步行的占多少%？", "30%", "3/10"),
        ("Bo walks 65 minutes on 3 days. How many hours is that?", "180 ± 6 min", "within 3 1/10"),
        ("甲做6小时，乙做3小时，合做几时完成？", "2时", "2"),
    ],
)
def test_a_key_has_its_kind_and_is_written_so_that_it_reads_back(text, key, code):
    row = row_of(text, key)
    assert to_code(row.answer) == code
    written = answer_cell(row.answer)
    assert row_of(text, written).answer == row.answer or isinstance(written, float)


@pytest.mark.parametrize(
    ("key", "equation", "is_right", "is_accepted"),
    [
        ("25%", "25", True, True),
        ("25%", "1/4", True, True),
        ("33.3%", "100/3", False, True),
        ("25", "2500", False, False),
        ("25", "1/4", False, False),
    ],
)
def test_scores_and_doubts_agree_on_a_percentage(key, equation, is_right, is_accepted):
    row = row_of(SHARE, key)
    solution = Solution.of(parse_equation(equation).expression, answer(equation), 1.0)
    graded = grade(row, solution)
    assert (graded.answer, graded.rounded) == (is_right, is_accepted)
    assert contradicts(row, solution) != is_accepted


def test_the_search_reaches_a_percentage_on_either_scale():
    found = equations_for(AnswerKey.of(row_of(SHARE, "33.3%")), SearchSymbols())
    values = {answer_of(candidate.equation, [Fraction(36), Fraction(12)]) for candidate in found}
    assert values >= {Fraction(1, 3), Fraction(100, 3)}


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_predictions_of_every_kind_read_back_as_the_same_labels(tmp_path, suffix):
    solved = [(text, equation) for text, equation, _ in KINDS]
    solved += [(TOTAL, "x * (x + 5) = 8 * 13; find x, x + 5"), (BEADS, "x = 15 - 4; y = 40 - x")]
    dataset = dataset_of([{"text": text} for text, _ in solved])
    trees = [parse_equation(equation, has_times=True).expression for _, equation in solved]
    solutions = [
        Solution.of(tree, answer_of(tree), 1.0, row.problem)
        for tree, row in zip(trees, dataset, strict=True)
    ]
    out = Location.of(tmp_path / f"answers.{suffix}")
    predict(dataset, zip(dataset, solutions, strict=True), out, Origin())
    for row, solution in zip(read_dataset(out), solutions, strict=True):
        assert row.equation and not (row.warning or row.disagrees)
        assert as_asked(row.value) == as_asked(solution.exact[1])


def test_a_division_beside_a_remainder_gives_both():
    for equation in ("50/8", "50÷8=6……2"):
        row = row_of(EGGS, "6 r 2", equation=equation)
        assert to_text(fill(row.equation, row.problem.values)) == "divmod(50, 8)"


def test_times_of_day_are_subtracted_as_times():
    text = "A test runs from 9:30 to 11:50. How long is it?"
    row = row_of(text, "2 hours 20 minutes", equation="11:50 - 9:30")
    assert to_text(row.equation) == "N1 - N0" and not row.disagrees


@pytest.mark.parametrize(
    ("text", "value", "printed"),
    [
        ("Add 3/4 and 1/8.", "7/8", "7/8"),
        ("Add 2 3/4 and 3/4.", "7/2", "3 1/2"),
        ("Take 2 3/4 from 1/4.", "-5/2", "-2 1/2"),
        ("Share 7 kg among 2.", "7/2", "3.5"),
        ("Share 10 kg among 3.", "10/3", "3 1/3"),
        ("Bo spends 1/2 of $9.", "9/2", "4.50"),
        ("Of 8 slices, 6 are eaten. What fraction is eaten?", "3/4", "3/4"),
        ("8个苹果吃了6个，吃了百分之几？", "3/4", "75%"),
    ],
)
def test_a_number_is_printed_in_its_problems_style(text, value, printed):
    assert answer_text(Fraction(value), Problem.from_text(text)) == printed
    assert row_of(text, printed).answer == Fraction(value)


@given(st.fractions(-999, 999, max_denominator=40), st.integers(-2, 3))
def test_rounding_goes_to_the_nearest_and_a_half_away_from_zero(value, places):
    step, rounded = Fraction(10) ** -places, answer(f"round({value}, {places})")
    assert rounded % step == 0 and abs(rounded - value) <= step / 2
    assert abs(rounded - value) < step / 2 or abs(rounded) > abs(value)


def test_a_clock_goes_round():
    assert answer("clock(11:30 + 2, 12)") == Compound("clock", (Fraction(3, 2),))
    assert answer_text(answer("clock(11:30 + 1, 12)")) == "12:30"
    assert answer_text(answer("clock(23:30 + 1, 24)")) == "0:30"
