"""What every stage is given: a run's settings, and its data as the solver takes it."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from usm.config.settings import Config
from usm.data.splits.pool import Pool
from usm.data.splits.training_data import TrainingData
from usm.data.text.phrases import ParsedProblem, Phrases, phrase_source
from usm.data.text.problem import Example, Problem, Vectors
from usm.hashing import derive_seed
from usm.inference.plausibility import Prior
from usm.method.keys import prior_key
from usm.method.prior import learn_prior
from usm.method.stages.parsing import phrases_of
from usm.method.stages.runner import StageRunner
from usm.method.untrained import training_examples
from usm.nn.spec import SolverSpec
from usm.storage.location import Files, json_file
from usm.training.job import Stream, TrainingExample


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

    @cached_property
    def prior(self) -> Prior:
        strength, seed = self.config.decoding.plausibility, derive_seed(self.config.seed, "prior")
        if not strength:
            return Prior()

        def build() -> Files:
            with self.runner.observer.task("plausibility prior"):
                prior = learn_prior(self.data.labeled, strength, seed)
            return {"prior.json": json_file(prior.weights)}

        files = self.runner.store.get(prior_key(self.config, self.data), build)
        return Prior(json.loads(files["prior.json"]))

    @cached_property
    def labeled(self) -> list[TrainingExample]:
        return self.examples(self.data.labeled, self.untrained)

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        training = self.config.training
        mixes = {
            "auxiliary": (training.auxiliary_batch_ratio, training.auxiliary_weight),
            "generated": (training.generated_batch_ratio, 1),
            "variant": (training.variant_batch_ratio, 1),
        }
        return tuple(
            Stream(name, self.examples(each, self.untrained), *mixes[name])
            for name, each in self.data.streams.items()
        )

    def examples(self, examples: Sequence[Example], spec: SolverSpec) -> list[TrainingExample]:
        if self.reads_phrases:
            phrases = self.phrases([each.problem for each in examples])
            examples = [
                replace(each, problem=ParsedProblem.of(each.problem, found))
                for each, found in zip(examples, phrases, strict=True)
            ]
        return self.with_vectors(training_examples(examples, spec))

    def from_pool(self, places: Sequence[int]) -> list[Problem]:
        """`places` ascend."""
        pool = self.data.pool
        problems = pool.take(places)
        if self.reads_phrases:
            phrases = compress(self.phrases(pool), np.isin(np.arange(len(pool)), places))
            problems = list(map(ParsedProblem.of, problems, phrases))
        return self.runner.features.attach(self.untrained, problems)

    def with_vectors(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        problems = self.runner.features.attach(self.untrained, [each.source for each in examples])
        return [replace(each, source=its) for each, its in zip(examples, problems, strict=True)]

    def vectors(self, problems: Pool | Sequence[Problem]) -> list[Vectors | None] | None:
        """Read before the scoring starts, since both would want the same CPUs for their actors."""
        if self.untrained.frozen is None:
            return None
        return [
            each.vectors for each in self.runner.features.attach(self.untrained, list(problems))
        ]

    def phrases(self, problems: Pool | Sequence[Problem]) -> Iterator[Phrases]:
        source = phrase_source(self.config.data.phrases, self.data.language)
        return phrases_of(problems, source, self.runner)
