"""The method's equations, against values worked out by hand."""

import math
from types import SimpleNamespace

import pytest
import torch

from tests.support import small_job
from usm.config.settings import RewardSettings, SelectionSettings
from usm.data.splits.pool import in_batches
from usm.data.text.phrases import NEIGHBOURS, find_phrases, phrase_source
from usm.data.text.problem import Problem
from usm.data.text.question import split_question
from usm.inference.plausibility import Prior
from usm.inference.predictor import ModelParts
from usm.method.algorithm import self_train
from usm.method.paraphraser.network import ParaphraserSpec, paraphrase_pair
from usm.method.pseudo_labels import SCHEMA, PseudoLabel, score_batch, scores_at
from usm.method.rewards import Beam, grammar_reward, pseudo_examples
from usm.method.scoring import ScoringJob, make_shards
from usm.method.selection import select
from usm.method.stages.tables import StoredTable
from usm.method.strategies import ScoredPool
from usm.method.uncertainty import mean_and_variance
from usm.nn.spec import dump_weights
from usm.nn.vocabulary import Vocabulary
from usm.training.batches import share_of
from usm.training.job import TrainingExample
from usm.training.loop import Loss

PROBLEM = Problem.from_text("Bo has 6 cups of flour and 6 eggs. How many are left?")
SOUND, BY_ZERO, BROKEN = ("+", "N0", "N1"), ("/", "N0", "-", "N0", "N1"), ("+", "N0")


def test_eqs_2_and_3():
    mean, variance = mean_and_variance(torch.tensor([[0.2, 0.9], [0.4, 0.9], [0.9, 0.9]]).log())
    assert mean.tolist() == pytest.approx([0.5, 0.9])
    assert variance.tolist() == pytest.approx([(0.04 + 0.16 + 0.81) / 3 - 0.25, 0], abs=1e-7)
    assert variance.min() >= 0


class Known(torch.nn.Module):
    """A student whose probabilities are given."""

    def log_prob(self, problems, equations):
        return torch.tensor(
            [{SOUND: 0.5, BY_ZERO: 0.1, BROKEN: 0.2}[each] for each in equations]
        ).log()


@pytest.mark.parametrize(
    ("settings", "weights", "tokens"),
    [
        # q = (0.75, 0.25); the paraphrase rewards are (0.8, 0.4) and the grammar ones (1, 0).
        ({"alpha": 0.5}, (0.75 * 0.9, 0.25 * 0.2), 2.75),
        ({"alpha": 0}, (0.75, 0), 2.75),
        ({"alpha": 1}, (0.75 * 0.8, 0.25 * 0.4), 2.75),
        ({"alpha": 0, "grammar": "none"}, (0.75, 0.25), 2.75),
        ({"alpha": 0.5, "weighting": "uniform"}, (0.9, 0.2), 3 + 2),
        ({"alpha": 0.5, "weighting": "best"}, (0.9, 0), 3),
    ],
)
def test_eq_8(settings, weights, tokens):
    score = PseudoLabel([SOUND, BROKEN], [math.log(0.6), math.log(0.2)], [0.8, 0.4])
    own = RewardSettings(**{"weighting": "teacher", "scale": "raw"} | settings)
    (example,) = pseudo_examples([(PROBLEM, score)], "prefix", own)
    cross_entropy, loss = Loss(Known())(
        share_of([[TrainingExample.labeled(PROBLEM, BY_ZERO)], [example]])
    )
    assert cross_entropy.item() == pytest.approx(-math.log(0.1) / 5)
    assert loss.item() == pytest.approx(
        -(weights[0] * math.log(0.5) + weights[1] * math.log(0.2)) / tokens
    )


@pytest.mark.parametrize(("weighting", "count"), [("teacher", 2), ("uniform", 3)])
def test_a_beam_that_the_teacher_gives_next_to_nothing_is_not_learned(weighting, count):
    score = PseudoLabel([SOUND, BY_ZERO, BROKEN], list(map(math.log, (0.5, 0.006, 0.004))), [1] * 3)
    settings = RewardSettings(weighting=weighting, grammar="none")
    (example,) = pseudo_examples([(PROBLEM, score)], "prefix", settings)
    assert example.targets == (SOUND, BY_ZERO, BROKEN)[:count]
    assert sum(example.weights) == pytest.approx(1)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_alpha_moves_weight_between_pseudo_labels_and_keeps_their_sum(alpha):
    scored = [(PROBLEM, PseudoLabel([SOUND], [0], [each])) for each in (0.02, 0.04, 0.09)]
    examples = pseudo_examples(scored, "prefix", RewardSettings(alpha=alpha))
    weights = [each.weights[0] for each in examples]
    assert sum(weights) == pytest.approx(3)
    assert weights[2] == pytest.approx(1 + 0.8 * alpha)


