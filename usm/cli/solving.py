"""The commands that use a saved model."""

from typing import Annotated

import typer

import usm
from usm.cli.console import ConsoleObserver, messages, print_json, print_table, say
from usm.cli.options import AsJson, ColumnMapping, parse_columns
from usm.errors import DataError
from usm.report.summary import analysis_table
from usm.storage import Location

app = typer.Typer()

ModelFolder = Annotated[str, typer.Argument(metavar="MODEL", help="A model's or a run's folder.")]


@app.command()
def solve(model: ModelFolder, text: str, as_json: AsJson = False) -> None:
    """Solve one problem."""
    solution = usm.load(model).solve(text)
    if as_json:
        print_json(solution.to_dict())
    if solution.reason:
        raise DataError(f"Cannot solve it: {solution.reason}.")
    if not as_json:
        say(f"{solution.equation} = {solution.answer}  (confidence {solution.confidence:.2f})")


@app.command()
def predict(
    model: ModelFolder,
    file: str,
    out: Annotated[str, typer.Option(help="A .jsonl, .csv or .xlsx file.")],
    columns: ColumnMapping = None,
) -> None:
    """Solve a file: one row out for each row in, in order."""
    from usm import prediction
    from usm.data.reading import read_dataset
    from usm.data.writing import check_target, write_table

    check_target(Location.of(out), Location.of(file))
    dataset = read_dataset(file, parse_columns(columns))
    for note in dataset.notes:
        messages.print(f"{file}: {note}.", soft_wrap=True)
    rows = prediction.predict(usm.load(model), dataset, ConsoleObserver())
    write_table(Location.of(out), rows)
    unsolved = sum(row["reason"] is not None for row in rows)
    say(f"Wrote {len(rows):,} rows to {out}; {unsolved:,} have a reason in place of an answer.")


@app.command()
def evaluate(
    model: ModelFolder, file: str, as_json: AsJson = False, columns: ColumnMapping = None
) -> None:
    """Score a model on a labeled file. Rows that cannot be read count as wrong."""
    from usm import prediction
    from usm.cli.data import print_findings
    from usm.data.reading import read_dataset

    dataset = read_dataset(file, parse_columns(columns))
    print_findings(dataset)
    scores = prediction.evaluate(usm.load(model), dataset, ConsoleObserver())
    if as_json:
        print_json(scores)
        return
    say(
        f"{scores['count']:,} problems, of which {scores['ungradable']:,} "
        "lack a readable text or answer"
    )
    say(f"answer accuracy    {scores['answer_accuracy']:.1%}")
    say(f"equation accuracy  {scores['equation_accuracy']:.1%}")
    print_table(*analysis_table({"": scores}))
