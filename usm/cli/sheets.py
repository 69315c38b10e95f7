"""The commands that have a saved model work through a file, and write a sheet."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from usm.cli import options
from usm.cli.console import ConsoleObserver, say
from usm.cli.data import print_findings_in_brief
from usm.cli.scoring import about_learned
from usm.cli.with_model import ModelOnFile
from usm.config.start_model import names_starter
from usm.data.rows.writing import TABLE_SUFFIXES, write_table
from usm.errors import DataError, UsmError
from usm.inference import prediction, suggestion
from usm.inference.suggestion_sheet import REJECTED
from usm.method.answer_keys.broken import why_broken
from usm.report.summary import counted, percent
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.results import DOUBTS, read_result


def predict(
    model: options.ModelFolder,
    file: str,
    out: options.OutFile,
    min_precision: options.MinPrecision = None,
    min_confidence: options.MinConfidence = None,
    actors: options.Actors = None,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Solve a file: one row out for each row in, in order."""
    target = Output.file(out, "predict", TABLE_SUFFIXES, [file], force=force)
    opened = ModelOnFile(model, file, how)
    dataset, threshold = opened.dataset, opened.threshold(min_precision, min_confidence)
    opened.warn()
    with opened.solving(actors) as solved:
        answers = ((row, threshold.applied(solution)) for row, solution in solved)
        written = prediction.predict(dataset, answers, target, opened.parts.origin)
    say(
        f"Wrote {counted(dataset.count, 'row')} to {out}; "
        f"{dataset.count - written.answered:,} have a reason in place of an answer."
    )
    _print_accuracy(written, is_withholding=threshold.confidence > 0)


def suggest(
    model: options.ModelFolder,
    file: str,
    out: options.OutFile,
    count: Annotated[int, Option("-n", min=1, max=5000, help="How many to pick.")] = 100,
    actors: options.Actors = None,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Pick the problems most worth labeling, into a sheet with an empty equation column."""
    target = Output.file(out, "suggest", TABLE_SUFFIXES, [file], force=force)
    opened = ModelOnFile(model, file, how)
    with opened.solving(actors) as solved:
        sheet = suggestion.suggest(solved, count, opened.dataset.columns.names)
    if not sheet:
        raise DataError(f"{file} has no unlabeled problem that the model can read.")
    write_table(target, sheet)
    why_fewer = " (all that are unlabeled, readable and no twin of another)"
    problems = counted(len(sheet), "problem")
    say(f"Wrote {problems}{why_fewer if len(sheet) < count else ''} to {out}.")
    if rejected := sum(bool(row.get(REJECTED)) for row in sheet):
        say(f"{rejected:,} of them had a label that could not be used: see {REJECTED!r}.")
    say(f"Fill in their equations, then add to your run: data.added={out}")


def doubts(
    model: options.ModelFolder,
    out: options.OutFile,
    file: Annotated[
        str | None,
        Argument(metavar="[FILE]", help="Answer keys to check. Unset: the run's own labels."),
    ] = None,
    count: Annotated[int, Option("-n", min=1, help="The most rows to list.")] = 100,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """List the labels that are likeliest to be wrong, in a sheet to correct them in."""
    inputs = [file or (Location.of(model) / DOUBTS).address]
    target = Output.file(out, "doubts", TABLE_SUFFIXES, inputs, force=force)
    rows, outlook = _doubtful_keys(model, file, how, count) if file else (_run_doubts(model), "")
    if not (listed := rows[:count]):
        say("The models bore out every label. Nothing was written.")
        return
    write_table(target, listed)
    say(f"Wrote {len(listed):,} of {len(rows):,} labels that a model contradicts to {out}.")
    if outlook:
        say(outlook)
    say(
        "Where one is wrong, fill in the right equation or answer. "
        f"Then add to your run: data.added={out}"
    )


def _print_accuracy(written: prediction.Written, *, is_withholding: bool) -> None:
    unseen, learned = written.unseen, written.learned
    if unseen.count:
        share = percent(unseen.right / unseen.count)
        say(f"Of {counted(unseen.count, 'labeled row')}, {unseen.right:,} are right ({share}%).")
    elif learned.count:
        say("The model has learned every labeled row, so there is no score on unseen ones.")
    if is_withholding and unseen.answered:
        share = percent(unseen.right / unseen.answered)
        say(f"Of the {unseen.answered:,} among them that were answered, that is {share}%.")
    if learned.count:
        say(about_learned(learned.count, learned.right))


def _run_doubts(model: str) -> list[dict[str, Any]]:
    if names_starter(model):
        raise UsmError("The starter has no labels of yours. Name your answer keys as FILE.")
    folder = Location.of(model)
    read_result(folder)  # refuses a folder that holds no finished run
    if not (folder / DOUBTS).exists():
        raise UsmError(
            f"{folder} has not tried its labels on models that lacked them. Name its training file "
            "as FILE, or run it again with calibration_folds=3."
        )
    return list(map(json.loads, (folder / DOUBTS).read().splitlines()))


def _doubtful_keys(
    model: str, file: str, how: options.FileOptions, count: int
) -> tuple[list[dict[str, Any]], str]:
    """Return the sheet's rows, and what to expect of the first `count`."""
    from usm.experiment.doubts import check_file, doubt_cells, doubts_in
    from usm.method.answer_keys.doubts import what_to_expect

    opened = ModelOnFile(model, file, how)
    if cause := why_broken(opened.dataset.rows):
        say(f"The keys of {opened.dataset.source} look broken: {cause}.")
    print_findings_in_brief(opened.dataset)
    opened.warn()
    checks = check_file(Location.of(model), opened.parts, opened.dataset, ConsoleObserver())
    if not checks:
        raise UsmError(f"The model has no answer to any problem of {file}, so it checked no key.")
    rows = [
        doubt_cells(row, solution) | {"chance_wrong": round(chance, 4)}
        for row, solution, chance in doubts_in(checks)
    ]
    return rows, what_to_expect(checks, min(count, len(rows)))