def test_a_strategy_sees_each_dropout_pass_and_nan_where_there_were_none():
    scores = [PseudoLabel(passes=each) for each in ([0.5, 0.25], [], [1, 0])]
    passes = ScoredPool(stored(scores), list, 1, "variance").passes
    assert str(passes.tolist()) == "[[0.5, 0.25], [nan, nan], [1.0, 0.0]]"


def test_eq_7_under_each_rule():
    def rewards(rule):
        return [
            grammar_reward(Beam(PROBLEM, each, "prefix", 0, 0), rule)
            for each in (SOUND, BY_ZERO, BROKEN, ("N2",))
        ]

    assert rewards("executes") == [1, 0, 0, 0]
    assert rewards("parses") == [1, 1, 0, 0]
    assert rewards("paper_rules") == [1, 1, 0, 1]


def stored(scores):
    return StoredTable.write([score_batch([each]) for each in scores], SCHEMA)


def chosen(*more, **settings):
    """Sure, hopeless, unsure, fairly sure, and unsolvable; the third has the fewest quantities."""
    rows = [(0.95, 0.001, 4), (0.001, 0.000001, 5), (0.5, 0.2, 1), (0.8, 0.198999, 2)]
    scores = [
        PseudoLabel(
            [SOUND], [0], confidence=1 - mean, mean=mean, variance=variance, quantity_count=count
        )
        for mean, variance, count in rows
    ]
    settings = SelectionSettings(**{"measure": "variance"} | settings)
    pool = ScoredPool(stored([*scores, PseudoLabel(), *more]), list, 1, settings.measure)
    selection = select(pool, settings, seed=0)
    return selection._replace(chosen=selection.chosen.tolist())


def test_the_papers_score_lets_in_a_hopeless_problem_and_confidence_does_not():
    by_variance = chosen(strategy="uncertainty")
    assert (by_variance.beta, by_variance.chosen) == (pytest.approx(0.2 * 0.1), [0, 1])
    assert chosen(strategy="confidence", share=0.5).chosen == [0, 3]


@pytest.mark.parametrize("strategy", ["uncertainty", "curriculum", "random"])
def test_by_default_a_hopeless_problem_is_uncertain_and_counts_so_in_the_budget(strategy):
    default = {"strategy": strategy, "measure": SelectionSettings().measure}
    never = PseudoLabel([SOUND], [0], confidence=0, mean=0, variance=0, quantity_count=1)
    selection = chosen(never, **default)
    assert selection.beta == pytest.approx(0.2 * (0.0011 + 1 + 0.8 + 0.3109) / 4, rel=1e-3)
    assert len(selection.chosen) == 1 and (strategy != "uncertainty" or selection.chosen == [0])
    assert chosen(never, **default, beta_scale=2).chosen == [0, 1, 2, 3]


def test_the_other_strategies():
    assert chosen(strategy="agreement", share=0.5).chosen == [1, 2]
    assert chosen(strategy="curriculum").chosen == [2, 3]
    assert len(chosen(strategy="random").chosen) == 2
    assert chosen(strategy="all").chosen == [0, 1, 2, 3]
    assert chosen(strategy="uncertainty", beta_rule="algorithm1").beta == pytest.approx(0.09)
    assert chosen(strategy="uncertainty", beta_scale=0).chosen == []


def test_scores_come_back_from_parquet_by_place_across_its_groups():
    scores = [PseudoLabel([SOUND, BROKEN], [-at, -1.5], best=at % 2) for at in range(9000)]
    table = StoredTable.write(map(score_batch, in_batches(scores, 100)), SCHEMA)
    places = [0, 3199, 3200, 4095, 4096, 8999]
    assert list(scores_at(table, places)) == [scores[at] for at in places]


