"""`gts` and `deductive` write systems with the decoders that they have. Others say they cannot."""

from contextlib import nullcontext

import pytest
import torch

import usm
from tests.solvers.pretend_gpu import pretend_gpu
from tests.support import as_lines, generated, read_lines, split_of
from usm.config.loading import load_config
from usm.equations.notation import from_tokens
from usm.equations.tree import evaluate
from usm.inference.model import Model
from usm.inference.predictor import ModelParts
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.training.job import TrainingJob
from usm.training.loop import Worker, train

pytestmark = pytest.mark.slow


def numbers(total, times):
    text = f"Two numbers add up to {total}. The first is {times} times the second. Find them."
    return {"text": text, "equation": f"a+b={total}; a={times}b"}


def field(longer, area):
    text = f"A field is {longer} m longer than wide, with an area of {area}. How wide is it?"
    return {"text": text, "equation": f"x=y+{longer}; x*y={area}; find y"}


def eggs(count, size):
    text = (
        f"{count} eggs go in boxes of {size}. How many boxes are full, and how many eggs are left?"
    )
    return {"text": text, "equation": f"divmod({count}, {size})"}


ALGEBRA = [numbers(40, 3), numbers(30, 5), field(3, 70), field(4, 96), eggs(50, 8), eggs(45, 7)]
ROWS = [*generated(4, seed=3), *ALGEBRA]


def untrained(tiny, name, rows=ROWS):
    chosen = {"solver.name": name, "solver.hidden_size": 32, "solver.min_word_count": 1}
    chosen |= {"data.label_ratio": 1, "training.epochs": 120, "solver.word_dropout": 0}
    config = load_config(tiny | chosen)
    data = split_of(config.data, train=rows, valid=rows).training
    return teacher_spec(data, config), data.labeled, config.training


@pytest.fixture(scope="module", params=["gts", "deductive"])
def toy(request, tiny):
    spec, labeled, training = untrained(tiny, request.param)
    job = TrainingJob(spec.build, training, 0, training_examples(labeled, spec), [], [])
    weights = train(job, Worker(torch.device("cpu"), lambda progress: None)).weights
    return spec, spec.trained(weights), [example.problem for example in labeled]


def test_a_solution_shows_the_equations_the_unknowns_and_what_was_asked(toy):
    model = Model(ModelParts(toy[1], "en"))
    texts = [row["text"] for row in (numbers(60, 4), field(5, 84), eggs(59, 9), ROWS[0])]
    both, width, boxes, plain = model.solve_many(texts)
    assert (both.equation, both.answer, both.answer_text) == (
        "x + y = 60; x = 4 * y",
        None,
        "48, 12",
    )
    assert (both.unknowns, both.asked) == ([{"x": 48, "y": 12}], ["x", "y"])
    assert (width.answer, width.asked, width.unknowns) == (7, ["y"], [{"x": 12, "y": 7}])
    assert "x = -7, y = -12 is left out" in width.steps[-1]
    assert (boxes.answer, boxes.answer_text) == (None, "6 r 5")
    assert "=" not in plain.equation and "unknowns" not in plain.to_dict()
    assert "several" in model.solve(f"{texts[2]} {ROWS[0]['text']}").reason


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_beam_scores_equal_log_prob(toy, device):
    *specs, problems = toy
    with pretend_gpu() if device == "cuda" else nullcontext():
        for solver in (spec.build().to(device).eval() for spec in specs):
            for problem, beam in zip(problems[3:7], solver.search(problems[3:7], 8), strict=True):
                equations, scores = zip(*beam, strict=True)
                log_probs = solver.log_prob([problem] * len(beam), equations)
                assert log_probs.tolist() == pytest.approx(scores, abs=1e-3)
                assert torch.tensor(scores).logsumexp(0) < 1e-4


def test_another_solver_says_that_it_cannot(tiny):
    spec, labeled, _ = untrained(tiny, "dns")
    assert not {"x", "y"} & set(spec.vocabulary.constants)
    assert {spec.obstacle(example) for example in labeled} == {
        None,
        "solver.name=dns writes only + - * / ^, and no unknowns",
    }


def test_another_solver_learns_a_linear_equation_rearranged(tiny):
    text = "Taking 5 from a number and multiplying by 4 is like adding 7 and multiplying by 3."
    spec, labeled, _ = untrained(
        tiny | {"solver.max_length": 30}, "dns", [{"text": text, "equation": "4(x-5)=3(x+7)"}]
    )
    (example,) = training_examples(labeled, spec)
    assert (
        evaluate(from_tokens(example.targets[0], spec.kind.notation), example.source.values) == 41
    )


def test_self_training_and_keys_work_on_systems(tiny, tmp_path):
    def bank(name, rows):
        (tmp_path / name).write_text(as_lines(rows))
        return str(tmp_path / name)

    pairs = [(times, second) for times in range(3, 9) for second in range(11, 21)]
    rows = [numbers(second * (times + 1), times) for times, second in pairs]
    settings = tiny | {"data.valid": None, "data.test": None, "training.epochs": 40}
    first = usm.run(
        settings | {"data.train": bank("a.jsonl", rows), "selection.strategy": "uncertainty"},
        out=tmp_path / "first",
    )
    assert first["rounds"][0]["pool_accuracy"] == 1
    assert all(", " in row["answer_text"] for row in read_lines(tmp_path / "first/rounds/1.jsonl"))

    # No search reaches these keys: only the first model's beams do.
    keys = [
        {"text": numbers(second * 13, 12)["text"], "answer": [second, second * 12]}
        for second in range(21, 51)
    ]
    start = {"training.start_from": str(tmp_path / "first"), "data.generated": 0}
    start |= {"data.train": bank("b.jsonl", keys), "data.label_ratio": 1, "training.epochs": 1}
    usm.run(settings | start, out=tmp_path / "second")
    assert usm.load(tmp_path / "second").solve(numbers(90, 8)["text"]).answer_text == "80, 10"
    assert (tmp_path / "second/equations.csv").read_text().count("x + y = ") == len(keys)
