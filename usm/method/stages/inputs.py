"""What every stage is given: a run's settings, and its data as the solver takes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import pyarrow

from usm.config.settings import Config
from usm.data.splits.pool import Pool, in_batches
from usm.data.splits.training_data import TrainingData
from usm.data.text.phrases import ParsedProblem, Phrases, find_phrases, phrase_source
from usm.data.text.problem import Example, Problem, Vectors
from usm.errors import DataError
from usm.hashing import derive_seed
from usm.inference.plausibility import Prior
from usm.method.answer_keys.stage import read_keys
from usm.method.branches import Branch
from usm.method.labels import Label, LabelKind, learnable_examples
from usm.method.pretraining.stage import pretrain
from usm.method.prior import learn_prior
from usm.method.stages.keys import key, prior_key, teacher_key
from usm.method.stages.runner import StageRunner
from usm.method.untrained import start_for, with_frequent_symbols
from usm.nn.spec import SolverSpec
from usm.training.backend import SHARD_SIZE
from usm.training.job import Stream, TrainingExample

_ENOUGH_FOR_SMALL_MODELS = 6000  # labels
_PHRASES = pyarrow.schema({"phrases": pyarrow.list_(pyarrow.list_(pyarrow.string()))})


@dataclass(frozen=True)
class Inputs:
    """`labels` are those of the rows with an equation, and then those of the rows with a key."""

    branch: Branch
    untrained: SolverSpec
    runner: StageRunner
    labels: list[Label]

    @classmethod
    def gather(cls, branch: Branch, untrained: SolverSpec, runner: StageRunner) -> "Inputs":
        """A branch's first step: give each row its label, which for an answer key is a search."""
        of_equations = map(Label.of_equation, branch.data.labeled)
        of_keys = read_keys(branch.data.keyed, branch, untrained, runner)
        return cls(branch, untrained, runner, [*of_equations, *of_keys])

    @property
    def config(self) -> Config:
        return self.branch.config

    @property
    def data(self) -> TrainingData:
        return self.branch.data

    @property
    def reads_phrases(self) -> bool:
        return "phrases" in self.untrained.vocabulary.extras

    @cached_property
    def prior(self) -> Prior:
        strength, seed = self.config.decoding.plausibility, derive_seed(self.config.seed, "prior")
        if not strength:
            return Prior()

        def learn() -> object:
            with self.runner.observer.task("plausibility prior"):
                return learn_prior(self.sample, strength, seed).weights

        stage = prior_key(self.config, self.data)
        learned = Prior(self.runner.store.get_json(stage, "prior.json", learn))
        # A few labels would replace what the start knows of all other kinds of problem.
        start = start_for(self.config, self.data.language)
        return learned.averaged(start.prior) if start else learned

    @cached_property
    def teacher_stage(self) -> str:
        """Its key stands for a solver, its start and its labels."""
        return teacher_key(self.config, self.data, self.untrained)

    @cached_property
    def start(self) -> SolverSpec:
        """The solver after any pretraining, before it has seen a label."""
        config, solver = self.config, self.solver
        if not (solver.pretrained and config.pretraining.epochs):
            return solver
        pretrained = pretrain(solver.pretrained, self.data.corpus, config, self.runner)
        return replace(solver, pretrained=pretrained)

    def labels_from(self, source: LabelKind) -> list[Label]:
        return [label for label in self.labels if label.source == source]

    @cached_property
    def labeled(self) -> list[TrainingExample]:
        trusted = [label for label in self.labels if not label.looks_wrong]
        if examples := self.examples(trusted, self.solver):
            return examples
        raise DataError(
            "No equation was found for any answer key. `usm data check` shows how the "
            "quantities and answers are read."
        )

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
        return with_frequent_symbols(self.untrained, self.taught)

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        training = self.config.training
        mixes = {
            "auxiliary": (training.auxiliary_batch_ratio, training.auxiliary_weight),
            "generated": (training.generated_batch_ratio, 1),
            "variant": (training.variant_batch_ratio, 1),
        }
        streams = []
        for name, examples in self.data.streams.items():
            labels = list(map(Label.of_equation, examples))
            streams.append(Stream(name, self.examples(labels, self.solver), *mixes[name]))
        return tuple(streams)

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
        sources = [example.source for example in examples]
        problems = self.runner.features.attach(self.untrained, sources)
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
        """The noun phrases are a stage, so that spaCy parses a problem once for all rounds."""
        source = phrase_source(self.config.data.phrases, self.data.language)
        texts: Iterable[str]
        if isinstance(problems, Pool):
            texts, stage = problems.column("text"), key("phrases", source, problems.fingerprint)
        else:
            texts = [problem.text for problem in problems]
            stage = key("phrases", source, texts)
        start, shards = partial(_start_parsing, source), in_batches(texts, SHARD_SIZE)
        table = self.runner.table(
            stage, "noun phrases", start, shards, _PHRASES, rows=len(problems), on_cpu=True
        )
        return (tuple(map(tuple, row["phrases"])) for row in table.rows())


def _start_parsing(source: str, device: object) -> Callable[[list[str]], pyarrow.RecordBatch]:
    def parse(texts: list[str]) -> pyarrow.RecordBatch:
        found = list(find_phrases(list(map(Problem.from_plain, texts)), source))
        return pyarrow.RecordBatch.from_pydict({"phrases": found}, _PHRASES)

    return parse
