"""The stages of Algorithm 1. Each is stored under a name that hashes all that affects it."""

import json
import math
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from usm.config.settings import DECODING_ALONE, Config, TrainingSettings
from usm.data.splits import TrainingData
from usm.hashing import derive_seed, fingerprint
from usm.inference.calibration import Calibration
from usm.inference.plausibility import Prior
from usm.inference.predictor import ModelParts
from usm.method.material import Material
from usm.method.paraphraser.stage import Paraphrasing, prepare_paraphrasing
from usm.method.pretraining.stage import pretrain
from usm.method.prior import learn_prior
from usm.method.proposed import Referee, overruling, proposed_examples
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
from usm.training.job import TrainingExample, TrainingJob

_PROPOSAL_PASSES = 0.5  # for each epoch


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
    """`start` is the teacher before it is trained, and `judge` is for weighing proposals.

    `aside` names a pipeline that serves only to measure the run's own.
    """

    def __init__(
        self,
        config: Config,
        data: TrainingData,
        start: SolverSpec,
        runner: StageRunner,
        judge: Calibration,
        aside: str = "",
    ) -> None:
        self._config, self._data, self._start, self._runner = config, data, start, runner
        self._material, self._aside = Material(config, data, start, runner), aside
        self._teacher_stage, self._decoding = self._first_keys()
        self._training_key = keyed(config.training, without=["start_from"])
        self._accepted_counts: dict[int, int] = {}  # by round
        self.referee = Referee(data, judge)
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
        config, data, pool, material = self._config, self._data, self._data.pool, self._material
        if config.reward.alpha > 0 and self.paraphrasing is None:
            self.paraphrasing = prepare_paraphrasing(config, data, self._runner)
        paraphrasing, passes = self.paraphrasing, config.selection.passes_needed
        seed = derive_seed(config.seed, "scores", number)
        named = partial(stage_name, revision=scores_revision(config.selection))
        ending = config.selection if config.selection.ends_early else None
        inputs = [teacher.decoded, passes, pool.fingerprint, paraphrasing and paraphrasing.stage]
        # Scores that ended early hold for their beta alone.
        stage = named("scores", *inputs, *([ending.beta_rule, ending.beta_scale] if ending else []))
        parts = teacher.parts._replace(spec=teacher.parts.spec.light)
        job = ScoringJob(parts, paraphrasing.spec if paraphrasing else None, passes, ending)
        phrases = material.phrases(pool) if paraphrasing or material.reads_phrases else None
        shards = make_shards(
            pool.column("text"), seed, pool.column("given"), phrases, material.vectors(pool)
        )
        texts = [problem.text for problem in data.valid_problems]
        table = partial(self._runner.table, schema=SCHEMA, heavy=self._start.kind.is_pretrained)
        valid_stage = named("valid_scores", teacher.decoded, passes)
        valid_job, valid_title = (
            replace(job, paraphraser=None, ending=None),
            self._titled(f"valid scores {number}"),
        )
        valid_shards = make_shards(texts, seed, vectors=material.vectors(data.valid_problems))
        return Scores(
            stage,
            table(stage, self._titled(f"scores {number}"), job, shards, rows=len(pool)),
            table(valid_stage, valid_title, valid_job, valid_shards, rows=len(texts)),
        )

    def select(self, scores: Scores, number: int) -> Selection:
        seed = derive_seed(self._config.seed, "selection", number)
        texts = partial(self._data.pool.column, "text")
        selection = select(scores.pool, texts, self._config.selection, seed)
        if self._data.proposals:
            selection = self.referee.widen(selection, scores.pool, self._start.kind.notation)
        self._accepted_counts[number] = len(selection.accepted)
        return selection

    def student(
        self, teacher: TrainedModel, scores: Scores, selection: Selection, number: int
    ) -> TrainedModel:
        config, places = self._config, self._within_reach(selection, number)
        problems = dict(zip(places, self._material.from_pool(places), strict=True))
        proposed = overruling(selection.accepted)
        selected = [
            pseudo_example(problems[place], score, self._start.kind.notation, config.reward)
            for place, score in zip(places, scores_at(scores.pool, places), strict=True)
            if place not in proposed
        ]
        start = self._start if config.training.fresh_student else teacher.parts.spec
        # The teacher may have learned constants from proposals, and its labels use them.
        start = start.writing(teacher.parts.spec.vocabulary.constants)
        labeled = [example.source for example in self._material.labeled]
        start = start.reading([*labeled, *problems.values()], config.training.student_word_count)
        settings: tuple[object, ...] = (keyed(config.reward), self._training_key)
        if selection.accepted:
            pairs = [(problems[place], proposed[place]) for place in places if place in proposed]
            start, examples = proposed_examples(start, pairs)
            selected += examples
            learned = [(each.source.text, each.targets, each.weights) for each in examples]
            settings += (fingerprint(learned), self._settings(number).epochs)
        stage = stage_name("student", scores.stage, fingerprint(places), settings)
        return self._train(f"student {number}", number, stage, start, selected)

    def control(self, teacher: TrainedModel, rounds: int) -> TrainedModel:
        """Repeat, without the pool, each training that the student of round `rounds` had."""
        training, model = self._config.training, teacher
        for number in range(rounds if training.fresh_student else 1, rounds + 1):
            start = self._start if training.fresh_student else model.parts.spec
            lengthened = [self._settings(number).epochs] if self._accepted_counts[number] else []
            stage = stage_name("control", model.stage, number, self._training_key, *lengthened)
            model = self._train(f"control {number}", number, stage, start, selected=[])
        return model

    def _after_outside_data(self) -> SolverSpec:
        """Train on the auxiliary and generated problems alone, then take on the labels' words."""
        config, data = self._config, self._data
        start = outside_spec(self._start, data, config)
        examples = self._material.taught(list(chain(*data.outside.values())), start)
        job = TrainingJob(start.light.build, outside_settings(config.training), 0, examples, [], [])
        files = self._runner.train(outside_stage(data, config, start), "outside model", job)
        return grown(
            start.trained(files["weights.safetensors"]), data.labeled, data.streams.values()
        )

    def _settings(self, number: int) -> TrainingSettings:
        """Return those of round `number`, with its epochs."""
        training = self._config.training
        epochs = (number and training.student_epochs) or training.epochs
        steps_per_epoch = math.ceil(len(self._material.labeled) / training.batch_size)
        # Proposals teach what the labels do not, so a few labels must not cut their passes short.
        draws = _PROPOSAL_PASSES * epochs * self._accepted_counts.get(number, 0)
        steps = draws / (training.batch_size * training.unlabeled_batch_ratio)
        epochs = max(epochs, math.ceil(max(steps, training.least_steps) / steps_per_epoch))
        return training.model_copy(update={"epochs": epochs})

    def _titled(self, title: str) -> str:
        return f"{self._aside} {title}".strip()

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
        job = TrainingJob(self._start.build, settings, 0, self._material.labeled, [], [])
        generator = np.random.default_rng(derive_seed(self._config.seed, "reach", number))
        most = job.steps * job.draws(settings.unlabeled_batch_ratio)
        return sorted(generator.permutation(selection.chosen)[:most].tolist())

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
        config, data, runner, material = self._config, self._data, self._runner, self._material
        title = self._titled(title)
        settings, seed = self._settings(number), derive_seed(config.seed, "round", number)
        valid = material.with_vectors(training_examples(data.valid_examples, start))
        job = TrainingJob(
            start.light.build,
            settings,
            seed,
            material.labeled,
            valid,
            selected,
            others=material.streams,
        )
        weights = runner.train(stage, title, job)["weights.safetensors"]
        parts = ModelParts(start.trained(weights), data.language, self._prior)
        decoded = stage_name("validation", stage, *self._decoding)
        files = runner.store.get(decoded, lambda: validate(title, parts, data.valid, runner))
        return TrainedModel(number, stage, decoded, parts, **json.loads(files["valid.json"]))
