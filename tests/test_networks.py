"""The solvers' own mechanisms, and each fast path against a plain one."""

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from usm.data.problem import Problem
from usm.solvers.graph2tree import build_graphs
from usm.solvers.group_att import group_masks
from usm.solvers.layers import Dropout, WordEmbedding
from usm.solvers.packed_gru import run_packed_gru
from usm.solvers.retrieval import Retriever
from usm.solvers.vocabulary import UNKNOWN


def test_the_packed_gru_gives_torchs_values_and_gradients():
    torch.manual_seed(0)
    layer = nn.GRU(5, 7, batch_first=True, bidirectional=True).double()
    inputs = torch.randn(4, 6, 5, dtype=torch.double, requires_grad=True)
    results = []
    for run in (lambda packed: layer(packed)[0], lambda packed: run_packed_gru(layer, packed)):
        outputs = run(
            pack_padded_sequence(inputs, [3, 6, 1, 3], batch_first=True, enforce_sorted=False)
        ).data
        results.append(
            [outputs, *torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()])]
        )
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    outputs = Dropout(rate)(torch.ones(333, 301))
    assert (outputs == 0).float().mean().item() == pytest.approx(rate, abs=0.01)
    assert outputs.mean().item() == pytest.approx(1, abs=0.01)


def test_a_students_new_words_start_as_the_unknown_word():
    small, large = WordEmbedding(4, 3), WordEmbedding(6, 3)
    large.load_state_dict(small.state_dict())
    assert torch.equal(large.weight, small.weight[[0, 1, 2, 3, UNKNOWN, UNKNOWN]])


def test_group_attention_masks():
    masks = group_masks(torch.tensor([[0, 0, 1, 2, -1], [0, 0, -1, -1, -1]])).int()
    assert masks[0, :, 0].tolist() == [
        [1, 1, 1, 1, 0],
        [1, 1, 0, 0, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, 1, 0],
    ]
    assert masks[0, 3, 3].tolist() == [1, 1, 1, 0, 0]
    assert masks[1, 2, 1].tolist() == [0, 1, 0, 0, 0]  # with one span, a word sees itself


def test_graph2trees_graphs():
    problem = Problem.from_text("2 cats and 9 dogs . many cats")
    comparison, cells = (
        {*map(tuple, zip(*graph.nonzero(), strict=True))}
        for graph in build_graphs(problem, (("cats",), ("dogs",)))
    )
    loops = {(place, place) for place in range(8)}
    assert comparison == loops | {(3, 0)}
    assert cells == loops | {(0, 1), (1, 0), (3, 4), (4, 3), (1, 7), (7, 1)}


def test_retrieval_takes_a_close_neighbour_whose_slots_the_problem_has():
    texts = ["Bo adds 1 to 2 now", "Bo adds 1 to 2", "Ada shares 8 among 2"]
    equations = [("N0", "+", "N2"), ("N0", "+", "N1"), ("N0", "/", "N1")]
    retriever = Retriever([Problem.from_text(text).words for text in texts], equations)
    assert retriever.nearest(Problem.from_text("Bo adds 5 to 6 now"), 0.5) == equations[1]
    assert retriever.nearest(Problem.from_text("Nothing like 5 or 6"), 0.5) is None
