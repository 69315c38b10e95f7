"""The stages of Algorithm 1. Each is stored under a name that hashes all that affects it."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from usm.config.settings import DECODING_ALONE, Config, TrainingSettings
from usm.data.phrases import ParsedProblem, Phrases, phrase_source
from usm.data.pool import Pool
from usm.data.problem import Example, Problem, Vectors
from usm.data.splits import TrainingData
from usm.hashing import derive_seed, fingerprint
from usm.inference.plausibility import Prior
from usm.inference.predictor import ModelParts
from usm.method.paraphraser.stage import Paraphrasing, prepare_paraphrasing
from usm.method.parsing import phrases_of
from usm.method.pretraining.stage import pretrain
from usm.method.prior import learn_prior
from usm.method.pseudo_labels import SCHEMA, scores_at
from usm.method.rewards import pseudo_example
from usm.method.scoring import ScoringJob, make_shards, scores_revision
from usm.method.selection import Selection, select
from usm.method.stage_runner import StageRunner
from usm.method.tables import StoredTable
from usm.method.teacher import (
    first_teacher_stage,
    grown,
    outside_settings,
    outside_spec,
    outside_stage,
    teacher_stage,
    training_examples,
)
from usm.method.trained_model import TrainedModel, validate
from usm.nn.spec import SolverSpec
from usm.stages.keys import keyed, stage_name
from usm.storage.location import Files
from usm.training.job import Stream, TrainingExample, TrainingJob


class Scores(NamedTuple):
    """`valid` has a row for each readable validation problem."""

    stage: str
    pool: StoredTable
    valid: StoredTable


def training_plan(config: Config, rounds: int) -> dict[str, float]:
    """Return the trainings that a run may have, each with its passes over as many as the labels."""
    training = config.training
    epochs = training.student_epochs or training.epochs
    numbers = range(1, rounds + 1)
    controls = [] if not config.control else numbers[-1:] if training.fresh_student else numbers
    return (
        {"teacher": float(training.epochs)}
        | {f"student {each}": epochs * (1 + training.unlabeled_batch_ratio) for each in numbers}
        | {f"control {each}": epochs for each in controls}
    )


class Pipeline:
    """`start` is the teacher before it is trained."""

    def __init__(
        self, config: Config, data: TrainingData, start: SolverSpec, runner: StageRunner
    ) -> None:
        self._config, self._data, self._start, self._runner = config, data, start, runner
        self._teacher_stage, self._decoding = self._first_keys()
        self._training_key = keyed(config.training, without=["start_from"])
        self._reads_phrases = "phrases" in start.vocabulary.extras
        self.paraphrasing: Paraphrasing | None = None  # made when a round first needs it

    def teacher(self) -> TrainedModel:
        config, start = self._config, self._start
        if start.pretrained and config.pretraining.epochs:
            pretrained = pretrain(start.pretrained, self._data.corpus, config, self._runner)
            self._start = replace(start, pretrained=pretrained)
        if config.training.outside_epochs and self._data.outside:
            self._start = self._after_outside_data()
        return self._train("teacher", 0, self._teacher_stage, self._start, selected=[])

    def score(self, teacher: TrainedModel, number: int) -> Scores:
        config, data, pool = self._config, self._data, self._data.pool
        if config.reward.alpha > 0 and self.paraphrasing is None:
            self.paraphrasing = prepare_paraphrasing(config, data, self._runner)
        paraphrasing, passes = self.paraphrasing, config.selection.passes_needed
        seed = derive_seed(config.seed, "scores", number)
        named = partial(stage_name, revision=scores_revision(config.selection))
        stage = named(
            "scores", teacher.decoded, passes, pool.fingerprint, paraphrasing and paraphrasing.stage
        )
        parts = teacher.parts._replace(spec=teacher.parts.spec.light)
        job = ScoringJob(parts, paraphrasing.spec if paraphrasing else None, passes)
        phrases = self._phrases(pool) if paraphrasing or self._reads_phrases else None
        shards = make_shards(
            pool.column("text"), seed, pool.column("given"), phrases, self._vectors(pool)
        )
        texts = [problem.text for problem in data.valid_problems]
        table = partial(self._runner.table, schema=SCHEMA, heavy=self._start.kind.is_pretrained)
        valid_stage = named("valid_scores", teacher.decoded, passes)
        valid_job = replace(job, paraphraser=None)
        valid_shards = make_shards(texts, seed, vectors=self._vectors(data.valid_problems))
        return Scores(
            stage,
            table(stage, f"scores {number}", job, shards, rows=len(pool)),
            table(valid_stage, f"valid scores {number}", valid_job, valid_shards, rows=len(texts)),
        )

    def select(self, scores: Scores, number: int) -> Selection:
        seed = derive_seed(self._config.seed, "selection", number)
        texts = partial(self._data.pool.column, "text")
        return select(scores.pool, texts, self._config.selection, seed)

    def student(
        self, teacher: TrainedModel, scores: Scores, selection: Selection, number: int
    ) -> TrainedModel:
        config, places = self._config, self._within_reach(selection, number)
        problems = self._data.pool.take(places)
        if self._reads_phrases:
            is_taken = np.isin(np.arange(len(self._data.pool)), places)
            phrases = compress(self._phrases(self._data.pool), is_taken)
            problems = list(map(ParsedProblem.of, problems, phrases))
        problems = self._runner.features.attach(self._start, problems)
        selected = [
            pseudo_example(problem, score, self._start.kind.notation, config.reward)
            for problem, score in zip(problems, scores_at(scores.pool, places), strict=True)
        ]
        start = self._start if config.training.fresh_student else teacher.parts.spec
        labeled = [example.source for example in self._labeled]
        start = start.reading([*labeled, *problems], config.training.student_word_count)
        settings = (keyed(config.reward), self._training_key)
        stage = stage_name("student", scores.stage, fingerprint(places), settings)
        return self._train(f"student {number}", number, stage, start, selected)

    def control(self, teacher: TrainedModel, rounds: int) -> TrainedModel:
        """Repeat, without the pool, each training that the student of round `rounds` had."""
        training, model = self._config.training, teacher
        for number in range(rounds if training.fresh_student else 1, rounds + 1):
            start = self._start if training.fresh_student else model.parts.spec
            stage = stage_name("control", model.stage, number, self._training_key)
            model = self._train(f"control {number}", number, stage, start, selected=[])
        return model

    def _after_outside_data(self) -> SolverSpec:
        """Train on the auxiliary and generated problems alone, then take on the labels' words."""
        config, data = self._config, self._data
        start = outside_spec(self._start, data, config)
        examples = self._taught(list(chain(*data.outside.values())), start)
        job = TrainingJob(start.light.build, outside_settings(config.training), 0, examples, [], [])
        files = self._runner.train(outside_stage(data, config, start), "outside model", job)
        return grown(
            start.trained(files["weights.safetensors"]), data.labeled, data.streams.values()
        )

    def _settings(self, number: int) -> TrainingSettings:
        """Return those of round `number`, with its epochs."""
        training = self._config.training
        epochs = (number and training.student_epochs) or training.epochs
        steps_per_epoch = math.ceil(len(self._labeled) / training.batch_size)
        epochs = max(epochs, math.ceil(training.least_steps / steps_per_epoch))
        return training.model_copy(update={"epochs": epochs})

    def _first_keys(self) -> tuple[str, list[object]]:
        """Return the teacher's stage, and the settings of decoding that its name does not cover.

        A teacher that the first release stored keeps its name, and so does all that rests on it.
        """
        config, data, start = self._config, self._data, self._start
        stage, first = teacher_stage(data, config, start), first_teacher_stage(data, config, start)
        if stage == first or self._runner.store.has(first):
            return first, [keyed(config.decoding)]
        return stage, [
            keyed(config.decoding),
            *(getattr(config.solver, name) for name in DECODING_ALONE),
        ]

    def _within_reach(self, selection: Selection, number: int) -> list[int]:
        """Sample as many of the chosen as a student's steps can draw: no more need parsing."""
        settings = self._settings(number)
        job = TrainingJob(self._start.build, settings, 0, self._labeled, [], [])
        generator = np.random.default_rng(derive_seed(self._config.seed, "reach", number))
        most = job.steps * job.draws(settings.unlabeled_batch_ratio)
        return sorted(generator.permutation(selection.chosen)[:most].tolist())

    @cached_property
    def _labeled(self) -> list[TrainingExample]:
        return self._taught(self._data.labeled, self._start)

    @cached_property
    def _streams(self) -> tuple[Stream, ...]:
        training = self._config.training
        mixes = {
            "auxiliary": (training.auxiliary_batch_ratio, training.auxiliary_weight),
            "generated": (training.generated_batch_ratio, 1),
            "variant": (training.variant_batch_ratio, 1),
        }
        return tuple(
            Stream(name, self._taught(each, self._start), *mixes[name])
            for name, each in self._data.streams.items()
        )

    def _taught(self, examples: list[Example], spec: SolverSpec) -> list[TrainingExample]:
        if self._reads_phrases:
            phrases = self._phrases([each.problem for each in examples])
            examples = [
                replace(each, problem=ParsedProblem.of(each.problem, found))
                for each, found in zip(examples, phrases, strict=True)
            ]
        return self._with_vectors(training_examples(examples, spec))

    def _with_vectors(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        problems = self._runner.features.attach(self._start, [each.source for each in examples])
        return [replace(each, source=its) for each, its in zip(examples, problems, strict=True)]

    def _vectors(self, problems: Pool | Sequence[Problem]) -> list[Vectors | None] | None:
        """Read before the scoring starts, since both would want the same CPUs for their actors."""
        if self._start.frozen is None:
            return None
        return [each.vectors for each in self._runner.features.attach(self._start, list(problems))]

    def _phrases(self, problems: Pool | Sequence[Problem]) -> Iterator[Phrases]:
        source = phrase_source(self._config.data.phrases, self._data.language)
        return phrases_of(problems, source, self._runner)

    @cached_property
    def _prior(self) -> Prior:
        strength, seed = self._config.decoding.plausibility, self._config.seed
        if not strength:
            return Prior()

        def build() -> Files:
            with self._runner.observer.task("plausible answers"):
                prior = learn_prior(self._data.labeled, strength, derive_seed(seed, "prior"))
            return {"prior.json": json.dumps(prior.weights).encode()}

        stage = stage_name("prior", self._data.labeled_fingerprint, strength, seed)
        return Prior(json.loads(self._runner.store.get(stage, build)["prior.json"]))

    def _train(
        self,
        title: str,
        number: int,
        stage: str,
        start: SolverSpec,
        selected: list[TrainingExample],
    ) -> TrainedModel:
        config, data, runner = self._config, self._data, self._runner
        settings, seed = self._settings(number), derive_seed(config.seed, "round", number)
        valid = self._with_vectors(training_examples(data.valid_examples, start))
        job = TrainingJob(
            start.light.build, settings, seed, self._labeled, valid, selected, others=self._streams
        )
        weights = runner.train(stage, title, job)["weights.safetensors"]
        parts = ModelParts(start.trained(weights), data.language, self._prior)
        decoded = stage_name("validation", stage, *self._decoding)
        files = runner.store.get(decoded, lambda: validate(title, parts, data.valid, runner))
        return TrainedModel(number, stage, decoded, parts, **json.loads(files["valid.json"]))
