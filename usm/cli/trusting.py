"""The commands that calibrate a model's confidence, and find wrong labels."""

import json
from typing import Annotated, Any

import typer

from usm.cli import options
from usm.cli.console import ConsoleObserver, say
from usm.cli.exporting import model_output
from usm.config.start_model import names_starter
from usm.errors import UsmError
from usm.report.summary import percent
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.results import DOUBTS, read_result

app = typer.Typer()


@app.command()
@options.with_file_options
def calibrate(
    model: options.ModelFolder,
    file: str,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for the model.")],
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Fit a model's confidence to a labeled file of other problems, without training."""
    target, observer = model_output(out, "calibrate", model, file, force=force), ConsoleObserver()
    from usm.cli.data import print_findings_in_brief
    from usm.cli.with_model import ModelOnFile
    from usm.data.corpora.story_corpus import probes
    from usm.data.rows.proposals import require_gold_rows
    from usm.inference.calibration import calibration_error
    from usm.inference.model_files import pack_model
    from usm.inference.predictor import Predictor, problems_of
    from usm.inference.recalibration import is_right, recalibrate, usable_rows

    opened = ModelOnFile(model, file, how)
    parts, dataset = opened.parts._replace(sibling=None), opened.dataset
    require_gold_rows(dataset)
    print_findings_in_brief(dataset)
    rows = usable_rows(parts, dataset, observer.note)
    solve = Predictor(parts.uncalibrated).solve
    with observer.task("solving"):
        held_out, probed = (
            list(zip(part, solve(problems_of(part)), strict=True))
            for part in (rows, probes(parts.language, sampled=True))
        )
    before = [
        (parts.rated(row.problem, solution).confidence, is_right(row, solution))
        for row, solution in held_out
    ]
    accuracy = sum(right for _, right in before) / len(before)
    error = calibration_error([(confidence, right) for confidence, right in before if confidence])
    parts, _ = recalibrate(parts, held_out, probed)
    target.write_files(pack_model(parts))
    say(
        f"{percent(accuracy)}% of {len(rows):,} answers are right, and the confidence was off by "
        f"{percent(error)} points. Wrote the model, calibrated on them, to {out}."
    )
    most = parts.calibration.most_precision()
    say(f"It can promise {f'a precision of up to {most:g}' if most else 'no precision'}.")


@app.command()
@options.with_file_options
def doubts(
    model: options.ModelFolder,
    out: options.OutFile,
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Answer keys to check. Unset: the run's own labels."),
    ] = None,
    count: Annotated[int, typer.Option("-n", min=1, help="The most rows to list.")] = 100,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """List the labels that are likeliest to be wrong, in a sheet to correct them in."""
    from usm.data.rows.writing import TABLE_SUFFIXES, write_table

    folder = Location.of(model)
    inputs = [file or (folder / DOUBTS).address]
    target = Output.file(out, "doubts", TABLE_SUFFIXES, inputs, force=force)
    if file:
        rows, outlook = _doubtful_keys(model, file, how, count)
    elif names_starter(model):
        raise UsmError("The starter has no labels of yours. Name your answer keys as FILE.")
    else:
        rows = _doubts_of_the_run(folder)
    if not (listed := rows[:count]):
        say("The models bore out every label. Nothing was written.")
        return
    write_table(target, listed)
    say(f"Wrote {len(listed):,} of {len(rows):,} labels that a model contradicts to {out}.")
    if file:
        say(outlook)
    say(
        "Where one is wrong, fill in the right equation or answer. "
        f"Then add to your run: data.added={out}"
    )


def _doubts_of_the_run(folder: Location) -> list[dict[str, Any]]:
    read_result(folder)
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
    from usm.cli.data import print_findings_in_brief
    from usm.cli.with_model import ModelOnFile
    from usm.experiment.doubts import check_file, doubt_cells, doubts_in
    from usm.method.answer_keys.broken import why_broken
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
