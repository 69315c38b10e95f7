"""The contract that every registered solver keeps, with each of its options."""

import pytest
import torch

import usm
from tests.support import (
    as_lines,
    dataset_of,
    generated,
    generated_in_chinese,
    read_lines,
    split_of,
)
from usm.config.loading import load_config
from usm.config.registry import SOLVERS
from usm.equations.grammar import is_grammatical
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.inference.model import Model
from usm.inference.model_files import pack_model
from usm.inference.predictor import ModelParts
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.storage.location import Location
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train

pytestmark = pytest.mark.slow

VARIANTS = {name: {"solver.name": name} for name in SOLVERS.built_in} | {
    # Its operand head has half the width, and at 16 units it can fail to part two quantities.
    "s_aligned": {
        "solver.name": "s_aligned",
        "solver.hidden_size": 64,
        "training.learning_rate": 0.01,
    },
    "lm": {"solver.name": "lm", "training.learning_rate": 0.005},
    "gts as published": {
        "preset": "paper",
        "solver.name": "gts",
        "selection.strategy": "agreement",
    },
    "gts with features": {"solver.name": "gts", "solver.feature_layers": 1},
    "deductive with attention": {"solver.name": "deductive", "solver.attention_layers": 2},
    "dns without rules": {"solver.name": "dns", "solver.decoding_rules": False},
    "dns with significant numbers": {"solver.name": "dns", "solver.significant_numbers": True},
    "dns with retrieval": {"solver.name": "dns", "solver.retrieval_threshold": 0.5},
    "math_en as an ensemble": {"solver.name": "math_en", "solver.ensemble": True},
}


@pytest.fixture(scope="module", params=VARIANTS)
def settings(request, tiny, encoder, language_model):
    chosen = tiny | {"solver.min_word_count": 1, "solver.hidden_size": 32} | VARIANTS[request.param]
    if SOLVERS.load(chosen["solver.name"]).is_pretrained:
        model = language_model if chosen["solver.name"] == "lm" else encoder
        chosen |= {"solver.pretrained": model, "training.pretrained_learning_rate": 0.005}
    return chosen | ({"solver.features": encoder} if "solver.feature_layers" in chosen else {})


@pytest.fixture(scope="module")
def toy(settings):
    """An untrained solver's spec, eight examples, and the training settings."""
    config = load_config(
        settings | {"data.label_ratio": 1, "training.epochs": 120, "solver.word_dropout": 0}
    )
    rows = [
        *generated(7, seed=3),
        {"text": "A pen costs $3. What do a dozen cost, with 50% off?", "equation": "3*12*(1-0.5)"},
    ]
    config = config.model_copy(
        update={"solver": config.solver.model_copy(update={"min_constant_count": 1})}
    )
    data = split_of(config.data, train=rows, valid=rows).training
    spec = teacher_spec(data, config)
    return spec, training_examples(data.labeled, spec), config.training


@pytest.fixture(scope="module")
def trained(toy):
    spec, examples, training = toy
    job = TrainingJob(spec.build, training, 0, examples, [], [])
    return spec.trained(train(job, Worker(torch.device("cpu"), lambda progress: None)).weights)


@pytest.fixture(params=["untrained", "trained"])
def solver(request, toy, trained):
    """An untrained solver writes long, odd equations, which reach every branch of a decoder."""
    torch.manual_seed(0)
    return (toy[0] if request.param == "untrained" else trained).build().eval()


@pytest.fixture(scope="module")
def problems(toy):
    return [example.source for example in toy[1]]


def test_it_overfits_a_toy_set(toy, trained, problems):
    beams = trained.build().eval().search(problems, 3)
    assert [beam[0].tokens for beam in beams] == [example.targets[0] for example in toy[1]]


