"""The commands that use a saved model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from usm.cli.console import ConsoleObserver, print_json, print_table, say, tell
from usm.cli.options import (
    PAGE_SUFFIXES,
    AsJson,
    ColumnMapping,
    DecimalMarkName,
    Encoding,
    Force,
    parse_columns,
    parse_reading,
)
from usm.errors import DataError
from usm.report.summary import analysis_table, percent
from usm.storage.location import Location
from usm.storage.output import Output

if TYPE_CHECKING:
    from usm.data.reading import Dataset
    from usm.data.reading_options import ReadingOptions
    from usm.inference.prediction import Solved, Written
    from usm.inference.predictor import ModelParts
    from usm.inference.promises import Threshold

app = typer.Typer()

ModelFolder = Annotated[str, typer.Argument(metavar="MODEL", help="A model's or a run's folder.")]
OutFile = Annotated[str, typer.Option(help="A .jsonl, .csv or .xlsx file.")]
MinPrecision = Annotated[
    float | None,
    typer.Option(help="Withhold answers until this share of the others is right, such as 0.95."),
]
MinConfidence = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="Withhold answers below this confidence. It promises nothing."),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Give accuracy by this column of yours. Repeatable."),
]
Actors = Annotated[
    int | None, typer.Option(min=1, help="Share the work among this many Ray actors.")
]


@app.command()
def solve(
    model: ModelFolder,
    text: str,
    as_json: AsJson = False,
    min_precision: MinPrecision = None,
    min_confidence: MinConfidence = None,
    decimal_mark: DecimalMarkName = None,
) -> None:
    """Solve one problem."""
    from usm.inference.model import Model
    from usm.inference.model_files import read_model

    mark = parse_reading(None, decimal_mark).decimal_mark
    solution = Model(read_model(model)).solve(
        text, min_precision=min_precision, min_confidence=min_confidence, decimal_mark=mark
    )
    if as_json:
        print_json(solution.to_dict())
    if solution.reason:
        raise DataError(f"Cannot solve it: {solution.reason}.")
    if not as_json:
        say(f"{solution.equation} = {solution.answer}  (confidence {solution.confidence:.2f})")
        for step in solution.steps if len(solution.steps) > 1 else []:
            say(f"  {step}")
        if solution.options:
            say(f"That is option {solution.option}." if solution.option else "That is no option.")


@app.command()
def predict(
    model: ModelFolder,
    file: str,
    out: OutFile,
    min_precision: MinPrecision = None,
    min_confidence: MinConfidence = None,
    actors: Actors = None,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
    force: Force = False,
) -> None:
    """Solve a file: one row out for each row in, in order."""
    from usm.data.writing import TABLE_SUFFIXES

    target = Output.file(out, "predict", TABLE_SUFFIXES, [file], force=force)
    from usm.inference import prediction
    from usm.inference.model_files import read_model
    from usm.inference.promises import UNLIKE, Threshold

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    threshold = Threshold.of(parts.calibration, min_precision, min_confidence)
    dataset = read_for(parts, file, columns, reading)
    if is_unlike := bool(_judge(parts, dataset)) and threshold.is_promise:
        tell(f"Every answer is withheld: {UNLIKE} (--min-confidence).")
    else:
        announce(parts, threshold, min_precision)
    with _solving(parts, dataset, actors) as solved:
        given = ((row, threshold.applied(each, is_unlike=is_unlike)) for row, each in solved)
        written = prediction.predict(dataset, given, target, parts.origin)
    say(
        f"Wrote {dataset.count:,} rows to {out}; "
        f"{dataset.count - written.answered:,} have a reason in place of an answer."
    )
    _print_marks(written, is_withholding=threshold.confidence > 0)


@app.command()
def evaluate(
    model: ModelFolder,
    file: str,
    as_json: AsJson = False,
    by: By = None,
    min_precision: MinPrecision = None,
    min_confidence: MinConfidence = None,
    actors: Actors = None,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
) -> None:
    """Score a model on a file's labeled rows, but for those that it was trained on."""
    from usm.cli.data import print_findings_in_brief
    from usm.evaluation import file_scores
    from usm.evaluation.groups import find_columns
    from usm.inference.model_files import read_model
    from usm.inference.promises import Threshold

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    threshold = Threshold.of(parts.calibration, min_precision, min_confidence)
    dataset = _with_gold_labels(read_for(parts, file, columns, reading))
    groups = find_columns(dataset, by or ())
    print_findings_in_brief(dataset)
    if (is_unlike := _judge(parts, dataset)) and threshold.is_promise:
        tell("No precision is promised, so `usm predict` would withhold every answer.")
    else:
        announce(parts, threshold, min_precision)
    with _solving(parts, dataset, actors) as solved:
        scores = file_scores.evaluate(list(solved), parts.origin, threshold.confidence, groups)
    if as_json:
        promised = None if is_unlike else min_precision
        print_json(scores | {"unlike_training_data": is_unlike, "promised_precision": promised})
    else:
        _print_scores(scores, is_withholding=threshold.confidence > 0)


