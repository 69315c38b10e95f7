"""A dry run: checks a run without a download, and prices its schedule by a few timed steps."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, reduce
from statistics import fmean
from typing import Any, NamedTuple

import torch

from usm.config.settings import PRETRAINED_SOLVERS, Config
from usm.config.start_model import model_folder
from usm.data.splits.sources import Sources
from usm.data.splits.split import Split
from usm.data.splits.training_data import TrainingData
from usm.data.text.problem import Example
from usm.equations.tree import Expression, Operation, Slot
from usm.experiment.notes import notes_on
from usm.experiment.preparation import Prepared, as_followed, prepare
from usm.experiment.schedule import trainings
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
        data = parts.training
        planned = trainings(as_followed(config, data), parts, objective)
        kinds = ("teachers", "paraphrasers", "first-round scores", "encoder features", "rest")
        seconds, memory = dict.fromkeys(kinds, 0.0), 0.0
        for work in planned:
            speed, labels = self._speed(work.config, data), work.branch.data
            keys = len(labels.keyed) / len(labels.rows) * work.config.training.batch_size
            needed = work.steps * (speed.step + (work.examples + keys * (_KEY - 1)) * speed.example)
            needed += _SECONDS_A_TRAINING + _SECONDS_A_LABEL * len(labels.rows)
            seconds["rest" if work.round else "teachers"] += needed + speed.answer * len(
                labels.valid
            )
            memory = max(memory, speed.memory + work.examples * speed.memory_an_example)
            if work.scorer:
                scorer = self._speed(work.scorer, data)
                kind = "first-round scores" if work.round == 1 else "rest"
                seconds[kind] += scorer.score * len(labels.pool)
                if work.round == 1 and config.reward.needs_paraphraser:
                    passes = config.paraphraser.epochs * min(len(labels.rows), 6000)
                    seconds["paraphrasers"] += passes * scorer.paraphraser_example

        texts = len(data.rows) * (1 + config.data.variants) + len(data.valid) + len(parts.test)
        texts += config.data.generated + len(data.streams.get("auxiliary", ()))
        texts += len(data.pool) if config.rounds else 0
        speeds = {work.config.solver.features: self._speed(work.config, data) for work in planned}
        teacher = self._speed(planned[0].config, data)
        reading = sum(speed.reading for features, speed in speeds.items() if features)
        seconds["encoder features"] += reading * texts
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
        (step, small, weights), encoder = self._timed[name], _encoder_weights(config)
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
    data = config.data.model_copy(update={"generated": 0, "variants": 0})
    light = _without_encoder(config).model_copy(update={"data": data})
    return replace(prepare(light, sources), config=config)


def _without_encoder(config: Config) -> Config:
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


def _timed_steps(config: Config, data: TrainingData) -> tuple[float, float, int]:
    """Return the seconds of a step whatever its size, those of an example, and the weights.

    A key's equations are not found yet, so a sum of its quantities stands in.
    """
    sample = replace(data, rows=data.rows[: 5 * _MANY], streams={})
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