@pytest.mark.parametrize(
    ("promotion", "right", "rounds_run", "kept"),
    [
        ("better", [20, 24, 28, 32], 3, 32),
        ("better", [20, 24, 24, 36], 2, 24),
        ("better", [20, 19, 36], 1, 20),
        ("unless_worse", [20, 19, 19, 18], 3, 18),
        ("unless_worse", [20, 21, 10, 36], 2, 21),
    ],
)
def test_rounds_end_when_a_student_is_not_promoted(promotion, right, rounds_run, kept):
    """`right` counts each model's right answers among 40 validation problems."""
    marks = [[at < count for at in range(40)] for count in right]
    models = [
        SimpleNamespace(round=0, accuracy=sum(each) / 40, right=each, outcomes=each)
        for each in marks
    ]
    stages = SimpleNamespace(
        score=lambda teacher, number: None,
        select=lambda scores, number: SimpleNamespace(chosen=[0]),
        student=lambda teacher, scores, selection, number: models[number],
    )
    *earlier, last = self_train(stages, models[0], 3, promotion)
    assert (last.number, last.best.accuracy, last.is_last) == (rounds_run, kept / 40, True)
    assert not any(each.is_last for each in earlier)


@pytest.mark.parametrize(
    ("text", "question"),
    {
        "Bo has 3. How many are left? Round it.": "how many are left ?",
        "If Bo has 3, what is left": "what is left",
        "Bo has 3 in each pack How much is it?": "how much is it ?",
        "Add 2 to 3.": "add N0 to N1 .",
        "有3个苹果，还剩多少个．": "还 剩 多少 个 ．",
    }.items(),
)
def test_the_question_is_the_last_clause_that_asks(text, question):
    problem = Problem.from_text(text)
    content, found = split_question(problem)
    assert "".join(found) == question.replace(" ", "")
    assert sorted(content + found) == sorted(problem.words)


def test_the_reversed_quantity_mapping_goes_by_slot():
    (phrases,) = find_phrases([PROBLEM], NEIGHBOURS)
    source, _ = paraphrase_pair(PROBLEM, phrases, ("*", "-", "N1", "N0", "2"), "prefix")
    assert " ".join(source).endswith("( N1 eggs subtract N0 cups of ) times 2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "Bo has 6 large cups of flour and 2 red eggs.": ["cupsofflour", "eggs"],
        "小明买了5个苹果。": ["个苹果"],
    }.items(),
)
def test_spacy_finds_the_noun_phrases(text, expected):
    problem = Problem.from_text(text)
    if (source := phrase_source("auto", problem.language)) == NEIGHBOURS:
        pytest.skip("spaCy's pipeline is not installed")
    assert ["".join(phrase) for phrase in next(find_phrases([problem], source))] == expected


def test_the_paraphrase_reward_is_a_probability_per_token_whatever_the_padding():
    pairs = [(("a", "b", "c"), ("a", "<end>")), (("b",), ("c", "a", "b", "<end>"))]
    paraphraser = ParaphraserSpec(Vocabulary().with_words(["abc"], 1), 8, 8, 0.5).build().eval()
    alone = [
        paraphraser.log_prob([source], [question]).item() / len(question)
        for source, question in pairs
    ]
    assert paraphraser.rewards(pairs) == pytest.approx([math.exp(each) for each in alone])


def test_a_paraphraser_writes_the_questions_that_it_has_learned():
    sources, questions = [("a", "b"), ("b",)], [("a", "c", "<end>"), ("c", "c", "b", "<end>")]
    torch.manual_seed(0)
    paraphraser = ParaphraserSpec(Vocabulary().with_words(["abc"], 1), 8, 8, 0).build()
    optimizer = torch.optim.Adam(paraphraser.parameters(), lr=0.05)
    for _ in range(100):
        optimizer.zero_grad()
        (-paraphraser.log_prob(sources, questions).sum()).backward()
        optimizer.step()
    assert [(*paraphraser.write(each), "<end>") for each in sources] == questions


def test_dropout_passes_score_the_equation_that_the_student_learns():
    """Without dropout, the passes' mean is that equation's probability."""
    job = small_job(dropout=0, epochs=1, solver={"solver.word_dropout": 0})
    torch.manual_seed(0)
    untrained = job.build.__self__
    spec = untrained.trained(dump_weights(untrained.build()))
    teacher = ModelParts(
        spec,
        "en",
        Prior({"relative size 0": 9.0, "form whole": -9.0, "uses a quantity again": 9.0}),
    )
    (shard,) = make_shards([each.source.text for each in job.selected], seed=0)
    scores = ScoringJob(teacher, None, passes=2)(torch.device("cpu"))(shard).to_pylist()
    assert sum(score["best"] > 0 for score in scores) > 5
    learned = [math.exp(score["log_probs"][score["best"]]) for score in scores]
    assert [score["mean"] for score in scores] == pytest.approx(learned, rel=1e-3)
