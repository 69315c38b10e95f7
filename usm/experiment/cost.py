"""A dry run: checks a run without a download, and prices its schedule by a few timed steps."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, reduce
from statistics import fmean
from typing import Any, NamedTuple

import torch

from usm.config.settings import PRETRAINED_SOLVERS, Config, SolverSettings
from usm.config.start_model import model_folder
from usm.data.splits.sources import Sources
from usm.data.splits.split import Split
from usm.data.splits.training_data import TrainingData
from usm.data.text.problem import Example
from usm.equations.tree import Expression, Operation, Slot
from usm.experiment.notes import notes_on
from usm.experiment.preparation import Prepared, prepare
from usm.experiment.schedule import examples_in_a_step, planned_trainings, selected_in_a_step
from usm.method.branches import Branch, Training
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.training.batches import share_of
from usm.training.loop import Loss
from usm.training.optimizer import make_optimizer
from usm.training.runtime import computing

_FEW, _MANY = 4, 24  # examples in the timed steps
_BRIEF = 0.2  # seconds
# In training examples: a beam of a search, a dropout pass, a beam's paraphrase, and a key.
_BEAM, _PASS, _PARAPHRASE, _KEY = 0.5, 0.3, 0.5, 2.0
_SECONDS_TO_START, _SECONDS_A_TRAINING, _SECONDS_A_LABEL = 15, 2, 0.004
_PROCESS, _RAY, _A_LABEL = 0.7e9, 1.3e9, 25e3  # bytes
_BASE_ENCODER = {"hidden_size": 768, "num_hidden_layers": 12}


class Cost(NamedTuple):
    """`seconds` has an entry for each kind of stage that trials can share, and one for `rest`."""

    seconds: dict[str, float]
    memory: float  # of the process that trains, in bytes


class _Speed(NamedTuple):
    """A solver's seconds for one of each thing, and its bytes."""

    step: float  # whatever its size
    example: float
    answer: float
    score: float  # of a problem of the pool
    reading: float  # of a text, by its pretrained encoder
    paraphraser_example: float
    memory: float
    memory_an_example: float


class Estimator:
    """Times each solver once. It downloads nothing: an encoder's cost follows from its size."""

    def __init__(self) -> None:
        self._timed: dict[str, tuple[float, float, int]] = {}

    def cost(self, config: Config, parts: Split, objective: str | None = None) -> Cost:
        """Price each of the run's trainings, with the scoring before it and the answers after."""
        data, main = parts.training, Branch.main(config, parts.training)
        planned = planned_trainings(main, parts, objective)
        kinds = ("teachers", "paraphrasers", "first-round scores", "encoder features", "rest")
        seconds, memory = dict.fromkeys(kinds, 0.0), 0.0
        teacher, readings = self._speed(main.config, data), {}
        for training in planned:
            _, settings, labels, _ = training.branch
            speed, examples = self._speed(settings, data), examples_in_a_step(training)
            seconds["rest" if training.round else "teachers"] += _seconds_to_train(training, speed)
            memory = max(memory, speed.memory + examples * speed.memory_an_example)
            if settings.solver.features:
                readings[settings.solver.features] = speed.reading
            if training.role == "student" and training.round > 1:
                seconds["rest"] += speed.score * len(labels.pool)
            elif training.role == "student":
                seconds["first-round scores"] += teacher.score * len(labels.pool)
                if config.reward.needs_paraphraser:
                    passes = config.paraphraser.epochs * min(len(labels.rows), 6000)
                    seconds["paraphrasers"] += passes * teacher.paraphraser_example

        texts = len(data.rows) * (1 + config.data.variants) + len(data.valid) + len(parts.test)
        texts += config.data.generated + len(data.streams.get("auxiliary", ()))
        texts += len(data.pool) if config.rounds else 0
        seconds["encoder features"] += sum(readings.values()) * texts
        seconds["teachers"] += 3 * teacher.reading * config.pretraining.epochs * texts
        seconds["rest"] += _SECONDS_TO_START + 2 * teacher.answer * len(parts.test)
        return Cost(seconds, memory + _PROCESS + _A_LABEL * len(data.rows))

    def _speed(self, config: Config, data: TrainingData) -> _Speed:
        solver, sample = config.solver, data.problems[:50]
        words = fmean(len(problem.words) for problem in sample)
        name = f"{solver!r} {config.training.start_from} {data.language}"
        if name not in self._timed:
            with computing(threads=1), torch.random.fork_rng(devices=[]):
                self._timed[name] = _timed_steps(_without_encoder(config), data)
        (step, small, weights), encoder = self._timed[name], _encoder_weights(solver)
        reading = 2 * 1.2 * words * encoder / _operations_a_second() if encoder else 0
        # A frozen encoder reads each text once. A fine-tuned one reads it at every use.
        at_every_use, tuned = (0, 0) if solver.features else (reading, encoder)
        example = small + 3 * at_every_use
        answer = _BEAM * solver.beam_size * small + at_every_use
        score = answer + _PASS * config.selection.passes_needed * example
        if config.reward.needs_paraphraser:
            score += _PARAPHRASE * solver.beam_size * small
        memory = 16 * (weights + encoder), words * (200 * solver.hidden_size + tuned / 100)
        return _Speed(step, example, answer, score, reading, 1.5 * small, *memory)


