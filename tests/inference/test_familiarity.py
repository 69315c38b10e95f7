"""How new a problem's wording is to a model."""

from statistics import fmean

import pytest

from tests.support import generated
from usm.data.corpora.story_corpus import story_examples
from usm.data.text.problem import Problem
from usm.inference.familiarity import Familiarity

ALIKE = [Problem.from_text(row["text"]) for row in generated(600)]
UNLIKE = [each.problem for each in story_examples(60, "en")]


@pytest.mark.parametrize("calibrated", [30, 300])
def test_other_wordings_are_told_from_more_of_the_same(calibrated):
    familiar, _ = Familiarity.fit(ALIKE[:calibrated], ALIKE[calibrated:300])
    usual = [
        fmean(familiar.is_usual(familiar.novelty(problem)) for problem in problems)
        for problems in (ALIKE[300:], UNLIKE)
    ]
    assert usual[0] > 0.7 and usual[1] == 0


def test_a_calibration_problem_is_as_new_as_if_it_had_been_left_out():
    _, novelties = Familiarity.fit(UNLIKE, ALIKE[:20])
    for place in (0, 7, 59):
        without, _ = Familiarity.fit(UNLIKE[:place] + UNLIKE[place + 1 :], ALIKE[:20])
        assert novelties[place] == without.novelty(UNLIKE[place]) > 0