@app.command()
def review(
    model: ModelFolder,
    file: str,
    out: Annotated[str, typer.Option(help="An .html file.")],
    by: By = None,
    actors: Actors = None,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
    force: Force = False,
) -> None:
    """Write a page of a model's wrong answers to a labeled file, grouped by cause."""
    target = Output.file(out, "review", PAGE_SUFFIXES, [file], force=force)
    from usm.evaluation.file_scores import unseen_and_learned
    from usm.evaluation.groups import find_columns
    from usm.evaluation.metrics import grade_all
    from usm.inference.model_files import read_model
    from usm.report.review import review_page

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    dataset = _with_gold_labels(read_for(parts, file, columns, reading))
    chosen = find_columns(dataset, by) if by else None
    _judge(parts, dataset)
    with _solving(parts, dataset, actors) as solved:
        unseen, learned = unseen_and_learned(solved, parts.origin)
    right = sum(each.answer for each in grade_all(*learned))
    remark = _about_learned(len(learned.rows), right) if learned.rows else ""
    if not unseen.rows:
        remark = "The model was trained on all of them, so this says nothing of new problems."
    rows, solutions = unseen if unseen.rows else learned
    title = f"{Location.of(model).name} on {Location.of(file).name}"
    target.write(review_page(rows, solutions, parts, title=title, by=chosen, remark=remark))
    say(f"Wrote the review of {len(rows):,} labeled problems to {out}. {remark}".strip())


@app.command()
def suggest(
    model: ModelFolder,
    file: str,
    out: OutFile,
    count: Annotated[int, typer.Option("-n", min=1, max=5000, help="How many to pick.")] = 100,
    actors: Actors = None,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
    force: Force = False,
) -> None:
    """Pick the problems most worth labeling, into a sheet with an empty equation column."""
    from usm.data.writing import TABLE_SUFFIXES, write_table

    target = Output.file(out, "suggest", TABLE_SUFFIXES, [file], force=force)
    from usm.inference import suggestion
    from usm.inference.labeling_sheet import REJECTED
    from usm.inference.model_files import read_model

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    dataset = read_for(parts, file, columns, reading)
    with _solving(parts, dataset, actors) as solved:
        sheet = suggestion.suggest(solved, count, dataset.columns.names)
    if not sheet:
        raise DataError(f"{file} has no unlabeled problem that the model can read.")
    write_table(target, sheet)
    fewer = " (all that are unlabeled, readable and no twin of another)" * (len(sheet) < count)
    say(f"Wrote {len(sheet):,} problems{fewer} to {out}.")
    if rejected := sum(bool(row.get(REJECTED)) for row in sheet):
        say(f"{rejected:,} of them had a label that could not be used: see {REJECTED!r}.")
    say(f"Fill in their equations, then add to your run: data.added={out}")


def announce(parts: ModelParts, threshold: Threshold, min_precision: float | None) -> None:
    """Say what to expect of a promise."""
    if min_precision is None:
        return
    least, coverage = parts.calibration.threshold(min_precision)
    tell(
        f"Answering at a confidence of {threshold.confidence:.3f} or more. Of problems like those "
        f"that it was calibrated on, expect answers to "
        f"{'under ' * (threshold.confidence > least)}{coverage:.0%}, "
        f"and at least {100 * min_precision:g}% of those right."
    )


