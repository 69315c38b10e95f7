"""The commands that use a saved model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from usm.cli.console import ConsoleObserver, messages, print_json, print_table, say
from usm.cli.options import (
    AsJson,
    ColumnMapping,
    DecimalMarkName,
    Encoding,
    parse_columns,
    parse_reading,
)
from usm.errors import DataError
from usm.report.summary import analysis_table, percent
from usm.storage.location import Location

if TYPE_CHECKING:
    from usm.data.reading import Dataset
    from usm.data.reading_options import ReadingOptions
    from usm.inference.prediction import Solved
    from usm.inference.predictor import ModelParts

app = typer.Typer()

ModelFolder = Annotated[str, typer.Argument(metavar="MODEL", help="A model's or a run's folder.")]
OutFile = Annotated[str, typer.Option(help="A .jsonl, .csv or .xlsx file.")]
MinPrecision = Annotated[
    float | None,
    typer.Option(help="Withhold answers until this share of the others is right, such as 0.95."),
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
    decimal_mark: DecimalMarkName = None,
) -> None:
    """Solve one problem."""
    from usm.inference.model import Model
    from usm.inference.model_files import read_model

    mark = parse_reading(None, decimal_mark).decimal_mark
    solution = Model(read_model(model)).solve(text, min_precision=min_precision, decimal_mark=mark)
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
    actors: Actors = None,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
) -> None:
    """Solve a file: one row out for each row in, in order."""
    from usm.data.writing import check_target

    check_target(Location.of(out), Location.of(file))
    from usm.inference import prediction
    from usm.inference.model_files import read_model

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    least = _least_confidence(parts, min_precision)
    dataset = read_for(parts, file, columns, reading)
    _judge(parts, dataset, min_precision)
    with _solving(parts, dataset, actors) as solved:
        written = prediction.predict(dataset, solved, Location.of(out), least)
    say(
        f"Wrote {dataset.count:,} rows to {out}; "
        f"{dataset.count - written.answered:,} have a reason in place of an answer."
    )
    if written.marked:
        say(f"By the file's labels, {written.right:,} of {written.marked:,} are right.")


@app.command()
def evaluate(
    model: ModelFolder,
    file: str,
    as_json: AsJson = False,
    by: By = None,
    min_precision: MinPrecision = None,
    actors: Actors = None,
    columns: ColumnMapping = None,
    encoding: Encoding = None,
    decimal_mark: DecimalMarkName = None,
) -> None:
    """Score a model on a labeled file. Rows that cannot be read count as wrong."""
    from usm.cli.data import print_row_findings
    from usm.data.proposals import require_gold_rows
    from usm.evaluation import file_scores
    from usm.inference.model_files import read_model
    from usm.report.groups import groups_table

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    least = _least_confidence(parts, min_precision)
    dataset = read_for(parts, file, columns, reading)
    require_gold_rows(dataset)
    print_row_findings(dataset)
    is_unlike = _judge(parts, dataset, min_precision)
    with _solving(parts, dataset, actors) as solved:
        scores = file_scores.evaluate(dataset, solved, least, by or ())
    if as_json:
        promised = None if is_unlike else min_precision
        print_json(scores | {"unlike_training_data": is_unlike, "promised_precision": promised})
        return
    count, ungradable = scores["count"], scores["ungradable"]
    say(f"{count:,} problems, of which {ungradable:,} lack a readable text or answer")
    shown = ["answer_accuracy", "equation_accuracy", "calibration_error"]
    for name in shown + ["precision", "coverage"] * (min_precision is not None):
        say(f"{name.replace('_', ' '):<18} {percent(scores[name]):>5}%")
    if (rounded := scores["rounded_answer_accuracy"]) != scores["answer_accuracy"]:
        say(f"With rounded answers met at their own precision, {percent(rounded)}% are right.")
    print_table(*analysis_table({"": scores}))
    for column, groups in scores.get("by", {}).items():
        print_table(*groups_table(column, groups))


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
) -> None:
    """Write a page of a model's wrong answers to a labeled file, grouped by cause."""
    from usm.data.writing import check_target

    check_target(Location.of(out), Location.of(file), (".html", ".htm"))
    from usm.data.proposals import require_gold_rows
    from usm.data.splits import require_answers
    from usm.evaluation.groups import find_columns
    from usm.inference.model_files import read_model
    from usm.report.review import review_page

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    dataset = read_for(parts, file, columns, reading)
    require_answers(dataset.source, dataset.rows)
    require_gold_rows(dataset)
    chosen = find_columns(dataset, by) if by else None
    _judge(parts, dataset, None)
    with _solving(parts, dataset, actors) as solved:
        rows, solutions = zip(*solved, strict=True)
    title = f"{Location.of(model).name} on {Location.of(file).name}"
    Location.of(out).write(review_page(rows, solutions, parts, title=title, by=chosen))
    say(f"Wrote the review of {len(rows):,} problems to {out}.")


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
) -> None:
    """Pick the problems most worth labeling, into a sheet with an empty equation column."""
    from usm.data.writing import write_table

    check_new_sheet(out, Location.of(file))
    from usm.inference import suggestion
    from usm.inference.labeling_sheet import REJECTED
    from usm.inference.model_files import read_model

    parts, reading = read_model(model), parse_reading(encoding, decimal_mark)
    dataset = read_for(parts, file, columns, reading)
    with _solving(parts, dataset, actors) as solved:
        sheet = suggestion.suggest(solved, count, dataset.columns.names)
    if not sheet:
        raise DataError(f"{file} has no unlabeled problem that the model can read.")
    write_table(Location.of(out), sheet)
    fewer = " (all that are unlabeled, readable and no twin of another)" * (len(sheet) < count)
    say(f"Wrote {len(sheet):,} problems{fewer} to {out}.")
    if rejected := sum(bool(row.get(REJECTED)) for row in sheet):
        say(f"{rejected:,} of them had a label that could not be used: see {REJECTED!r}.")
    say(f"Fill in their equations, then add to your run: data.added={out}")


