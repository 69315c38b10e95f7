"""Estimates a run's time on one core, and its memory, from a few timed steps of its solver."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, reduce
from statistics import fmean
from typing import NamedTuple

import torch

from usm.config.settings import PRETRAINED_SOLVERS, Config
from usm.config.start_model import model_folder
from usm.config.students import student_config
from usm.data.splits.training_data import Split, TrainingData
from usm.data.text.problem import Example
from usm.equations.tree import Expression, Operation, Slot
from usm.experiment.workload import trainings
from usm.method.cross_fit import fold_count
from usm.method.labels import training_examples
from usm.method.untrained import teacher_spec
from usm.training.batches import share_of
from usm.training.loop import Loss
from usm.training.optimizer import make_optimizer
from usm.training.runtime import computing

_FEW, _MANY = 8, 40  # examples in the timed steps
# In training examples: a beam of a search, a dropout pass, a beam's paraphrase, and a key.
_BEAM, _PASS, _PARAPHRASE, _KEY = 0.5, 0.3, 0.5, 2.0
_SECONDS_TO_START, _SECONDS_A_TRAINING, _SECONDS_A_LABEL = 15, 2, 0.004
_PROCESS, _RAY, _A_LABEL = 0.7e9, 1.3e9, 25e3  # bytes
_BASE_ENCODER = {"hidden_size": 768, "num_hidden_layers": 12}


class Cost(NamedTuple):
    """`seconds` has an entry for each kind of stage that trials can share, and one for `rest`."""

    seconds: dict[str, float]
    memory: float  # of the process that trains, in bytes


class _Pace(NamedTuple):
    step: float  # seconds, whatever its size
    example: float
    weights: int


class Estimator:
    """Times each solver once. It downloads nothing: an encoder's cost follows from its size."""

    def __init__(self) -> None:
        self._paces: dict[str, _Pace] = {}

    def cost(self, config: Config, parts: Split, objective: str | None = None) -> Cost:
        if not (config.student and config.rounds):
            return self._cost(config, parts, objective)
        student = self._cost(student_config(config), parts, objective)
        if not parts.training.has_pool:
            return student
        seconds, memory = self._cost(config, parts, objective)
        seconds["encoder features"] += student.seconds["encoder features"]
        return Cost(seconds | {"rest": student.seconds["rest"]}, max(memory, student.memory))

    def _cost(self, config: Config, parts: Split, objective: str | None) -> Cost:
        data, solver, training = parts.training, config.solver, config.training
        words = fmean(len(problem.words) for problem in data.problems[:500])
        pace, encoder = self._pace(config, data), _encoder_weights(config)
        reading = 2 * 1.2 * words * encoder / _operations_a_second() if encoder else 0
        # A frozen encoder reads each text once. A fine-tuned one reads it at every use.
        once, at_every_use = (reading, 0) if solver.features else (0, reading)
        example = pace.example + 3 * at_every_use
        answer = _BEAM * solver.beam_size * pace.example + at_every_use
        outside = config.data.generated + len(data.streams.get("auxiliary", ()))
        texts = len(data.rows) * (1 + config.data.variants) + len(data.valid) + len(parts.test)
        texts += outside + (len(data.pool) if config.rounds else 0)

        seconds = dict.fromkeys(("teachers", "paraphrasers", "first-round scores"), 0.0)
        seconds["encoder features"] = once * texts
        seconds["teachers"] += 3 * reading * config.pretraining.epochs * texts
        seconds["rest"] = _SECONDS_TO_START + 2 * answer * len(parts.test)
        keys = len(data.keyed) / len(data.rows) * training.batch_size * (_KEY - 1)
        score = answer + _PASS * config.selection.passes_needed * example
        if config.reward.needs_paraphraser:
            score += _PARAPHRASE * solver.beam_size * pace.example
            passes = config.paraphraser.epochs * max(1, fold_count(config, data, objective))
            seconds["paraphrasers"] = passes * min(len(data.rows), 6000) * 1.5 * pace.example
        planned = trainings(config, data, objective)
        for work in planned:
            needed = work.steps * (pace.step + (work.examples + keys) * example)
            needed += _SECONDS_A_TRAINING + _SECONDS_A_LABEL * len(data.rows)
            needed += answer * len(data.valid)
            seconds["teachers" if work.kind == "teacher" else "rest"] += needed
            if work.kind == "student":
                kind = "first-round scores" if work.round == 1 else "rest"
                seconds[kind] += score * len(data.pool)

        batch = max(work.examples for work in planned) * words
        memory = _PROCESS + _A_LABEL * len(data.rows) + 16 * (pace.weights + encoder)
        memory += batch * 200 * solver.hidden_size
        if not solver.features:
            memory += batch * encoder / 100
        return Cost(seconds, memory)

    def _pace(self, config: Config, data: TrainingData) -> _Pace:
        name = f"{config.solver!r} {config.training.start_from} {data.language}"
        if name not in self._paces:
            with computing(threads=1), torch.random.fork_rng(devices=[]):
                self._paces[name] = _timed_pace(without_encoder(config), data)
        return self._paces[name]