def read_for(
    parts: ModelParts, file: str, columns: list[str] | None, reading: ReadingOptions
) -> Dataset:
    """Read a file as the model's own were read, and by their column names."""
    from usm.cli.data import print_notes
    from usm.data.reading import read_dataset

    reading = replace(parts.reading, encoding=reading.encoding, decimal_mark=reading.decimal_mark)
    dataset = read_dataset(file, parse_columns(columns), reading, parts.origin.columns)
    print_notes(dataset)
    return dataset


def _with_gold_labels(dataset: Dataset) -> Dataset:
    from usm.data.proposals import require_gold_rows
    from usm.data.splits import scored_rows

    scored_rows(dataset.source, dataset.rows)
    require_gold_rows(dataset)
    return dataset


def _judge(parts: ModelParts, dataset: Dataset) -> bool | None:
    """Warn of a file that is unlike the training data. Say whether it is, if that is known."""
    from usm.inference.familiarity import MOST_PROBLEMS

    if parts.origin.model_labelled:
        unmeasured = "" if parts.calibration.outcomes else " Its accuracy is unmeasured."
        tell(f"This model learned from model-labelled proposals.{unmeasured}")
    if parts.familiar is None:
        return None
    comparison = parts.familiar.compare(row.problem for row in dataset.sample(MOST_PROBLEMS))
    if comparison and comparison.is_unlike:
        tell(comparison.warning)
    return comparison.is_unlike if comparison else None


def _about_learned(count: int, right: int) -> str:
    return (
        f"That leaves out {count:,} rows that the model has learned, "
        f"of which {percent(right / count)}% are right."
    )


def _print_marks(written: Written, *, is_withholding: bool) -> None:
    unseen, learned = written.unseen, written.learned
    if unseen.count:
        share = percent(unseen.right / unseen.count)
        say(f"Of {unseen.count:,} labeled rows, {unseen.right:,} are right ({share}%).")
    elif learned.count:
        say("The model has learned every labeled row, so there is no score on unseen ones.")
    if is_withholding and unseen.answered:
        share = percent(unseen.right / unseen.answered)
        say(f"Of the {unseen.answered:,} among them that were answered, that is {share}%.")
    if learned.count:
        say(_about_learned(learned.count, learned.right))


def _print_scores(scores: dict[str, Any], *, is_withholding: bool) -> None:
    from usm.report.groups import groups_table

    if count := scores["count"]:
        which = " that are new to the model" * bool(scores["learned"])
        say(f"Scores on {count:,} labeled rows{which}:")
        shown = ["answer_accuracy", "equation_accuracy", "calibration_error"]
        for name in shown + ["precision", "coverage"] * is_withholding:
            if scores[name] is not None:
                say(f"  {name.replace('_', ' '):<18} {percent(scores[name]):>5}%")
    else:
        say("The model has learned every labeled row, so there is no score on unseen ones.")
    if (rounded := scores["rounded_answer_accuracy"]) != scores["answer_accuracy"]:
        say(f"With rounded answers met at their own precision, {percent(rounded)}% are right.")
    if ungradable := scores["ungradable"]:
        say(f"{ungradable:,} of those rows lack a readable text or answer, and count as wrong.")
    if learned := scores["learned"]:
        every = percent(scores["with_learned"]["answer_accuracy"])
        say(f"With the {learned:,} rows that the model has learned, {every}% would be right.")
    if unlabeled := scores["unlabeled"]:
        say(f"{unlabeled:,} rows have no label, and are not scored.")
    if scores["macro_f1"] is not None:
        print_table(*analysis_table({"": scores}))
    for column, groups in scores.get("by", {}).items():
        print_table(*groups_table(column, groups))


@contextmanager
def _solving(parts: ModelParts, dataset: Dataset, actors: int | None) -> Iterator[Solved]:
    """Yield the file's rows as they are solved."""
    from usm.cluster.fan_out import fanning_out
    from usm.inference.prediction import solve_file

    observer = ConsoleObserver()
    with fanning_out(actors, observer) as map_shards:
        yield solve_file(parts, dataset, map_shards, observer)
