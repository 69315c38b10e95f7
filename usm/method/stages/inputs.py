"""What every stage is given: a run's settings, and its data as the solver takes it."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from usm.config.settings import Config
from usm.data.rows.row import Row
from usm.data.splits.pool import Pool
from usm.data.splits.training_data import TrainingData
from usm.data.text.phrases import ParsedProblem, Phrases, phrase_source
from usm.data.text.problem import Example, Problem, Vectors
from usm.errors import DataError
from usm.hashing import derive_seed
from usm.inference.answer_keys.symbols import SearchSymbols
from usm.inference.plausibility import Prior
from usm.method.answer_keys.stage import ReadKeys, read_keys, symbols_for
from usm.method.labels import Label, learnable_examples
from usm.method.pretraining.stage import pretrain
from usm.method.prior import learn_prior
from usm.method.stages.keys import prior_key, teacher_key
from usm.method.stages.parsing import phrases_of
from usm.method.stages.runner import StageRunner
from usm.method.untrained import (
    start_model,
    with_frequent_symbols,
)
from usm.nn.spec import SolverSpec
from usm.storage.location import Files, json_file
from usm.training.job import Stream, TrainingExample

_ENOUGH_FOR_SMALL_MODELS = 6000  # labels


class LabelCounts(NamedTuple):
    equations: int
    keys: int
    steps_per_epoch: int


@dataclass(frozen=True)
class Inputs:
    """`purpose` names a training that serves only to measure the run's own, such as `fold 2`."""

    config: Config
    data: TrainingData
    untrained: SolverSpec
    runner: StageRunner
    purpose: str = ""

    def titled(self, title: str) -> str:
        return f"{self.purpose} {title}".strip()

    @property
    def reads_phrases(self) -> bool:
        return "phrases" in self.untrained.vocabulary.extras

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.labeled) / self.config.training.batch_size)

    @property
    def label_counts(self) -> LabelCounts:
        return LabelCounts(len(self.data.labeled), len(self.data.keyed), self.steps_per_epoch)

    @cached_property
    def prior(self) -> Prior:
        strength, seed = self.config.decoding.plausibility, derive_seed(self.config.seed, "prior")
        if not strength:
            return Prior()

        def build() -> Files:
            with self.runner.observer.task("plausibility prior"):
                prior = learn_prior(self.sample, strength, seed)
            return {"prior.json": json_file(prior.weights)}

        files = self.runner.store.get(prior_key(self.config, self.data), build)
        learned, start = Prior(json.loads(files["prior.json"])), start_model(self.config)
        # A few labels would replace what the start knows of all other kinds of problem.
        return learned.averaged(start.for_language(self.data.language).prior) if start else learned

    @cached_property
    def key(self) -> str:
        """The teacher's stage key. It stands for a solver, its start and its labels."""
        return teacher_key(self.config, self.data, self.untrained)

    @cached_property
    def start(self) -> SolverSpec:
        """The solver after any pretraining, before it has seen a label."""
        config, solver = self.config, self.solver
        if not (solver.pretrained and config.pretraining.epochs):
            return solver
        pretrained = pretrain(solver.pretrained, self.data.corpus, config, self.runner)
        return replace(solver, pretrained=pretrained)

    @cached_property
    def labels(self) -> list[Label]:
        """Those of the rows with an equation, and then those of the rows with a key."""
        return [*map(Label.of_equation, self.data.labeled), *self.keys.labels]

    @cached_property
    def labeled(self) -> list[TrainingExample]:
        wrong = {len(self.data.labeled) + place for place in self.keys.wrong}
        trusted = [label for place, label in enumerate(self.labels) if place not in wrong]
        if examples := self.examples(trusted, self.solver):
            return examples
        raise DataError(
            "No equation was found for any answer key. `usm data check` shows how the "
            "quantities and answers are read."
        )

    @cached_property
    def symbols(self) -> SearchSymbols:
        return symbols_for(self.data, self.untrained, self.runner)

    def read_keys(self, rows: Sequence[Row]) -> ReadKeys:
        if not rows:
            return ReadKeys([], [])
        start = start_model(self.config)
        model = start.for_language(self.data.language) if start else None
        return read_keys(rows, self.symbols, model, self.runner)

    @cached_property
    def keys(self) -> ReadKeys:
        """The keys that look wrong are not learned."""
        return self.read_keys(self.data.keyed)

    @cached_property
    def taught(self) -> list[Example]:
        """Each label's likeliest equation."""
        return [label.likeliest for label in self.labels if label.candidates]

    @property
    def sample(self) -> list[Example]:
        """Enough for the prior and the paraphraser. The keys were shuffled at the split."""
        return self.taught[: max(len(self.data.labeled), _ENOUGH_FOR_SMALL_MODELS)]

    @cached_property
    def solver(self) -> SolverSpec:
        """The untrained solver, with the constants and operators that the keys need."""
        return with_frequent_symbols(self.untrained, self.taught, [])

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        training = self.config.training
        mixes = {
            "auxiliary": (training.auxiliary_batch_ratio, training.auxiliary_weight),
            "generated": (training.generated_batch_ratio, 1),
            "variant": (training.variant_batch_ratio, 1),
        }
        return tuple(
            Stream(
                name, self.examples(list(map(Label.of_equation, stream)), self.solver), *mixes[name]
            )
            for name, stream in self.data.streams.items()
        )

    def examples(self, labels: Sequence[Label], spec: SolverSpec) -> list[TrainingExample]:
        """Return what the solver can learn of the labels, with the phrases and vectors it reads."""
        if self.reads_phrases and labels:
            pairs = zip(labels, self.phrases([label.problem for label in labels]), strict=True)
            labels = [
                label._replace(problem=ParsedProblem.of(label.problem, phrases))
                for label, phrases in pairs
            ]
        return self.with_vectors(learnable_examples(labels, spec))

    def from_pool(self, places: Sequence[int]) -> list[Problem]:
        """`places` ascend."""
        pool = self.data.pool
        problems = pool.take(places)
        if self.reads_phrases:
            phrases = compress(self.phrases(pool), np.isin(np.arange(len(pool)), places))
            problems = list(map(ParsedProblem.of, problems, phrases))
        return self.runner.features.attach(self.untrained, problems)

    def with_vectors(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        problems = self.runner.features.attach(
            self.untrained, [example.source for example in examples]
        )
        return [
            replace(example, source=problem)
            for example, problem in zip(examples, problems, strict=True)
        ]

    def vectors(self, problems: Pool | Sequence[Problem]) -> Sequence[Vectors] | None:
        """Read the vectors before scoring starts, or both would want the same CPUs for actors."""
        if self.untrained.frozen is None:
            return None
        return self.runner.features.vectors(self.untrained, problems)

    def phrases(self, problems: Pool | Sequence[Problem]) -> Iterator[Phrases]:
        source = phrase_source(self.config.data.phrases, self.data.language)
        return phrases_of(problems, source, self.runner)
