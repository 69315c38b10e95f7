import math
from dataclasses import replace

import pytest
import safetensors.torch
import torch

from tests.support import generated, generated_in_chinese, small_job
from tests.training.test_training import Keeping
from usm.config.loading import load_config
from usm.config.registry import SOLVERS
from usm.config.settings import LossSettings
from usm.data.text.problem import Problem
from usm.errors import SettingsError
from usm.plugins import Step, UnlabeledBatch
from usm.training.loop import Loss, Worker, backward, train
from usm.training.unlabeled import build_loss

LOSSES = {"noisy_student": {}, "fixmatch": {"threshold": 1e-6}, "mean_teacher": {}}


SHORT = {"solver.max_length": 3}  # or an untrained solver's equations would have no probability


def with_loss(job, name, **options):
    return replace(job, loss=LossSettings(name=name, options=LOSSES.get(name, {}) | options))


def batch_of(job):
    problems = [example.source for example in job.selected[:6]]
    return UnlabeledBatch(problems, [[] for _ in problems])


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_eq_8_as_a_plugin_has_the_gradient_of_the_shared_pass(workers):
    job = small_job(dropout=0, epochs=1)
    model, parts = job.build(), [job.labeled[:4], job.selected[:3], job.labeled[4:9]]
    objective = Loss(model, build_loss(LossSettings(), model)).eval()

    def gradient(count, step):
        objective.zero_grad()
        for rank in range(count):
            worker = Worker(torch.device("cpu"), print)
            worker.rank, worker.count = rank, count
            backward(objective, parts, [0.7, 0.4], worker, step)
        return [weight.grad / count for weight in model.parameters() if weight.grad is not None]

    torch.testing.assert_close(gradient(workers, Step(0, 1)), gradient(1, None))


@pytest.mark.parametrize("name", LOSSES)
def test_a_resumed_training_gives_the_same_weights(name):
    job, first = with_loss(small_job(0.3, 3, SHORT), name), Keeping()
    whole = train(job, first)
    assert whole.history[-1]["unlabeled_loss"] > 0
    assert train(job, Keeping(first.saved[0])) == whole


def test_the_mean_teacher_is_the_average_of_the_students_weights():
    job, worker = with_loss(small_job(0.3, 1), "mean_teacher", decay=0), Keeping()
    student = safetensors.torch.load(train(job, worker).weights)
    state = safetensors.torch.load(worker.saved[0]["loss.safetensors"])
    torch.testing.assert_close(state, {f"teacher.{name}": student[name] for name in student})

    model = job.build()
    loss = build_loss(LossSettings(name="mean_teacher", options={"decay": 0.75}), model)
    with torch.no_grad():
        next(model.parameters()).add_(1)
        loss.after_step(model, Step(100, 200))
    lag = next(model.parameters()) - next(loss.teacher.parameters())
    torch.testing.assert_close(lag, torch.full_like(lag, 0.75))


def test_the_mean_teacher_asks_nothing_of_a_student_that_agrees_with_it():
    job = small_job(0.3, 1, SHORT)
    model, batch, step = job.build().eval(), batch_of(job), Step(9, 10)
    loss = build_loss(LossSettings(name="mean_teacher", options={"noise": 0}), model).train()
    assert loss(model, batch, step).max() < 1e-10
    assert loss(job.build().eval(), batch, step).min() > 1e-6


def test_fixmatch_learns_its_own_equation_only_where_it_is_sure():
    job = small_job(0.3, 1, SHORT)
    model, batch, step = job.build().eval(), batch_of(job), Step(0, 1)
    log_probs = torch.tensor([beam[0].log_prob for beam in model.search(batch.problems, 1)])
    least = log_probs.sort().values[3:5].mean().item()
    options = {"threshold": math.exp(least), "noise": 0}
    loss = build_loss(LossSettings(name="fixmatch", options=options), model)
    torch.testing.assert_close(loss(model, batch, step), -log_probs * (log_probs > least))
    assert step.logged == {"accepted": [2 / 6]}
    unsure = build_loss(LossSettings(name="fixmatch", options={"threshold": 1}), model)
    assert unsure(model.train(), batch, step).tolist() == [0] * 6 and model.training


def test_a_perturbation_hides_words_and_keeps_the_quantities_in_their_places():
    texts = [row["text"] for row in (*generated(40), *generated_in_chinese(4))]
    texts.append("İda's cat isn't 50% of twenty-one, or of 1,000 ones?")
    batch = UnlabeledBatch(list(map(Problem.from_text, texts)), [[]] * len(texts))
    assert batch.perturbed(0) == batch
    changed = []
    for problem, noisy in zip(batch.problems, batch.perturbed(0.3).problems, strict=True):
        pairs = list(zip(problem.words, noisy.words, strict=True))
        assert all(word == seen for word, seen in pairs if not word.isalpha())
        assert noisy.text.count("▪") == noisy.words.count("▪")
        for quantity in noisy.quantities:
            span = slice(quantity.start, quantity.end)
            assert noisy.text[span] == problem.text[span]
        changed += [word != seen for word, seen in pairs if word.isalpha()]
    assert sum(changed) / len(changed) == pytest.approx(0.3, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS.built_in)
def test_every_solver_trains_under_a_mean_teacher_and_caches_no_perturbed_text(
    solver, encoder, language_model
):
    pretrained = {"bert": encoder, "unilm": encoder, "lm": language_model}.get(solver)
    settings = {"solver.name": solver, "solver.pretrained": pretrained} | SHORT
    job = small_job(0.1, 1, settings | {"data.phrases": "neighbours"})
    model = job.build()
    job = replace(job, build=lambda: model, labeled=job.labeled[:10])
    trained = train(with_loss(job, "mean_teacher"), Keeping())
    assert trained.history[0]["unlabeled_loss"] > 0
    held = (value for module in model.modules() for value in vars(module).values())
    assert not any("▪" in str(list(value)) for value in held if isinstance(value, dict))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["loss.name=fixmatch", "loss.options.treshold=1"], "Did you mean 'loss.options.threshold"),
        (["loss.name=fixmatch", "loss.options.threshold=0"], "should be greater than 0"),
        (["loss.options.noise=0.1"], "loss.name=pseudo_labels has no options"),
        (["loss.name=FixMatch"], "use one of pseudo_labels, noisy_student, fixmatch"),
    ],
)
def test_the_settings_of_a_loss_are_checked_before_anything_starts(settings, message):
    with pytest.raises(SettingsError, match=message):
        load_config(None, settings)
