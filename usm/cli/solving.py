"""The commands that have a saved model solve problems."""

from typing import TYPE_CHECKING, Annotated

import typer

from usm.cli import options
from usm.cli.console import print_json, say
from usm.errors import DataError
from usm.report.summary import about_learned, counted, percent
from usm.storage.output import Output

if TYPE_CHECKING:
    from usm.inference.prediction import Written

app = typer.Typer()


@app.command()
def solve(
    model: options.ModelFolder,
    text: str,
    key: Annotated[
        str | None, typer.Option("--answer", metavar="KEY", help="An answer to check.")
    ] = None,
    as_json: options.AsJson = False,
    min_precision: options.MinPrecision = None,
    min_confidence: options.MinConfidence = None,
    decimal_mark: options.DecimalMarkName = None,
) -> None:
    """Solve one problem, and check its answer key if you give one."""
    from usm.inference.model import Model
    from usm.inference.model_files import read_model
    from usm.inference.promises import Threshold
    from usm.inference.wording import key_verdict, worded

    mark = options.FileOptions(decimal_mark=decimal_mark).reading().decimal_mark
    parts, verdict = read_model(model), ""
    threshold = Threshold.of(parts, min_precision, min_confidence)
    if key is None:
        solution = threshold.applied(Model(parts).solve(text, decimal_mark=mark))
        found, failure = solution.to_dict(), solution.reason and f"solve it: {solution.reason}"
    else:
        checked = Model(parts).check(text, key, decimal_mark=mark).withheld_below(threshold)
        found, failure = checked.to_dict(), checked.reason and f"check it: {checked.reason}"
        solution, verdict = checked.solution, key_verdict(checked, key)
    if as_json:
        print_json(found)
    if failure:
        raise DataError(f"Cannot {failure}.")
    if not as_json:
        answer, confidence, steps, option = worded(solution)
        answer = answer or f"No answer: {solution.reason}."
        lines = [f"{answer}  ({confidence})", *(f"  {step}" for step in steps), option, verdict]
        say("\n".join(filter(None, lines)))


@app.command()
@options.with_file_options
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
    from usm.data.rows.writing import TABLE_SUFFIXES

    target = Output.file(out, "predict", TABLE_SUFFIXES, [file], force=force)
    from usm.cli.with_model import ModelOnFile
    from usm.inference import prediction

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


@app.command()
@options.with_file_options
def suggest(
    model: options.ModelFolder,
    file: str,
    out: options.OutFile,
    count: Annotated[int, typer.Option("-n", min=1, max=5000, help="How many to pick.")] = 100,
    actors: options.Actors = None,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Pick the problems most worth labeling, into a sheet with an empty equation column."""
    from usm.data.rows.writing import TABLE_SUFFIXES, write_table

    target = Output.file(out, "suggest", TABLE_SUFFIXES, [file], force=force)
    from usm.cli.with_model import ModelOnFile
    from usm.inference import suggestion
    from usm.inference.suggestion_sheet import REJECTED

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


def _print_accuracy(written: "Written", *, is_withholding: bool) -> None:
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
