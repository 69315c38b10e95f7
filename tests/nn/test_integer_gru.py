"""Dropout passes in int8, against the same masks at full precision."""

import copy

import pytest
import torch

from tests.support import generated, small_job
from usm.data.text.problem import Problem
from usm.inference.predictor import ModelParts
from usm.method.scoring import ScoringJob, make_shards
from usm.nn.encoders.integer_gru import gains_from_integers
from usm.nn.encoders.recurrent import RecurrentStack
from usm.nn.precision import cpu_has_bfloat16
from usm.nn.spec import dump_weights

LENGTHS = [5, 12, 1, 9]

pytestmark = pytest.mark.skipif(
    not gains_from_integers(torch.nn.GRU(1, 256)), reason="this torch has no int8 products for x86"
)


def exact_and_rounded(cell="gru", width=256, scale=1.0, dropping=True):
    torch.manual_seed(0)
    exact = RecurrentStack(cell, 16, width, layers=2, dropout=0.5).train(dropping)
    rounded, inputs = copy.deepcopy(exact), scale * torch.randn(len(LENGTHS), max(LENGTHS), 16)
    rounded.round_dropout_passes()
    for stack in (exact, rounded):
        torch.manual_seed(1)
        with torch.no_grad():
            outputs, _ = stack(inputs, LENGTHS)
        yield outputs


@pytest.mark.parametrize("scale", [0, 0.01, 1, 5])
def test_rounded_passes_are_within_a_few_hundredths(scale):
    exact, rounded = exact_and_rounded(scale=scale)
    assert 0 < (exact - rounded).norm() / exact.norm() < 0.05


@pytest.mark.parametrize("case", [{"dropping": False}, {"width": 128}, {"cell": "lstm"}])
def test_decoding_and_networks_that_would_not_gain_stay_exact(case):
    assert torch.equal(*exact_and_rounded(**case))


def test_approximate_scores_are_near_the_exact_ones():
    wide = {"solver.hidden_size": 256, "solver.word_dropout": 0}
    untrained = small_job(dropout=0, epochs=1, solver=wide).build.__self__
    torch.manual_seed(0)
    teacher = ModelParts(untrained.trained(dump_weights(untrained.build())), "en")
    (shard,) = make_shards([Problem.from_text(row["text"]).text for row in generated(8)], seed=0)
    exact, rounded = (
        ScoringJob(teacher, None, 2, is_rounded)(torch.device("cpu"))(shard).to_pydict()
        for is_rounded in (False, True)
    )
    best, exactly = ([beams[0] for beams in scores["log_probs"]] for scores in (rounded, exact))
    assert best == pytest.approx(exactly, abs=0.02)
    assert (best != exactly) == cpu_has_bfloat16()
    assert rounded["mean"] == pytest.approx(exact["mean"], rel=0.05)
    assert rounded["mean"] != pytest.approx(exact["mean"], rel=1e-5)