def test_beam_scores_equal_log_prob(solver, problems):
    for problem, beam in zip(problems, solver.search(problems, 40), strict=True):
        equations, scores = zip(*beam, strict=True)
        assert len(set(equations)) == len(equations) > 1
        assert solver.log_prob([problem] * len(beam), equations).tolist() == pytest.approx(
            scores, abs=1e-3
        )
        assert list(scores[1:]) == sorted(scores[1:], reverse=True)
        assert torch.tensor(scores).logsumexp(0) < 1e-4
        assert max(map(len, equations)) <= solver.settings.max_length


def test_beams_are_grammatical_where_the_decoder_can_promise_it(solver, problems):
    for problem, beam in zip(problems, solver.search(problems, 10), strict=True):
        for tokens, _ in beam:
            is_cut_off = solver.notation == "infix" and len(tokens) == solver.settings.max_length
            is_free = is_cut_off or not solver.settings.decoding_rules
            assert is_free or is_grammatical(tokens, solver.notation, len(problem.quantities))


def test_padding_changes_nothing(solver, toy, problems):
    equations = [example.targets[0] for example in toy[1]]
    alone = [
        solver.log_prob([problem], [equation]).item()
        for problem, equation in zip(problems, equations, strict=True)
    ]
    assert solver.log_prob(problems, equations).tolist() == pytest.approx(alone, abs=1e-4)
    for problem, beam in zip(problems, solver.search(problems, 3), strict=True):
        (single,) = solver.search([problem], 3)
        assert [score for _, score in beam] == pytest.approx(
            [score for _, score in single], abs=1e-4
        )


def test_dropout_passes_differ(toy, trained, problems):
    solver, equations = trained.build().train(), [example.targets[0] for example in toy[1]]
    assert (solver.log_prob(problems, equations) != solver.log_prob(problems, equations)).all()


def test_new_constants_and_words_leave_what_it_learned(toy, trained, problems):
    others = [row.problem for row in dataset_of(generated(20, seed=9))]
    grown = trained.with_constants(["7", "3.14"]).with_words(others)
    assert grown.vocabulary.constants[-2:] == ("7", "3.14")
    before, after = (spec.build().eval().search(problems, 3) for spec in (trained, grown))
    # An untrained constant may win a beam, but the learned equations keep their order.
    known = [[tokens for tokens, _ in beam if not {"7", "3.14"} & set(tokens)] for beam in after]
    assert [beam[0] for beam in known] == [beam[0].tokens for beam in before]


def test_a_saved_model_predicts_the_same(trained, tmp_path):
    texts = [row["text"] for row in generated(20, seed=9)]
    Location.of(tmp_path).write_files(pack_model(ModelParts(trained, "en")))
    before = Model(ModelParts(trained, "en")).solve_many(texts)
    assert usm.load(tmp_path).solve_many(texts) == before
    assert any(solution.answer is not None for solution in before)


@pytest.mark.parametrize("settings", ["graph2tree", "unilm"], indirect=True)
def test_a_round_in_chinese_selects_the_teachers_surest_equations(settings, tmp_path):
    """The same run in English, for every solver, is in `test_devices.py`."""
    rows = generated_in_chinese(50)
    (tmp_path / "train.jsonl").write_text(as_lines(rows))
    files = {"data.train": str(tmp_path / "train.jsonl"), "data.valid": None, "data.test": None}
    brief = {"training.epochs": 2, "selection.strategy": "confidence"}
    result = usm.run(settings | files | brief, out=tmp_path / "run")

    pool = read_lines(tmp_path / "run/rounds/1.jsonl")
    selected = [row for row in pool if row["selected"]]
    rejected = [row for row in pool if row["equation"] and not row["selected"]]
    assert result["rounds"][0]["selected"] == len(selected) == 21
    least = min(row["mean_probability"] for row in selected)
    assert least >= max(row["mean_probability"] for row in rejected)
    for row in selected:
        value = evaluate(parse_equation(row["equation"]).expression)
        assert float(value) == pytest.approx(row["answer"])
    assert result["rounds"][0]["valid_answer_accuracy"] is not None
