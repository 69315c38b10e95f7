"""Reads, audits and splits a run's data. Every mistake in it shows here, before Ray starts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from usm.data.audit import audit, count_line, findings
from usm.data.demo import demo_datasets
from usm.data.phrases import NEIGHBOURS, PIPELINES, phrase_source
from usm.data.problem import Problem
from usm.data.reading import Dataset, read_dataset
from usm.data.splits import Split, pretraining_corpus, split
from usm.errors import DataError
from usm.method.teacher import teacher_blueprint, unlearnable
from usm.settings import Config, DataSettings

_ROLES = ("train", "valid", "test", "unlabeled")
_MOST_ROWS_SHOWN = 5


@dataclass(frozen=True)
class Sources:
    """The files of a run, by role."""

    datasets: dict[str, Dataset]
    audit: dict[str, Any]

    @property
    def fingerprints(self) -> dict[str, str]:
        return {role: dataset.fingerprint for role, dataset in self.datasets.items()}


@dataclass(frozen=True)
class Prepared:
    """`phrases` is how noun phrases are found, or None where nothing needs them."""

    sources: Sources
    split: Split
    phrases: str | None
    notes: list[str]


def read_sources(settings: DataSettings, read: Callable[..., Dataset] = read_dataset) -> Sources:
    paths = {role: getattr(settings, role) for role in _ROLES if getattr(settings, role)}
    datasets = {
        role: read(path, settings.columns) for role, path in paths.items()
    } or demo_datasets()
    return Sources(datasets, audit(list(datasets.values())))


def prepare(config: Config, sources: Sources) -> Prepared:
    parts = split(sources.datasets, config.data, config.seed)
    data = parts.training
    notes = [*audit_notes(sources.audit), *parts.notes]
    teacher = teacher_blueprint(data, config)
    for cause, count in unlearnable(data, teacher).items():
        notes.append(f"{count:,} of the labeled problems cannot be learned from: {cause}.")
    if foreign := sum(problem.language != data.language for problem in data.pool):
        notes.append(
            f"{foreign:,} problems of the pool are in another language and are never selected."
        )
    if config.rounds and not data.pool:
        notes.append("There are no unlabeled problems, so training is supervised alone.")
    phrases = teacher.vocabulary.extras.get("phrases")
    if config.rounds and data.pool and config.reward.alpha > 0:
        phrases = phrase_source(config.data.phrases, data.language)
    if phrases == NEIGHBOURS and config.data.phrases == "auto":
        pipeline = PIPELINES[data.language]
        notes.append(
            f"spaCy's {pipeline} is not installed, so {NEIGHBOURS} stand for each quantity's noun "
            f"phrase. To install it: python -m spacy download {pipeline}"
        )
    return Prepared(sources, parts, phrases, notes)


def corpus_of(config: Config, sources: Sources) -> list[Problem]:
    """Return the texts that a run with these settings would pretrain on. It takes no labels."""
    rows = {
        role: sources.datasets[role].rows if role in sources.datasets else [] for role in _ROLES
    }
    if any(row.equation for row in rows["train"]):
        return split(sources.datasets, config.data, config.seed).training.corpus
    if corpus := pretraining_corpus(
        rows["train"] + rows["unlabeled"], rows["valid"] + rows["test"]
    ):
        return corpus
    raise DataError("There is no text to pretrain on. Name a file of problems as data.unlabeled.")


def audit_notes(report: dict[str, Any]) -> list[str]:
    notes = []
    for file in report["files"]:
        counts = count_line(file)
        disagreeing = len(file["disagreements"])
        doubts = (
            f"; {disagreeing:,} with an equation that disagrees with the answer"
            if disagreeing
            else ""
        )
        notes += [f"{file['file']}: {note}." for note in (counts + doubts, *file["notes"])]
    rows = findings(report)
    more = [f"audit.json lists these and {len(rows) - _MOST_ROWS_SHOWN:,} more."]
    return [*notes, *rows[:_MOST_ROWS_SHOWN], *(more if len(rows) > _MOST_ROWS_SHOWN else [])]
