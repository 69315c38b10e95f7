"""A run's data as its solver takes it: with noun phrases and frozen features, if it reads any."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from usm.config.settings import Config
from usm.data.phrases import ParsedProblem, Phrases, phrase_source
from usm.data.pool import Pool
from usm.data.problem import Example, Problem, Vectors
from usm.data.splits import TrainingData
from usm.method.parsing import phrases_of
from usm.method.stage_runner import StageRunner
from usm.method.teacher import training_examples
from usm.nn.spec import SolverSpec
from usm.training.job import Stream, TrainingExample


class Material:
    """`start` is the teacher before it is trained."""

    def __init__(
        self, config: Config, data: TrainingData, start: SolverSpec, runner: StageRunner
    ) -> None:
        self._config, self._data, self._start, self._runner = config, data, start, runner
        self.reads_phrases = "phrases" in start.vocabulary.extras

    @cached_property
    def labeled(self) -> list[TrainingExample]:
        return self.taught(self._data.labeled, self._start)

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        training = self._config.training
        mixes = {
            "auxiliary": (training.auxiliary_batch_ratio, training.auxiliary_weight),
            "generated": (training.generated_batch_ratio, 1),
            "variant": (training.variant_batch_ratio, 1),
        }
        return tuple(
            Stream(name, self.taught(each, self._start), *mixes[name])
            for name, each in self._data.streams.items()
        )

    def taught(self, examples: Sequence[Example], spec: SolverSpec) -> list[TrainingExample]:
        if self.reads_phrases:
            phrases = self.phrases([each.problem for each in examples])
            examples = [
                replace(each, problem=ParsedProblem.of(each.problem, found))
                for each, found in zip(examples, phrases, strict=True)
            ]
        return self.with_vectors(training_examples(examples, spec))

    def from_pool(self, places: Sequence[int]) -> list[Problem]:
        """`places` ascend."""
        pool = self._data.pool
        problems = pool.take(places)
        if self.reads_phrases:
            phrases = compress(self.phrases(pool), np.isin(np.arange(len(pool)), places))
            problems = list(map(ParsedProblem.of, problems, phrases))
        return self._runner.features.attach(self._start, problems)

    def with_vectors(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        problems = self._runner.features.attach(self._start, [each.source for each in examples])
        return [replace(each, source=its) for each, its in zip(examples, problems, strict=True)]

    def vectors(self, problems: Pool | Sequence[Problem]) -> list[Vectors | None] | None:
        """Read before the scoring starts, since both would want the same CPUs for their actors."""
        if self._start.frozen is None:
            return None
        return [each.vectors for each in self._runner.features.attach(self._start, list(problems))]

    def phrases(self, problems: Pool | Sequence[Problem]) -> Iterator[Phrases]:
        source = phrase_source(self._config.data.phrases, self._data.language)
        return phrases_of(problems, source, self._runner)
