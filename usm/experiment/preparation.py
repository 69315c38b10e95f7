"""Reads, audits and splits a run's data. Every mistake in it shows here, before Ray starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import mode
from typing import Any

from usm.config.loading import fitted_to_labels, from_random_weights
from usm.config.settings import STARTER, Config, DataSettings
from usm.config.students import student_config
from usm.data.corpora.demo import demo_datasets
from usm.data.rows.dataset import read_dataset
from usm.data.splits.labels import has_labels
from usm.data.splits.sources import Source, Sources
from usm.data.splits.split import split, unlabeled_corpus
from usm.data.splits.training_data import Split
from usm.data.text.languages import third_language
from usm.data.text.phrases import phrase_source
from usm.data.text.problem import Problem
from usm.data.text.reading_options import ReadingOptions
from usm.errors import DataError
from usm.inference.origin import Origin
from usm.inference.predictor import ModelParts
from usm.method.answer_keys.broken import why_broken
from usm.method.untrained import start_model, teacher_spec
from usm.nn.spec import SolverSpec
from usm.observer import Observer
from usm.storage.location import Location

READING_KEYS = {"columns", "encoding", "decimal_mark", "keys_are"}

_ROLES = ("train", "valid", "test", "unlabeled")

Read = Callable[[str, DataSettings, str], Source]
"""Takes a file, the settings that say how it is read, and its role."""


@dataclass(frozen=True)
class Prepared:
    """A run before anything is trained.

    `phrases` is how noun phrases are found, or None where nothing needs them. `parent` is the
    model of `training.start_from`. `effective_config` is what the method follows.
    """

    config: Config
    sources: Sources
    split: Split
    untrained: SolverSpec
    phrases: str | None
    parent: ModelParts | None
    effective_config: Config


def reader(observer: Observer) -> Read:
    def read(path: str, settings: DataSettings, role: str) -> Source:
        reading = ReadingOptions(**settings.model_dump(include=READING_KEYS - {"columns"}))
        columns: Mapping[Any, str] = settings.columns
        dataset = read_dataset(Location.of(path), columns, reading)
        with observer.task(f"reading data.{role}", dataset.count) as advance:
            return Source.read(dataset, role, advance)

    return read


def read_sources(settings: DataSettings, read: Read) -> Sources:
    paths = {role: getattr(settings, role) for role in _ROLES if getattr(settings, role)}
    paths |= {f"added.{number}": path for number, path in enumerate(settings.added, start=1)}
    paths |= {f"proposed.{number}": path for number, path in enumerate(settings.proposed, start=1)}
    files = {role: read(path, settings, role) for role, path in paths.items()} or {
        role: Source.read(dataset, role) for role, dataset in demo_datasets().items()
    }
    for source in files.values():
        keys = source.keys(settings) or [row for row in source.rows if row.is_key]
        if cause := why_broken(keys):
            raise DataError(f"The keys of {source.name} look broken: {cause}.")
    # They come from elsewhere, so the user's encoding and decimal mark say nothing of them.
    foreign = DataSettings(columns=settings.columns)
    for number, path in enumerate(settings.auxiliary, start=1):
        files[f"auxiliary.{number}"] = read(path, foreign, f"auxiliary.{number}")
    return files


def is_in_another_language(sources: Sources) -> bool:
    """Say whether most training problems are in neither English nor Chinese."""
    train = sources.get("train")
    rows = [*train.rows, *train.without_equation] if train else []
    return bool(third_language([row.problem for row in rows if row.problem]))


def fitted_to_language(config: Config, sources: Sources) -> Config:
    if config.training.start_from == STARTER and is_in_another_language(sources):
        return from_random_weights(config)
    return config


def prepare(config: Config, sources: Sources) -> Prepared:
    config = fitted_to_language(config, sources)
    start = start_model(config)
    parts = split(sources, config.data, config.seed, (start or Origin()).has_learned)
    data = parts.training
    config = fitted_to_labels(config, len(data.labeled))
    parent = start.for_language(data.language) if start else None
    # With nothing for a teacher to label, the students' solver learns from the labels alone.
    effective_config = student_config(config) if config.rounds and not data.has_pool else config
    untrained = teacher_spec(data, effective_config)
    if effective_config.student and effective_config.rounds:
        teacher_spec(data, student_config(effective_config))  # an encoder that it lacks shows now
    keyed = [row.problem for row in data.keyed if row.problem]
    causes = list(map(untrained.obstacle, data.labeled))
    causes += [None if problem.quantities else "the text has no quantity" for problem in keyed]
    if all(causes):
        raise DataError(f"No labeled problem can be learned from: {mode(causes)}.")
    phrases = untrained.vocabulary.extras.get("phrases")
    if config.rounds and data.has_pool and config.reward.needs_paraphraser:
        phrases = phrase_source(config.data.phrases, data.language)
    return Prepared(config, sources, parts, untrained, phrases, parent, effective_config)


def corpus_of(config: Config, sources: Sources) -> list[Problem]:
    """Return the texts that a run with these settings would pretrain on. It takes no labels."""
    if has_labels(sources, config.data):
        return split(sources, config.data, config.seed).training.corpus
    if corpus := unlabeled_corpus(sources):
        return corpus
    raise DataError("There is no text to pretrain on. Name a file of problems as data.unlabeled.")