def without_encoder(config: Config) -> Config:
    """Return settings that need no download: a pretrained solver becomes GTS."""
    training = config.training.model_copy(update={"word_vectors": None})
    config = config.model_copy(update={"student": {}, "training": training})
    if config.training.start_from:
        return config
    name = "gts" if _is_pretrained(config) else config.solver.name
    solver = config.solver.model_copy(update={"name": name, "features": None})
    return config.model_copy(update={"solver": solver})


def memory_of(processes: list[float], *, with_ray: bool) -> float:
    return sum(processes) + (_RAY + _PROCESS if with_ray else 0)


def describe_cost(seconds: float, memory: float) -> str:
    time_taken = f"{seconds / 3600:.2g}" if seconds < 3600 * 10 else f"{seconds / 3600:,.0f}"
    return (
        f"Estimate, within a factor of two: {time_taken} core-hours on CPUs like this machine's, "
        f"and {memory / 1e9:.1f} GB of memory"
    )


def _timed_pace(config: Config, data: TrainingData) -> _Pace:
    """A key's equations are not found yet, so a sum of its quantities stands in."""
    sample = replace(data, rows=data.rows[: 3 * _MANY], streams={})
    spec = teacher_spec(sample, config)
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
    return _Pace(max(0, many - _MANY * example), example, weights)


def _sum_of(quantities: int) -> Expression:
    slots: list[Expression] = [Slot(at) for at in range(max(1, min(quantities, 3)))]
    return reduce(lambda left, right: Operation("+", left, right), slots)


def _seconds(work: Callable[[], object]) -> float:
    """Return the lesser CPU time of two calls, since the first is slow."""
    least = math.inf
    for _ in range(2):
        started = time.thread_time()
        work()
        least = min(least, time.thread_time() - started)
    return least


@cache
def _operations_a_second() -> float:
    """An encoder reaches about two thirds of a plain product's rate."""
    square = torch.ones(768, 768)
    with computing(threads=1):
        return 2 * 768**3 / _seconds(lambda: square @ square) / 1.5


def _is_pretrained(config: Config) -> bool:
    return config.solver.name in PRETRAINED_SOLVERS


def _encoder_shape(config: Config) -> dict[str, int]:
    """An encoder that would have to be downloaded is assumed to be of base size."""
    name = config.solver.features or config.solver.pretrained or "auto"
    folder = model_folder(name, "config.json")
    stated = (folder / "config.json").read_json() if folder else {}
    return {key: stated.get(key, value) for key, value in _BASE_ENCODER.items()}


def _encoder_weights(config: Config) -> int:
    solver = config.solver
    if not (solver.features or _is_pretrained(config)):
        return 0
    shape = _encoder_shape(config)
    layers = solver.feature_layers or (8 if solver.features == "auto" else None)
    return 12 * shape["hidden_size"] ** 2 * (layers or shape["num_hidden_layers"])
