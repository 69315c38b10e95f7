"""Whether a file is worded like the problems that a model was calibrated on."""

import random

import pytest

from tests.support import generated
from usm.data.corpora.story_corpus import story_examples
from usm.data.rows.dataset import read_dataset
from usm.data.text.problem import Problem
from usm.inference.familiarity import Familiarity

ALIKE = [Problem.from_text(row["text"]) for row in generated(1200)]
UNLIKE = [each.problem for each in story_examples(60, "en")]


@pytest.mark.parametrize("calibrated", [30, 300])
def test_other_wordings_are_told_from_more_of_the_same(calibrated):
    alarms = 0
    for seed in range(20):
        drawn = random.Random(seed).sample(ALIKE, 400)
        familiar = Familiarity.fit(drawn[:calibrated], drawn[calibrated:300])
        alarms += compare(familiar, drawn[300:]).is_unlike
        assert compare(familiar, UNLIKE).is_unlike
    assert alarms <= 1


def compare(familiar, problems):
    return familiar.compare(list(map(familiar.novelty, problems)))


def test_the_training_file_itself_and_a_few_strays_in_a_large_file_raise_no_alarm():
    familiar = Familiarity.fit(ALIKE[:300])
    assert not compare(familiar, ALIKE[:300]).is_unlike
    assert not compare(familiar, ALIKE[300:] + UNLIKE[:30]).is_unlike


def test_without_problems_on_either_side_there_is_no_verdict():
    assert compare(Familiarity.fit(ALIKE[:30]), []) is None
    assert compare(Familiarity.fit([], ALIKE[:30]), UNLIKE) is None


def test_svamp_is_unlike_mawps_and_its_own_test_part_is_not(public_data):
    train, test, svamp = (
        [row.problem for row in read_dataset(public_data / name).sample(380)]
        for name in ("mawps/fold0/train.csv", "mawps/fold0/dev.csv", "svamp/SVAMP.json")
    )
    familiar = Familiarity.fit(train)
    assert (compare(familiar, test).is_unlike, compare(familiar, svamp).is_unlike) == (False, True)
