"""Why an answer is wrong."""

import pytest

from tests.support import dataset_of
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.evaluation.analysis import analyse
from usm.evaluation.causes import diagnose
from usm.evaluation.coverage import coverage_at_precisions, cuts
from usm.evaluation.intervals import share_interval
from usm.inference.decoding import Solution

TEXT = "Bo came 3rd with 8 plums, 2 pears and 5 figs, and halved the 7 kiwis."


@pytest.mark.parametrize(
    ("label", "found", "cause", "detail"),
    [
        ({"equation": "8-2"}, "8+2", "wrong operation", "uses +; needs -"),
        ({"equation": "8*(1-2)"}, "8*2", "wrong operation", "needs -"),
        ({"equation": "8-2"}, "2-8", "wrong order", ""),
        ({"equation": "8*(5+5)"}, "8*(5+8)", "wrong quantity", "uses 5 once, not twice; uses 8"),
        ({"equation": "8+8*2"}, "8*2", "wrong quantity", "uses 8 once, not twice"),
        ({"equation": "8*(1-2)"}, "8*(0-2)", "wrong operation", "uses 0; needs 1"),
        ({"equation": "8-2"}, "8-5", "wrong quantity", "leaves out 2; uses 5"),
        ({"equation": "8-2"}, "8-2+7", "wrong quantity", "uses 7"),
        ({"equation": "8-3"}, "8-2", "quantity not read", "needs 3; read 8, 2, 5, 7"),
        ({"equation": "8*60"}, "8*2", "constant missing", "needs 60, which the model cannot write"),
        ({"equation": "8*100"}, "8*2", "constant missing", "leaves out 100"),
        ({"equation": "8-2", "answer": 9}, "8-2", "label in doubt", "the labeled equation gives"),
        ({"answer": "1.14"}, "8/7", "label in doubt", "rounded"),
        ({"answer": 6}, "8+2", "no labeled equation", ""),
        ({"equation": "8 -* 2"}, "8+2", "no label", "cannot be read"),
        ({"equation": "8-2"}, None, "no answer", "not sure"),
    ],
)
def test_each_cause(label, found, cause, detail):
    (row,), solution = dataset_of([{"text": TEXT} | label]), Solution(reason="not sure")
    if found:
        equation = parse_equation(found).expression
        solution = Solution(exact=(equation, evaluate(equation)))
    diagnosis = diagnose(row, solution, ("1", "100"))
    assert diagnosis.cause.title == cause and detail in diagnosis.detail
    assert analyse([row], [solution])["order_errors"]["same_tokens"] == (cause == "wrong order")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Bo halved his 8 plums.", "quantity not read"),
        ("Bo has 8 plums, and Al has 8 as well.", "constant missing"),
        ("Bo repairs 8 clocks in seconds.", "constant missing"),
    ],
)
def test_a_word_may_stand_for_the_number(text, cause):
    (row,), equation = dataset_of([{"text": text, "equation": "8*2"}]), parse_equation("8*8")
    solution = Solution(exact=(equation.expression, evaluate(equation.expression)))
    assert diagnose(row, solution, ()).cause.title == cause


def test_a_threshold_does_not_part_equally_sure_answers():
    outcomes = [(0.5, True), (0.9, True), (0.5, False), (0.1, False)]
    assert cuts(outcomes) == [(0.9, 1, 1), (0.5, 3, 2), (0.1, 4, 2)]


def test_coverage_is_the_most_that_reaches_each_precision():
    outcomes = [(0.99, False), *[(0.8765, True)] * 9, (0.8712, False), (0.2, False), (0.1, False)]
    reached = coverage_at_precisions(cuts(outcomes), 20)
    assert (reached["0.99"], reached["0.95"]) == (None, None)
    found = {name: (cut["coverage"], cut["confidence"]) for name, cut in reached.items() if cut}
    assert found == {"0.9": (0.5, 0.876), "0.8": (0.55, 0.87), "0.7": (0.6, 0.2)}


@pytest.mark.parametrize("right", [0, 3, 10])
def test_a_shares_interval_is_the_exact_one(right):
    from scipy.stats import binomtest

    assert share_interval(right, 10) == pytest.approx(binomtest(right, 10).proportion_ci())
