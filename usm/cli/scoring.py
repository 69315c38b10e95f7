"""The commands that score saved models on a labeled file."""

from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from usm.cli import options
from usm.cli.console import print_json, print_table, say, tell
from usm.cli.data import print_findings_in_brief
from usm.cli.with_model import ModelOnFile
from usm.errors import DataError
from usm.evaluation import file_scores, paired_models
from usm.evaluation.groups import find_columns, grouping_columns
from usm.evaluation.metrics import grade_all
from usm.inference.model_files import read_model
from usm.inference.origin import UNKNOWN_ORIGIN
from usm.report import two_models
from usm.report.groups import coverage_table, groups_table
from usm.report.review import review_page
from usm.report.summary import analysis_table, counted, percent
from usm.storage.location import Location, distinct_names
from usm.storage.output import Output
from usm.storage.results import MODEL

_PASSING = {"better": ["better"], "not-worse": ["better", "undecided"]}


def evaluate(
    model: options.ModelFolder,
    file: str,
    as_json: options.AsJson = False,
    by: options.By = None,
    min_precision: options.MinPrecision = None,
    min_confidence: options.MinConfidence = None,
    actors: options.Actors = None,
    how: options.FileOptions = options.AS_DETECTED,
) -> None:
    """Score a model on a file's labeled rows, but for those that it was trained on."""
    opened = ModelOnFile(model, file, how)
    opened.require_labels()
    groups, origin = find_columns(opened.dataset, by or ()), opened.parts.origin
    threshold, is_unlike = opened.threshold(min_precision, min_confidence), opened.warn()
    with opened.solving(actors) as solved:
        scores = file_scores.evaluate(list(solved), origin, threshold, groups)
    if as_json:
        print_json(
            scores | {"unlike_training_data": is_unlike, "promised_precision": min_precision}
        )
    else:
        _print_scores(scores, is_withholding=threshold.confidence > 0)
    print_findings_in_brief(opened.dataset)


def review(
    model: options.ModelFolder,
    file: str,
    out: Annotated[str, Option(help="An .html file.")],
    by: options.By = None,
    actors: options.Actors = None,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Write a page of a model's wrong answers to a labeled file, grouped by cause."""
    target = Output.file(out, "review", options.PAGE_SUFFIXES, [file], force=force)
    opened = ModelOnFile(model, file, how)
    opened.require_labels()
    groups, parts = find_columns(opened.dataset, by) if by else None, opened.parts
    opened.warn()
    with opened.solving(actors) as solved:
        unseen, learned = file_scores.unseen_and_learned(solved, parts.origin)
    right = sum(grade.answer for grade in grade_all(*learned))
    remark = about_learned(len(learned.rows), right) if learned.rows else ""
    if not unseen.rows:
        remark = "The model was trained on all of them, so this says nothing of new problems."
    rows, solutions = unseen if unseen.rows else learned
    title = f"{_names_of(model)[0]} on {Location.of(file).name}"
    target.write(review_page(rows, solutions, parts, title=title, by=groups, remark=remark))
    say(f"Wrote the review of {counted(len(rows), 'labeled problem')} to {out}. {remark}".strip())


def compare(
    old: Annotated[str, Argument(metavar="OLD", help="The model that you have.")],
    new: Annotated[str, Argument(metavar="NEW", help="The one that might replace it.")],
    file: str,
    as_json: options.AsJson = False,
    out: Annotated[str | None, Option(help="An .html file, which lists the changes.")] = None,
    require: Annotated[
        Literal["better", "not-worse"] | None,
        Option(help="Exit with 1 unless NEW is clearly better, or if it is clearly worse."),
    ] = None,
    by: options.By = None,
    actors: options.Actors = None,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Compare two models on the labeled rows of a file that neither has learned."""
    target = out and Output.file(out, "compare", options.PAGE_SUFFIXES, [file], force=force)
    models, solved, unlike = [read_model(old), read_model(new)], [], []
    # Both get the same column names, so that they are scored against the same labels.
    remembered = {**models[0].origin.columns, **models[1].origin.columns}
    for folder, parts in zip((old, new), models, strict=True):
        tell(f"Solving with {folder}.")
        opened = ModelOnFile(parts, file, how, remembered)
        opened.require_labels()
        groups = find_columns(opened.dataset, by or ())
        unlike.append(opened.warn())
        if not parts.origin.is_known:
            tell(UNKNOWN_ORIGIN)
        with opened.solving(actors) as answers:
            solved.append(list(answers))
    pairs, left_out = paired_models.unseen_pairs(solved, [parts.origin for parts in models])
    if not pairs:
        raise DataError(f"A model has learned every labeled row of {file}. Name new problems.")
    if target and not by:
        groups = grouping_columns([pair.new.row for pair in pairs])
    result: dict[str, Any] = paired_models.compare(pairs, groups) | left_out
    for side, is_unlike in zip(("old", "new"), unlike, strict=True):
        result[side]["unlike_training_data"] = is_unlike
    names = _names_of(old, new)
    if target:
        target.write(
            two_models.comparison_page(pairs, result, models, names, Location.of(file).name)
        )
        tell(f"Wrote {out}.")
    if as_json:
        print_json(result)
    else:
        say(f"The old model is {names[0]}, and the new one is {names[1]}.")
        say(" ".join(two_models.conclusion(result)))
        for table in (two_models.scores_table(result), *two_models.group_tables(result).values()):
            print_table(*table)
    if require and result["verdict"] not in _PASSING[require]:
        tell(f"The new model does not meet --require {require}.")
        raise typer.Exit(1)


def about_learned(count: int, right: int) -> str:
    return (
        f"That leaves out {counted(count, 'row')} that the model has learned, "
        f"of which {percent(right / count)}% are right."
    )


def _names_of(*models: str) -> list[str]:
    """Name models by their runs' folders."""
    folders = map(Location.of, models)
    return distinct_names([folder.parent if folder.name == MODEL else folder for folder in folders])


def _print_scores(scores: dict[str, Any], *, is_withholding: bool) -> None:
    if count := scores["count"]:
        which = " that are new to the model" if scores["learned"] else ""
        say(f"Scores on {counted(count, 'labeled row')}{which}:")
        shown = ["answer_accuracy", "equation_accuracy", "calibration_error"]
        if is_withholding:
            shown += ["precision", "coverage"]
        for name in shown:
            if scores[name] is not None:
                say(f"  {name.replace('_', ' '):<18} {percent(scores[name]):>5}%")
    else:
        say("The model has learned every labeled row, so there is no score on unseen ones.")
    if (rounded := scores["rounded_answer_accuracy"]) != scores["answer_accuracy"]:
        say(f"With rounded answers met at their own precision, {percent(rounded)}% are right.")
    if ungradable := scores["ungradable"]:
        say(f"{ungradable:,} of those rows lack a readable text or answer, and count as wrong.")
    if learned := scores["learned"]:
        share = percent(scores["with_learned"]["answer_accuracy"])
        say(f"With the {learned:,} rows that the model has learned, {share}% would be right.")
    if unlabeled := scores["unlabeled"]:
        say(f"{unlabeled:,} rows have no label, and are not scored.")
    if count:
        print_table(*coverage_table(scores["coverage_at_precision"]))
    if scores["macro_f1"] is not None:
        print_table(*analysis_table({"": scores}))
    for column, groups in scores.get("by", {}).items():
        print_table(*groups_table(column, groups))
