"""Ending dropout passes early, against all the passes of the same draws."""

import math

import numpy as np
import pytest
import torch
from scipy.special import expit

from tests.support import generated, small_job
from usm.config.settings import SelectionSettings
from usm.data.text.problem import Problem
from usm.inference.predictor import ModelParts
from usm.method.early_ending import moments_ending_early
from usm.method.scoring import ScoringJob, make_shards
from usm.method.selection import beta_for
from usm.nn.spec import dump_weights

SETTINGS = SelectionSettings(strategy="uncertainty", measure="variance", approximate=True)


def draws(count, passes=16):
    """A teacher that is sure of some problems and torn over others: [passes, problems]."""
    generator = np.random.default_rng(0)
    return expit(generator.normal(2, 4, count) + generator.normal(0, 1.5, (passes, count)))


def ended(drawn, settings=SETTINGS):
    made = np.zeros(drawn.shape[1], dtype=int)

    def draw(number, places):
        made[places] += 1
        return drawn[number, places]

    moments = moments_ending_early(draw, drawn.shape[1], settings)
    assert moments.passes.tolist() == made.tolist()
    return moments


@pytest.mark.parametrize("change", [{}, {"beta_scale": 0.05}, {"beta_rule": "algorithm1"}])
def test_fewer_passes_keep_beta_and_nearly_every_selection(change):
    settings, drawn = SETTINGS.model_copy(update=change), draws(4000)
    exact, early = drawn.var(axis=0), ended(drawn, settings)
    beta, early_beta = beta_for(exact, settings), beta_for(early.variance, settings)
    assert early_beta == pytest.approx(beta, rel=0.05)
    assert np.mean((exact <= beta) == (early.variance <= early_beta)) >= 0.97
    assert early.passes.mean() < 12
    is_whole = early.passes == 16
    assert is_whole.any()
    assert early.variance[is_whole] == pytest.approx(exact[is_whole])


@pytest.mark.parametrize(("count", "passes"), [(1, 16), (63, 16), (100, 2), (100, 3)])
def test_few_problems_or_few_passes_are_scored_exactly(count, passes):
    drawn = draws(count, passes)
    early = ended(drawn, SETTINGS.model_copy(update={"passes": passes}))
    assert early.mean == pytest.approx(drawn.mean(axis=0))
    assert early.variance == pytest.approx(drawn.var(axis=0))


def test_each_problem_gets_its_own_passes_across_batches():
    """Without dropout, a problem's mean is its equation's probability, however many passes."""
    untrained = small_job(dropout=0, epochs=1, solver={"solver.word_dropout": 0}).build.__self__
    torch.manual_seed(0)
    teacher = ModelParts(untrained.trained(dump_weights(untrained.build())), "en")
    texts = ["No number here.", *(row["text"] for row in generated(100))]
    (shard,) = make_shards([Problem.from_text(text).text for text in texts], seed=0)
    job = ScoringJob(teacher, None, SETTINGS.passes, is_rounded=True, ending=SETTINGS)
    unsolved, *scores = job(torch.device("cpu"))(shard).to_pylist()
    assert unsolved["variance"] is None
    learned = [math.exp(score["log_probs"][score["best"]]) for score in scores]
    assert [score["mean"] for score in scores] == pytest.approx(learned, rel=1e-3)