def announce_threshold(parts: ModelParts, min_precision: float | None) -> float:
    """Return the least confidence to answer at, and say what to expect of it."""
    if min_precision is None:
        return 0.0
    least, coverage = parts.calibration.threshold(min_precision)
    messages.print(
        f"Answering at a confidence of {least:.3f} or more. Of problems like those that it "
        f"was calibrated on, expect answers to {coverage:.0%}, "
        f"and at least {100 * min_precision:g}% of those right.",
        soft_wrap=True,
    )
    return least


def check_new_sheet(out: str, source: Location) -> None:
    from usm.data.writing import check_target

    check_target(Location.of(out), source)
    if Location.of(out).exists() and Location.of(out).read():
        raise DataError(f"{out} exists, and may hold your labels. Choose another --out.")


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


def _least_confidence(parts: ModelParts, min_precision: float | None) -> float:
    return 0.0 if min_precision is None else parts.calibration.threshold(min_precision).confidence


def _judge(parts: ModelParts, dataset: Dataset, min_precision: float | None) -> bool | None:
    """Give the promise, or warn and withhold it. Say whether the file is unlike, if known."""
    from usm.inference.familiarity import MOST_PROBLEMS

    comparison, note = None, ConsoleObserver().note
    if parts.origin.model_labelled:
        unmeasured = "" if parts.calibration.outcomes else " Its accuracy is unmeasured."
        note(f"This model learned from model-labelled proposals.{unmeasured}")
    if parts.familiar:
        sample = (row.problem for row in dataset.sample(MOST_PROBLEMS))
        comparison = parts.familiar.compare([each for each in sample if each and each.quantities])
    if not (comparison and comparison.is_unlike):
        announce_threshold(parts, min_precision)
        return None if comparison is None else False
    note(comparison.warning)
    if least := _least_confidence(parts, min_precision):
        note(f"No precision is promised. Answers below a confidence of {least:.3f} are withheld.")
    return True


@contextmanager
def _solving(parts: ModelParts, dataset: Dataset, actors: int | None) -> Iterator[Solved]:
    """Yield the file's rows as they are solved."""
    from usm.cluster.fan_out import fanning_out
    from usm.inference.prediction import solve_file

    observer = ConsoleObserver()
    with fanning_out(actors, observer) as map_shards:
        yield solve_file(parts, dataset, map_shards, observer)
