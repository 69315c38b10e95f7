"""From beams to an answer that can be trusted: the prior, agreement, and calibration."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import dataset_of
from usm.data.text.problem import Example, Problem
from usm.errors import UsmError
from usm.inference.calibration import Calibration, calibration_error
from usm.inference.decoding import decode
from usm.inference.plausibility import Prior
from usm.method.prior import learn_prior
from usm.nn.solver import Candidate

PROBLEM = Problem.from_text("It was 8 degrees, and then 3. What is the change?")


def solved(beams, prior):
    candidates = [Candidate(tuple(each.split()), math.log(odds)) for each, odds in beams.items()]
    return decode(PROBLEM, candidates, "prefix", prior)[0]


def prior_of(equation):
    numbers = [(small + gap, small) for small in range(2, 12) for gap in (3, 7, 11)]
    rows = [
        {"text": f"From {a} to {b}.", "equation": equation.format(a=a, b=b)} for a, b in numbers
    ]
    return learn_prior([Example(row.problem, row.equation) for row in dataset_of(rows)], 1, seed=0)


@pytest.mark.parametrize(("labeled", "answer"), [("{a}-{b}", 5), ("{b}-{a}", -5)])
def test_what_is_plausible_is_learned_from_the_labels(labeled, answer):
    for first, second in (("- N0 N1", "- N1 N0"), ("- N1 N0", "- N0 N1")):
        assert solved({first: 0.6, second: 0.3}, prior_of(labeled)).answer == answer


def test_beams_with_one_answer_add_up_and_only_a_prior_lets_that_decide():
    beams = {"/ N0 - N1 N1": 0.3, "* N0 N1": 0.25, "+ N1 N0": 0.2, "+ N0 N1": 0.15}
    plain, agreed = solved(beams, Prior()), solved(beams, Prior({"sign negative": -1}))
    assert (plain.equation, plain.confidence) == ("8 * 3", pytest.approx(0.25))
    assert (agreed.equation, agreed.confidence) == ("3 + 8", pytest.approx(0.35))


def test_several_numbers_add_up_in_any_order_but_not_with_other_repeats():
    beams = {"; ; N0 N0 N1": 0.3, "; ; N0 N1 N1": 0.25, "; ; N1 N0 N0": 0.2}
    assert solved(beams, Prior()).confidence == pytest.approx(0.5)


def test_steps_work_the_equation_out_exactly():
    steps = solved({"* - N1 N0 / N0 N1": 1}, Prior()).steps
    assert steps == ["3 - 8 = -5", "8 / 3 = 8/3", "(-5) * (8/3) = -40/3"]


def overconfident(count, seed):
    """A model that is right as often as the fourth power of its confidence."""
    generator = random.Random(seed)
    confidences = [generator.random() ** 0.1 for _ in range(count)]
    return [(each, generator.random() < each**4) for each in confidences]


def test_calibration_carries_over_to_other_problems():
    calibration, held_out = Calibration.fit(overconfident(1000, 0)), overconfident(5000, 1)
    assert calibration_error(held_out) > 0.15
    assert calibration_error([(calibration(raw), right) for raw, right in held_out]) < 0.04


def test_a_promised_precision_is_kept_on_other_problems():
    held_out, kept = overconfident(20_000, -1), []
    for seed in range(20):
        calibration = Calibration.fit(overconfident(400, seed))
        if calibration.most_precision() < 0.85:
            continue
        least, coverage = calibration.threshold(0.85)
        answered = [right for raw, right in held_out if calibration(raw) >= least]
        kept.append(sum(answered) / len(answered) >= 0.85)
        assert len(answered) / len(held_out) == pytest.approx(coverage, abs=0.08)
    assert sum(kept) >= 15 and kept.count(False) <= 2


def test_too_few_problems_promise_nothing_however_right_they_are():
    def all_right(count):
        return Calibration.fit([(1 - at / 1000, True) for at in range(count)])

    assert all_right(59).threshold(0.95).coverage == 1
    with pytest.raises(UsmError, match=r"58 problems.*too small.*at least 59 .* is 0\.94"):
        all_right(58).threshold(0.95)
    with pytest.raises(UsmError, match="cannot be promised"):
        all_right(59).threshold(95)


def test_a_threshold_never_parts_equally_confident_problems():
    with pytest.raises(UsmError, match="too small"):
        Calibration.fit([(1.0, True)] * 80 + [(1.0, False)] * 20).threshold(0.95)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=8))
def test_calibration_of_any_outcomes_keeps_order_and_gives_chances(outcomes):
    chances = list(map(Calibration.fit(outcomes), (0, 1e-9, 0.5, 0.999, 1)))
    assert [0, *chances, 1] == sorted([0, *chances, 1])
