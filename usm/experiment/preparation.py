"""Reads, audits and splits a run's data. Every mistake in it shows here, before Ray starts."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from usm.config.settings import Config, DataSettings, SelectionSettings
from usm.data.audit import cause_lines, combine, count_line, reading_line
from usm.data.corpora.demo import demo_datasets
from usm.data.corpora.fetch import OUTSIDE_DATA
from usm.data.phrases import NEIGHBOURS, PIPELINES, phrase_source
from usm.data.problem import Problem
from usm.data.reading import read_dataset
from usm.data.reading_options import ReadingOptions
from usm.data.sources import Source
from usm.data.splits import Split, split, unlabeled_corpus
from usm.data.twins import twin_keys
from usm.errors import DataError
from usm.inference.model_files import read_model
from usm.inference.origin import Origin
from usm.inference.predictor import ModelParts
from usm.method.teacher import teacher_spec, unlearnable
from usm.nn.spec import SolverSpec
from usm.observer import Observer
from usm.storage.location import Location

_ROLES = ("train", "valid", "test", "unlabeled")
_MOST_CAUSES_SHOWN = 5

Read = Callable[[str, DataSettings, str], Source]
"""Takes a file, the settings that say how it is read, and its role."""


@dataclass(frozen=True)
class Sources:
    """The files of a run, by role."""

    files: dict[str, Source]
    audit: dict[str, Any]

    @property
    def fingerprints(self) -> dict[str, str]:
        return {role: source.fingerprint for role, source in self.files.items()}


@dataclass(frozen=True)
class Prepared:
    """`phrases` is how noun phrases are found, or None where nothing needs them.

    `parent` is the model of `training.start_from`.
    """

    sources: Sources
    split: Split
    untrained: SolverSpec
    phrases: str | None
    notes: list[str]
    parent: ModelParts | None


def reader(observer: Observer) -> Read:
    def read(path: str, settings: DataSettings, role: str) -> Source:
        reading = ReadingOptions(encoding=settings.encoding, decimal_mark=settings.decimal_mark)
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
    # They come from elsewhere, so the user's encoding and decimal mark say nothing of them.
    theirs = DataSettings(columns=settings.columns)
    for number, path in enumerate(settings.auxiliary, start=1):
        files[f"auxiliary.{number}"] = read(path, theirs, f"auxiliary.{number}")
    return Sources(files, combine([source.tally for source in files.values()]))


def prepare(config: Config, sources: Sources) -> Prepared:
    parent = read_model(config.training.start_from) if config.training.start_from else None
    origin = parent.origin if parent else Origin()
    parts = split(sources.files, config.data, config.seed, origin.has_learned)
    data = parts.training
    notes = [*audit_notes(sources.audit), *parts.notes]
    teacher = teacher_spec(data, config)
    for cause, count in unlearnable(data, teacher).items():
        notes.append(f"{count:,} of the labeled problems cannot be learned from: {cause}.")
    for name, examples in data.streams.items():
        for cause, count in Counter(filter(None, map(teacher.obstacle, examples))).items():
            notes.append(f"{count:,} of the {name} problems cannot be learned from: {cause}.")
    if parent and not origin.is_known:
        notes.append(
            "The model of training.start_from is too old to say what it learned. If it learned "
            "these validation or test problems, the scores flatter it."
        )
    if relearned := sum(origin.has_learned(each.problem) for each in data.labeled):
        notes.append(
            f"The model of training.start_from has learned {relearned:,} of the labeled problems. "
            "They are trained on, and neither validate nor calibrate."
        )
    own = Origin().learning(twin_keys(each.problem).exact for each in data.labeled)
    if copies := sum(own.has_learned(row.problem) for row in parts.test):
        notes.append(
            f"{copies:,} test problems are copies of labeled ones. The test score counts them, as "
            "published benchmarks do; the twin-free score and `usm evaluate` do not."
        )
    if config.preset == "best" and not (config.data.auxiliary or teacher.weights):
        name = OUTSIDE_DATA[data.language]
        notes.append(
            f"preset=best does better with labeled problems from elsewhere. To get some: usm data "
            f"fetch {name} --out data/{name}, then add data.auxiliary=data/{name}/train.jsonl"
        )
    if config.ceiling and not parts.withheld:
        notes.append("ceiling=true has no effect, since data.label_ratio hides no label.")
    if config.training.outside_epochs and not data.outside:
        notes.append(
            "training.outside_epochs has no effect without data.auxiliary or data.generated."
        )
    if not data.has_gold:
        notes.append(
            "There are no gold labels to learn from, so the teacher learns the "
            f"{len(data.labeled):,} model-labelled problems whose proposals agree best."
        )
    if data.proposals and not config.rounds:
        notes.append(
            f"Students learn the proposals, so rounds=0 leaves those for {len(data.proposals):,} "
            "problems unused. Set rounds=1 or more."
        )
    if foreign := sum(language != data.language for language in data.pool.column("language")):
        notes.append(
            f"{foreign:,} problems of the pool are in another language and are never selected."
        )
    if config.rounds and (answered := len(data.pool) - data.pool.table["given"].null_count):
        notes.append(
            f"{answered:,} problems of the pool have an answer and no equation. Students learn "
            "from the equations that reach it; data.use_answers=false prevents that."
        )
    if config.rounds and not data.pool:
        notes.append("There are no unlabeled problems, so training is supervised alone.")
    selection = config.selection
    if not selection.uses_beta and selection.beta_scale != SelectionSettings().beta_scale:
        notes.append(
            f"selection.beta_scale has no effect under selection.strategy={selection.strategy}. "
            "Set selection.strategy=uncertainty, or vary selection.share."
        )
    phrases = teacher.vocabulary.extras.get("phrases")
    if config.rounds and data.pool and config.reward.alpha > 0:
        phrases = phrase_source(config.data.phrases, data.language)
    if phrases == NEIGHBOURS and config.data.phrases == "auto":
        pipeline = PIPELINES[data.language]
        notes.append(
            f"spaCy's {pipeline} is not installed, so {NEIGHBOURS} stand for each quantity's noun "
            f"phrase. To install it: python -m spacy download {pipeline}"
        )
    return Prepared(sources, parts, teacher, phrases, notes, parent)


def corpus_of(config: Config, sources: Sources) -> list[Problem]:
    """Return the texts that a run with these settings would pretrain on. It takes no labels."""
    if "train" in sources.files and sources.files["train"].rows:
        return split(sources.files, config.data, config.seed).training.corpus
    if corpus := unlabeled_corpus(sources.files):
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
        roles = reading_line(file["columns"], file["encoding"])
        notes += [f"{file['file']}: {note}." for note in (counts + doubts, roles, *file["notes"])]
    causes = cause_lines(report)
    notes += causes[:_MOST_CAUSES_SHOWN]
    if len(causes) > _MOST_CAUSES_SHOWN:
        notes.append(
            f"audit.json lists these and {len(causes) - _MOST_CAUSES_SHOWN:,} more causes."
        )
    if report["rejected"]:
        notes.append("To mend the rejected rows: usm data check FILE --rejected rejected.xlsx")
    return notes