def _seconds_to_train(training: Training, speed: _Speed) -> float:
    _, config, data, _ = training.branch
    keys = len(data.keyed) / len(data.rows) * config.training.batch_size
    examples = examples_in_a_step(training) + keys * (_KEY - 1)
    if beams := config.loss.beams_searched:  # each is searched for, and then learned
        examples += selected_in_a_step(training) * (beams * (_BEAM + 1) - 1)
    steps = training.steps * (speed.step + examples * speed.example)
    validation = speed.answer * len(data.valid)
    return _SECONDS_A_TRAINING + _SECONDS_A_LABEL * len(data.rows) + steps + validation


def dry_run(config: Config, sources: Sources) -> dict[str, Any]:
    prepared = prepare_quickly(config, sources)
    cost, compute = Estimator().cost(config, prepared.split), config.compute
    workers = [cost.memory] * compute.train_workers
    return {
        "counts": prepared.split.counts,
        "validation_problems": prepared.split.counts["valid"],
        "estimated_core_seconds": round(sum(cost.seconds.values())),
        "estimated_memory_bytes": round(memory_of(workers, with_ray=compute.backend == "ray")),
        "notes": notes_on(prepared),
    }


def prepare_quickly(config: Config, sources: Sources) -> Prepared:
    """Prepare the run without its encoder, generated problems and variants, which are slow."""
    light = _without_encoder(config).changed({"data.generated": 0, "data.variants": 0})
    return replace(prepare(light, sources), config=config)


def _without_encoder(config: Config) -> Config:
    """Return settings that need no download: a pretrained solver becomes GTS."""
    config = config.changed({"student": {}, "training.word_vectors": None})
    if config.training.start_from:
        return config
    name = "gts" if config.solver.name in PRETRAINED_SOLVERS else config.solver.name
    return config.changed({"solver.name": name, "solver.features": None})


def memory_of(processes: list[float], *, with_ray: bool) -> float:
    return sum(processes) + (_RAY + _PROCESS if with_ray else 0)


def describe_cost(seconds: float, memory: float) -> str:
    time_taken = f"{seconds / 3600:.2g}" if seconds < 3600 * 10 else f"{seconds / 3600:,.0f}"
    return (
        f"Estimate, within a factor of two: {time_taken} core-hours on CPUs like this machine's, "
        f"and {memory / 1e9:.1f} GB of memory"
    )


def _timed_steps(config: Config, data: TrainingData) -> tuple[float, float, int]:
    """Return the seconds of a step whatever its size, those of an example, and the weights.

    A key's equations are not found yet, so a sum of its quantities stands in.
    """
    sample = replace(data, rows=data.rows[: 5 * _MANY], streams={})
    spec = teacher_spec(sample, config.changed({"data.phrases": "neighbours"}))  # spares spaCy
    examples = [
        Example(row.problem, row.equation or _sum_of(len(row.problem.quantities)))
        for row in sample.rows
        if row.problem
    ]
    drawn = (training_examples(examples, spec) * _MANY)[:_MANY]
    objective = Loss(spec.build())
    optimizer = make_optimizer(objective.model, config.training)

    def step(count: int) -> None:
        objective(share_of([drawn[:count]])).sum().backward()
        optimizer.step()

    few, many = _seconds(lambda: step(_FEW)), _seconds(lambda: step(_MANY))
    example = max((many - few) / (_MANY - _FEW), many / _MANY / 3)
    weights = sum(weight.numel() for weight in objective.parameters())
    return max(0, many - _MANY * example), example, weights


def _sum_of(quantities: int) -> Expression:
    slots: list[Expression] = [Slot(at) for at in range(max(1, min(quantities, 3)))]
    return reduce(lambda left, right: Operation("+", left, right), slots)


def _seconds(work: Callable[[], object]) -> float:
    """Return the CPU time of a call. A brief one is repeated, since it is mostly warming up."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < _BRIEF:
        started = time.thread_time()
        work()
        times.append(time.thread_time() - started)
    return min(times)


@cache
def _operations_a_second() -> float:
    """An encoder reaches about two thirds of a plain product's rate."""
    square = torch.ones(768, 768)
    with computing(threads=1):
        return 2 * 768**3 / _seconds(lambda: square @ square) / 1.5


def _encoder_weights(solver: SolverSettings) -> int:
    """An encoder that would have to be downloaded is assumed to be of base size."""
    if not (solver.features or solver.name in PRETRAINED_SOLVERS):
        return 0
    folder = model_folder(solver.features or solver.pretrained or "auto", "config.json")
    shape = _BASE_ENCODER | ((folder / "config.json").read_json() if folder else {})
    layers = solver.feature_layers or (8 if solver.features == "auto" else None)
    return int(12 * shape["hidden_size"] ** 2 * (layers or shape["num_hidden_layers"]))
