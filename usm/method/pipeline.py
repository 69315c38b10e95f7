"""The stages of Algorithm 1. Each is stored under a name that hashes all that affects it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from usm.data.problem import Example
from usm.data.splits import TrainingData
from usm.evaluation.metrics import accuracies, grade_all, problems_of
from usm.hashing import derive_seed, fingerprint
from usm.method.paraphrasing import Paraphrasing, prepare_paraphrasing
from usm.method.pretraining import pretrain
from usm.method.rewards import pseudo_lesson
from usm.method.scoring import Score, ScoringJob, dump_scores, load_scores, make_shards
from usm.method.selection import Selection, select
from usm.method.teacher import teacher_blueprint, teacher_stage
from usm.method.workshop import Workshop
from usm.model import Model
from usm.settings import Config
from usm.solvers.blueprint import Blueprint
from usm.stages import stage_name
from usm.storage import Files
from usm.training.job import Lesson, TrainingJob


@dataclass(frozen=True)
class Generation:
    """The teacher (round 0) or a student, with its accuracies on validation data."""

    round: int
    stage: str
    blueprint: Blueprint
    valid: dict[str, Any]

    @property
    def accuracy(self) -> float:
        return float(self.valid["answer_accuracy"])


class Scores(NamedTuple):
    """`valid` has one for each readable validation problem."""

    stage: str
    pool: list[Score]
    valid: list[Score]


class Pipeline:
    def __init__(self, config: Config, data: TrainingData, workshop: Workshop) -> None:
        self._config, self._data, self._workshop = config, data, workshop
        self._blueprint = teacher_blueprint(data, config)
        self.notation = self._blueprint.kind.notation
        self.paraphrasing: Paraphrasing | None = None  # made when a round first needs it

    def teacher(self) -> Generation:
        config, start = self._config, self._blueprint
        stage = teacher_stage(self._data, config, start)
        if start.pretrained and config.pretraining.epochs:
            pretrained = pretrain(start.pretrained, self._data.corpus, config, self._workshop)
            self._blueprint = replace(start, pretrained=pretrained)
        return self._train(0, stage, self._blueprint, config.training.epochs, selected=[])

    def score(self, teacher: Generation, number: int) -> Scores:
        config, data = self._config, self._data
        if config.reward.alpha > 0 and self.paraphrasing is None:
            self.paraphrasing = prepare_paraphrasing(config, data, self._workshop)
        paraphrasing = self.paraphrasing
        inputs = (teacher.stage, paraphrasing and paraphrasing.stage, config.selection.passes)
        stage = stage_name("scores", data.pool_fingerprint, *inputs)

        def build() -> Files:
            problems = [*data.pool, *data.valid_problems]
            phrases = paraphrasing.phrases() if paraphrasing else [()] * len(problems)
            shards = make_shards(problems, phrases, derive_seed(config.seed, "scores", number))
            paraphraser = paraphrasing.blueprint if paraphrasing else None
            job = ScoringJob(teacher.blueprint, paraphraser, data.language, config.selection.passes)
            return {
                "scores.parquet": dump_scores(self._workshop.score(f"scores {number}", job, shards))
            }

        scores = load_scores(self._workshop.store.get(stage, build)["scores.parquet"])
        return Scores(stage, scores[: len(data.pool)], scores[len(data.pool) :])

    def select(self, scores: Scores, number: int) -> Selection:
        seed = derive_seed(self._config.seed, "selection", number)
        return select(self._data.pool, scores.pool, self._config.selection, seed)

    def student(
        self, teacher: Generation, scores: Scores, selection: Selection, number: int
    ) -> Generation:
        config, pool = self._config, self._data.pool
        selected = [
            pseudo_lesson(pool[index], scores.pool[index], self.notation, config.reward)
            for index in selection.chosen
        ]
        texts = (lesson.source.words for lesson in (*self._labeled, *selected))
        vocabulary = teacher.blueprint.vocabulary.with_words(texts, config.solver.min_word_count)
        start = self._blueprint if config.training.fresh_student else teacher.blueprint
        inputs = (
            fingerprint(selection.chosen),
            config.reward.model_dump(),
            config.training.model_dump(),
        )
        stage = stage_name("student", scores.stage, *inputs)
        epochs = config.training.student_epochs or config.training.epochs
        return self._train(number, stage, replace(start, vocabulary=vocabulary), epochs, selected)

    @cached_property
    def _labeled(self) -> list[Lesson]:
        return self._lessons(self._data.labeled)

    def _lessons(self, examples: Sequence[Example]) -> list[Lesson]:
        learnable = [each for each in examples if not self._blueprint.obstacle(each)]
        targets = self._blueprint.kind.targets([each.equation for each in learnable])
        return [
            Lesson.labeled(each.problem, target)
            for each, target in zip(learnable, targets, strict=True)
        ]

    def _train(
        self, number: int, stage: str, start: Blueprint, epochs: int, selected: list[Lesson]
    ) -> Generation:
        config, data = self._config, self._data

        def validate(weights: bytes) -> Files:
            model = Model(start.trained(weights), data.language)
            grades = grade_all(data.valid, model.solve_problems(problems_of(data.valid)))
            return {"valid.json": json.dumps(accuracies(grades)).encode()}

        settings = config.training.model_copy(update={"epochs": epochs})
        seed, valid = derive_seed(config.seed, "round", number), self._lessons(data.valid_examples)
        job = TrainingJob(start.build, settings, seed, self._labeled, valid, selected)
        files = self._workshop.train(
            stage, f"student {number}" if number else "teacher", job, validate
        )
        trained = start.trained(files["weights.safetensors"])
        return Generation(number, stage, trained, json.loads(files["valid.json"]))
