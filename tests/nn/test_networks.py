"""The solvers' own mechanisms, and each fast path against a plain one."""

import copy
import math
from itertools import product

import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from tests.solvers.pretend_gpu import pretend_gpu
from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.equations.tree import ARITHMETIC
from usm.nn.encoders.cues import word_cues
from usm.nn.encoders.recurrent import RecurrentStack
from usm.nn.encoders.words import WordReader
from usm.nn.layers import Dropout, WordEmbedding
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import UNKNOWN, Vocabulary
from usm.solvers.dns import Retriever
from usm.solvers.graph2tree import build_graphs
from usm.solvers.group_att import group_masks

PROBLEMS = [
    Problem.from_text(text)
    for text in ("Bo has 6 and eats 2.", "Add 1, 2 and 3. How many are there?")
]


@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize("lengths", [[3, 6, 1, 3], [1], [6, 6]])
@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
def test_recurrences_give_torchs_values_and_gradients_on_either_device(cell, lengths):
    torch.manual_seed(0)
    stack = RecurrentStack(cell, 5, 7, layers=2, dropout=0).double()
    inputs = torch.randn(len(lengths), max(lengths), 5, dtype=torch.double, requires_grad=True)

    def torchs_own(inputs, lengths):
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        for layer in stack.layers:
            packed, finals = layer(packed)
        outputs = pad_packed_sequence(packed, batch_first=True)[0]
        return outputs, finals if cell == "gru" else finals[0]

    def values_and_gradients(network, outputs):
        values = torch.cat([output.flatten() for output in outputs])
        return [values, *torch.autograd.grad(values.sin().sum(), [inputs, *network.parameters()])]

    expected = values_and_gradients(stack, torchs_own(inputs, lengths))
    torch.testing.assert_close(values_and_gradients(stack, stack(inputs, lengths)), expected)
    moved = copy.deepcopy(stack)
    with pretend_gpu():
        outputs = moved.to("cuda")(inputs.to("cuda"), lengths)
        assert outputs[0].is_cuda
    torch.testing.assert_close(values_and_gradients(moved, outputs), expected)


def plain_tree_log_prob(decoder, encoding, symbols):
    """One problem and one node at a time, as the published equations have it."""
    words, (leaves, _) = encoding.states[0], encoding.leaves(decoder.constants)
    remaining, chosen = iter(symbols), []

    def scores(scorer, query, items):
        keys, query = scorer.keys(items), scorer.query(query)
        is_additive = hasattr(scorer, "vector")
        return (keys + query).tanh() @ scorer.vector if is_additive else keys @ query / 8**0.5

    def subtree(query):
        features = torch.cat([query, scores(decoder.attention, query, words).softmax(0) @ words])
        options = [
            decoder.operator_score(features),
            scores(decoder.leaf_score, features, leaves[0]),
        ]
        symbol = next(remaining)
        chosen.append(torch.cat(options).log_softmax(0)[symbol])
        if symbol >= len(ARITHMETIC):
            return leaves[0, symbol - len(ARITHMETIC)]
        operator = decoder.operators.weight[symbol]
        left_goal, right_goal = decoder.subgoals(features, operator).chunk(2)
        left = subtree(decoder.first_query(left_goal))
        return decoder.merge(operator, left, subtree(decoder.right_query(left, right_goal)))

    subtree(decoder.first_query(encoding.summary[0]))
    return sum(chosen)


@pytest.fixture(params=["dot", "additive"])
def gts(request):
    torch.manual_seed(0)
    settings = SolverSettings(
        hidden_size=8, embedding_size=4, tree_scores=request.param, min_word_count=1
    )
    return (
        SolverSpec(settings, Vocabulary(constants=("1",)))
        .with_words(PROBLEMS)
        .build()
        .double()
        .eval()
    )


def test_trees_decoded_level_by_level_give_the_plain_values_and_gradients(gts):
    written = ("N1", "- N0 1", "* + - N0 N1 1 / N2 + N0 N0", "+ * N2 - N1 N0 N0")
    problems = [PROBLEMS[at] for at in (0, 0, 1, 1)]
    equations = [tuple(text.split()) for text in written]
    plain = [
        plain_tree_log_prob(gts.decoder, gts.encoder([problem]), gts.decoder.symbols.ids(equation))
        for problem, equation in zip(problems, equations, strict=True)
    ]
    results = [
        [values, *torch.autograd.grad(values.sin().sum(), list(gts.parameters()))]
        for values in (torch.stack(plain), gts.log_prob(problems, equations))
    ]
    torch.testing.assert_close(*results)


def test_the_batched_beam_search_finds_what_enumerating_every_tree_finds(gts):
    gts.decoder.max_length, leaves = 3, ("1", "N0", "N1")
    trees = [*product(leaves), *product(ARITHMETIC, leaves, leaves)]
    ranked = sorted(zip(gts.log_prob([PROBLEMS[0]] * 48, trees).tolist(), trees, strict=True))[::-1]
    beam = gts.search(PROBLEMS, len(trees))[0]
    assert [tokens for tokens, _ in beam] == [tree for _, tree in ranked]
    assert sum(math.exp(log_prob) for _, log_prob in beam) == pytest.approx(1)


def test_cues_tell_kind_rank_and_what_the_question_asks_about():
    problem = Problem.from_text("Bo has 12 cats and two dogs at 5%. How many cats?")
    cues = dict(zip(problem.words, map(set, word_cues(problem)), strict=True))
    assert cues["N0"] == {"whole", "tens", "rank 0", "in digits", "unit asked"}
    assert cues["N1"] == {"whole", "units", "rank 1", "in words"}
    assert cues["N2"] == {"percent", "below one", "rank 2", "in digits"}
    assert (cues["cats"], cues["dogs"]) == ({"asked and told", "in the question"}, set())
    assert word_cues(Problem.from_text("苹果3个"))[0] == ("苹", "果", "in the question")


def test_word_dropout_spares_quantities_and_stops_with_training():
    torch.manual_seed(0)
    settings = SolverSettings(word_dropout=0.999, dropout=0, cues=False)
    vocabulary = Vocabulary().with_words([problem.words for problem in PROBLEMS], 1)
    reader = WordReader(settings, vocabulary)
    for training, expected in ((True, [2, 5]), (False, list(range(7)))):
        embedded, _, _ = reader.train(training).read(PROBLEMS)
        is_known = (embedded[0, :7] != reader.embedding.weight[UNKNOWN]).any(dim=1)
        assert is_known.nonzero()[:, 0].tolist() == expected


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
