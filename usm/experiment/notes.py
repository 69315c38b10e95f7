"""What a user should know of a run's data and settings before it trains."""

from collections import Counter
from collections.abc import Iterator

from usm.config.idle import Holds, idle_settings
from usm.config.settings import PAPER_PRESETS, Config
from usm.config.students import student_config
from usm.data.rows.audit import cause_lines, count_line, reading_line
from usm.data.splits.pool import exact_keys
from usm.data.splits.sources import Sources, audit_of
from usm.data.splits.training_data import TrainingData
from usm.data.text.phrases import NEIGHBOURS, PIPELINES
from usm.experiment.preparation import Prepared, is_in_another_language
from usm.inference.origin import Origin

_MOST_CAUSES_SHOWN = 5


def notes_on(prepared: Prepared) -> list[str]:
    return [
        *audit_notes(prepared.sources),
        *prepared.split.notes,
        *_on_the_start(prepared),
        *_on_the_labels(prepared),
        *_on_the_pool(prepared.config, prepared.split.training),
        *_on_the_settings(prepared),
    ]


def holdings(data: TrainingData) -> Holds:
    return Holds(data.has_pool, bool(data.keyed))


def audit_notes(sources: Sources) -> Iterator[str]:
    report = audit_of(sources)
    for file in report["files"]:
        counts = count_line(file)
        if disagreeing := len(file["disagreements"]):
            counts += f"; {disagreeing:,} with an equation that disagrees with the answer"
        roles = reading_line(file["columns"], file["encoding"])
        yield from (f"{file['file']}: {note}." for note in (counts, roles, *file["notes"]))
    causes = cause_lines(report)
    yield from causes[:_MOST_CAUSES_SHOWN]
    if len(causes) > _MOST_CAUSES_SHOWN:
        yield f"audit.json lists these and {len(causes) - _MOST_CAUSES_SHOWN:,} more causes."
    if report["rejected"]:
        yield "To mend the rejected rows: usm data check FILE --rejected rejected.xlsx"


def _on_the_start(prepared: Prepared) -> Iterator[str]:
    config, is_foreign = prepared.config, is_in_another_language(prepared.sources)
    if is_foreign and not (config.data.generated or config.data.variants):
        yield "usm writes stories and variants in English and Chinese alone, so it adds none."
    if config.training.start_from:
        if config.rounds and not student_config(config).training.start_from:
            yield "The students have another shape than training.start_from, so they start anew."
    elif is_foreign:
        yield "The starter reads English and Chinese alone, so training starts without it."
    elif config.training.word_vectors:
        yield "Training starts from training.word_vectors, and from random weights otherwise."
    elif config.preset in PAPER_PRESETS:
        yield "As in the paper, training starts without the starter."
    else:
        yield (
            "Training starts without the starter, since the settings ask for another solver or "
            "shape, or have training.start_from=null."
        )


def _on_the_labels(prepared: Prepared) -> Iterator[str]:
    data, parent = prepared.split.training, prepared.parent
    for name, examples in ({"labeled": data.labeled} | data.streams).items():
        causes = Counter(filter(None, map(prepared.untrained.obstacle, examples)))
        for cause, count in causes.items():
            yield f"{count:,} of the {name} problems cannot be learned from: {cause}."
    if parent and not parent.origin.is_known:
        yield (
            "The model of training.start_from is too old to say what it learned. If it learned "
            "these validation or test problems, the scores are too high."
        )
    elif parent and (count := sum(parent.origin.has_learned(problem) for problem in data.problems)):
        yield (
            f"The model of training.start_from has learned {count:,} of the labeled problems. "
            "They are trained on, and neither validate nor calibrate."
        )
    origin = Origin().learning(exact_keys(data.rows))
    if copies := sum(origin.has_learned(row.problem) for row in prepared.split.test):
        yield (
            f"{copies:,} test problems are copies of labeled ones. The test score leaves them out. "
            "The score with learned rows counts them, as published benchmarks do."
        )


def _on_the_pool(config: Config, data: TrainingData) -> Iterator[str]:
    if data.proposals and not config.rounds:
        yield (
            f"Students learn the proposals, so rounds=0 leaves those for {len(data.proposals):,} "
            "problems unused. Set rounds=1 or more."
        )
    languages = filter(None, data.pool.column("language"))
    if foreign := sum(language != data.language for language in languages):
        yield f"{foreign:,} problems of the pool are in another language and are never selected."
    if config.rounds and config.student and not data.has_pool:
        yield "Without a pool to label no teacher is needed, so the students' solver trains alone."
    if config.rounds and not data.pool:
        yield "There are no unlabeled problems, so training is supervised alone."
    elif config.rounds and not data.has_pool:
        yield (
            f"The {len(data.pool):,} unlabeled problems are too few beside the labeled ones to "
            "repay self-training, so training is supervised alone."
        )


def _on_the_settings(prepared: Prepared) -> Iterator[str]:
    config, data = prepared.config, prepared.split.training
    for key, cause in idle_settings(config, holdings(data)).items():
        yield f"{key} has no effect {cause}."
    if config.ceiling and not prepared.split.withheld:
        yield "ceiling=true has no effect, since data.label_ratio hides no label."
    if prepared.phrases == NEIGHBOURS and config.data.phrases == "auto":
        pipeline = PIPELINES[data.language]
        yield (
            f"spaCy's {pipeline} is not installed, so {NEIGHBOURS} stand for each quantity's noun "
            f"phrase. To install it: python -m spacy download {pipeline}"
        )
