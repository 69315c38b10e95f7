"""Reads, audits and splits a run's data. Every mistake in it shows here, before Ray starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import mode
from typing import Any

from usm.config.loading import DATA_FILES, DATA_LISTS, fitted_to_labels, for_third_language
from usm.config.settings import Config, DataSettings
from usm.data.corpora.demo import demo_datasets
from usm.data.rows.dataset import read_dataset
from usm.data.rows.row import Row
from usm.data.splits.sources import Source, Sources, rows_in
from usm.data.splits.split import Split, unlabeled_corpus
from usm.data.text.languages import third_language
from usm.data.text.phrases import phrase_source
from usm.data.text.problem import Example, Problem
from usm.data.text.reading_options import ReadingOptions
from usm.errors import DataError
from usm.hashing import fingerprint
from usm.inference.origin import Origin
from usm.inference.predictor import ModelParts
from usm.method.answer_keys.broken import why_broken
from usm.method.branches import Branch
from usm.method.untrained import start_model, teacher_spec
from usm.nn.spec import SolverSpec
from usm.observer import Observer
from usm.storage.location import Location

READING_KEYS = {"columns", "encoding", "decimal_mark", "keys_are"}
FILE_KEYS = {key.removeprefix("data.") for key in (*DATA_FILES, *DATA_LISTS)} | READING_KEYS

_ROLES = ("train", "valid", "test", "unlabeled")

Read = Callable[[str, DataSettings, str], Source]
"""Takes a file, the settings that say how it is read, and its role."""


@dataclass(frozen=True)
class Prepared:
    """A run before anything is trained.

    `phrases` is how noun phrases are found, or None where nothing needs them. `parent` is the
    model of `training.start_from`. `main` is the branch that makes the run's model.
    """

    config: Config
    sources: Sources
    split: Split
    untrained: SolverSpec
    phrases: str | None
    parent: ModelParts | None
    main: Branch


def reader(observer: Observer) -> Read:
    def read(path: str, settings: DataSettings, role: str) -> Source:
        reading = ReadingOptions(**settings.model_dump(include=READING_KEYS - {"columns"}))
        columns: Mapping[Any, str] = settings.columns
        dataset = read_dataset(Location.of(path), columns, reading)
        with observer.task(f"reading data.{role}", dataset.count) as advance:
            return Source(dataset, role, settings.use_answers, advance)

    return read


def read_sources(settings: DataSettings, read: Read) -> Sources:
    files = {
        role: read(path, settings, role) for role in _ROLES if (path := getattr(settings, role))
    }
    for role in ("added", "proposed"):
        for number, path in enumerate(getattr(settings, role), start=1):
            files[f"{role}.{number}"] = read(path, settings, role)
    files = files or {role: Source(dataset, role) for role, dataset in demo_datasets().items()}
    for source in files.values():
        if cause := why_broken([row for row in source.rows if row.is_key]):
            raise DataError(f"The keys of {source.name} look broken: {cause}.")
    # They come from elsewhere, so the user's encoding and decimal mark say nothing of them.
    foreign = DataSettings(columns=settings.columns)
    for number, path in enumerate(settings.auxiliary, start=1):
        files[f"auxiliary.{number}"] = read(path, foreign, "auxiliary")
    return files


def cached_reader() -> Callable[[DataSettings], Sources]:
    """Return a `read_sources` that reads and audits each file, or set of files, only once."""
    files: dict[str, Source] = {}
    sources: dict[str, Sources] = {}

    def read_file(path: str, settings: DataSettings, role: str) -> Source:
        key = fingerprint(path, role, settings.model_dump(include={*READING_KEYS, "use_answers"}))
        if key not in files:
            files[key] = reader(Observer())(path, settings, role)
        return files[key]

    def read(settings: DataSettings) -> Sources:
        key = fingerprint(settings.model_dump(include={*FILE_KEYS, "use_answers"}))
        if key not in sources:
            sources[key] = read_sources(settings, read_file)
        return sources[key]

    return read


def is_in_another_language(sources: Sources) -> bool:
    """Say whether most training problems are in neither English nor Chinese."""
    train = sources.get("train")
    rows = [*train.rows, *train.unusable] if train else []
    return bool(third_language([row.problem for row in rows if row.problem]))


def fitted_to_language(config: Config, sources: Sources) -> Config:
    return for_third_language(config) if is_in_another_language(sources) else config


def prepare(config: Config, sources: Sources) -> Prepared:
    config = fitted_to_language(config, sources)
    start = start_model(config)
    parts = Split(sources, config.data, config.seed, (start or Origin()).has_learned)
    data = parts.training
    config = fitted_to_labels(config, len(data.labeled))
    parent = start.for_language(data.language) if start else None
    main = Branch.main(config, data)
    untrained = teacher_spec(data, main.config)
    if main.rounds and config.student:
        teacher_spec(data, main.of_students.config)  # an encoder that it lacks shows now
    if all(_obstacle(row, untrained) for row in data.rows):
        cause = mode(_obstacle(row, untrained) for row in data.rows)
        raise DataError(f"No labeled problem can be learned from: {cause}.")
    phrases = untrained.vocabulary.extras.get("phrases")
    if main.rounds and config.reward.needs_paraphraser:
        phrases = phrase_source(config.data.phrases, data.language)
    return Prepared(config, sources, parts, untrained, phrases, parent, main)


def _obstacle(row: Row, solver: SolverSpec) -> str | None:
    assert row.problem
    if row.equation:
        return solver.obstacle(Example(row.problem, row.equation))
    return None if row.problem.quantities else "the text has no quantity"


def corpus_of(config: Config, sources: Sources) -> list[Problem]:
    """Return the texts that a run with these settings would pretrain on. It takes no labels."""
    if rows_in(sources, "train"):
        return Split(sources, config.data, config.seed).training.corpus
    if corpus := unlabeled_corpus(sources):
        return corpus
    raise DataError("There is no text to pretrain on. Name a file of problems as data.unlabeled.")
