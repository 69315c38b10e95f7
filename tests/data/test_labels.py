"""A label is read rightly, or not at all and with the reason."""

from fractions import Fraction

import pytest

from tests.support import dataset_of
from usm.data.rows.audit import audit
from usm.data.rows.writing import canonical
from usm.equations.notation import to_text

TEXT = "Bo has 3 red and 4 blue bags with 2 balls in each, 47 pens and 6 cups."


def row_of(text=TEXT, **labels):
    return dataset_of([{"text": text, **labels}]).rows[0]


@pytest.mark.parametrize(
    "labels",
    [
        {"equation": "3+4=7; 7*2=14"},
        {"equation": "3 + 4 = 7, 7 x 2 = 14", "answer": 14},
        {"equation": "a=3+4\nb=a*2"},
        {"answer": "He has 3+4=<<3+4=7>>7 bags.\nSo 7*2=<<7*2=14>>14 balls.\n#### 14"},
        {"equation": "He has 3+4=<<3+4=7>>7 bags.\nSo 7*2=<<7*2=14>>14 balls.\n#### 14"},
        {"answer": "He has 3 + 4 = <<7=7>>7 bags.\nSo 7 bags * 2 balls = 14.\n#### 14"},
        {"solution": r"As $3 + 4 = 7$ and $7 \times 2 = 14$, it is $\boxed{14}$."},
        {"annotated_formula": "multiply(add(3, 4), const_2)"},
        {"linear_formula": "add(n0,n1)|multiply(#0,n2)|"},
        {"equation": "(3 bags + 4 bags) * 2 (balls/bag) = 14 (balls)"},
    ],
)
def test_steps_and_formulas_become_one_equation(labels):
    row = row_of(**labels)
    assert (to_text(row.equation), row.answer, row.warning) == ("(N0 + N1) * N2", 14, None)


@pytest.mark.parametrize(
    ("labels", "answer", "cause"),
    [
        ({"equation": "3+4=7; 7*2=14", "answer": 15}, 15, "do not give"),
        ({"equation": "add(3,4)", "answer": 8}, 8, "do not give"),
        ({"equation": "6/2=3 r0", "answer": 0}, 0, "do not give"),
        ({"answer": "He has 53 things, so <<53*2=106>>106.\n#### 106"}, 106, "no step or text"),
        ({"answer": "Then y - 1 = 9, so <<9*2=18>>18.\n#### 18"}, 18, "no step or text"),
        ({"equation": "47/6=7 r5", "answer": "9 (cups)"}, 9, "remainder"),
        ({"equation": "int(9/4)=2", "answer": 2}, 2, "'int'"),
        ({"equation": "(7-3):10=20:50", "answer": 50}, 50, "proportion"),
    ],
)
def test_an_equation_that_is_unsound_or_inexpressible_leaves_the_answer(labels, answer, cause):
    row = row_of(**labels)
    assert (row.equation, row.answer, row.reason) == (None, answer, None)
    assert cause in row.warning


def test_without_an_answer_such_a_row_is_rejected_for_its_true_cause():
    assert "remainder" in row_of(equation="47/6=7 r5").reason
    assert "comma" not in row_of(equation="choose(12,18)").reason


def test_what_a_solution_did_in_its_head_is_spelled_out():
    solution = "<<40*.75=30>>30, then <<30*1.2=36>>36\n#### 36"
    row = row_of("40 pens cost 75 cents each, plus 20% tax.", answer=solution)
    assert to_text(row.equation) == "N0 * (N1 / 100) * (1 + N2)"


def test_a_proportion_is_solved_for_the_term_that_the_text_lacks():
    row = row_of("Boys to girls are 2:3. There are 12 boys.", equation="2:3=12:18")
    assert (to_text(row.equation), row.answer) == ("N1 * N2 / N0", 18)


@pytest.mark.parametrize(
    ("written", "value"),
    {
        "minus 13": -13,
        r"\frac{1}{2}": 0.5,
        "x = 5": 5,
        "The answer is 4.": 4,
        "5万": 50_000,
    }.items(),
)
def test_an_answer_in_words_has_its_value(written, value):
    assert row_of(answer=written).answer == value


@pytest.mark.parametrize(
    "written", [r"3000 \pi", "x>2", "see page 12", "3-4", "3x", "7 r5", "3:30", "at least 5", "B"]
)
def test_an_answer_that_only_holds_a_number_is_not_that_number(written):
    row = row_of(answer=written)
    assert (row.answer, "was not used" in row.warning) == (None, True)


@pytest.mark.parametrize(
    "row",
    [
        {"text": "Add 3 to 4. Which is it? A) 1 B) 7 C) 12", "answer": "B"},
        {"text": "Add 3 to 4.", "options": "a ) 1 , b ) 7 , c ) 12", "correct": "b"},
        {"text": "Add 3 to 4.", "choices": ["1", "7", "12"], "answer": "(B)"},
        {"text": "Add 3 to 4.", "A": 1, "B": 7, "C": 12, "answer": "B"},
    ],
)
def test_a_label_may_be_an_options_letter(row):
    read = canonical(row_of(**row))
    assert (read["quantities"], read["answer"], read["option"].upper()) == ([3, 4], 7, "B")


def test_a_rounded_answer_agrees_at_its_own_precision_alone():
    rows = [
        {"text": "Share 56 by 22.", "equation": "56/22", "answer": answer}
        for answer in ("2.55", "2.54", "3")
    ]
    report = audit([dataset_of(rows)])
    assert [entry["row"] for entry in report["disagreements"]] == [2, 3]
    assert (report["ceiling"], report["rounded_ceiling"]) == (0, pytest.approx(1 / 3))
    assert not row_of(equation="6/4", answer="1.5").accepts(Fraction("1.52"))


def test_a_ratio_that_is_only_reduced_is_a_division():
    row = row_of("Find the ratio of 425 boys to 300 girls.", equation="425:300=17:12")
    assert (to_text(row.equation), row.answer) == ("N0 / N1", Fraction(17, 12))


@pytest.mark.parametrize(
    "equation", ["8+5=13; check: 13-5=8", "total: 8+5=13", "Step 1: 8+5=13\nVerify: 13-8=5"]
)
def test_a_steps_name_is_not_divided_and_a_check_is_no_step(equation):
    (row,) = dataset_of([{"text": "Add 8 and 5.", "equation": equation}]).rows
    assert (row.answer, row.reason) == (13, None)
