"""The `usm data` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from usm.cli.console import ConsoleObserver, messages, print_json, print_table, say
from usm.cli.options import AsJson, ColumnMapping, parse_columns
from usm.errors import DataError
from usm.storage.location import Location

if TYPE_CHECKING:
    from usm.data.reading import Dataset

app = typer.Typer(no_args_is_help=True, help="Check, convert and download problem files.")

_MOST_CONSTANTS_SHOWN = 12


@app.command()
def check(files: list[str], as_json: AsJson = False, columns: ColumnMapping = None) -> None:
    """Show how files are read: rejected rows, wrong answers, constants and twins."""
    from usm.data.audit import audit
    from usm.data.reading import read_dataset

    report = audit(read_dataset(file, parse_columns(columns)) for file in files)
    if as_json:
        print_json(report)
        return
    for file in report["files"]:
        _print_file(file)
    twins = [
        (
            each["file"],
            "itself" if each["file"] == each["other"] else each["other"],
            each["exact"],
            each["masked"],
        )
        for each in report["twins"]
    ]
    print_table(("rows of", "with a twin in", "exact", "numbers masked"), twins)


@app.command()
def convert(
    file: str,
    out: Annotated[str, typer.Option(help="A .jsonl file.")],
    columns: ColumnMapping = None,
) -> None:
    """Write the usable rows as JSON Lines, and name every other row."""
    from usm.data.reading import read_dataset
    from usm.data.writing import canonical, check_target, write_table

    check_target(Location.of(out), Location.of(file), [".jsonl"])
    dataset = read_dataset(file, parse_columns(columns))
    print_notes(dataset)
    print_row_findings(dataset)
    rows = [canonical(row) for row in dataset.rows if row.reason is None]
    if not rows:
        raise DataError(f"{file} has no usable row. Mend the rows named above.")
    write_table(Location.of(out), rows)
    messages.print(f"Wrote {len(rows):,} of {len(dataset.rows):,} rows to {out}.", soft_wrap=True)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="mawps, math23k or svamp.")],
    out: Annotated[str, typer.Option(help="The folder for its files.")],
    mirror: Annotated[
        str | None, typer.Option(help="An address that serves GitHub's raw files.")
    ] = None,
) -> None:
    """Download a public data set, and verify it."""
    from usm.data.corpora import fetch as sources

    if name not in sources.SOURCES:
        raise DataError(f"{name!r} is no known data set. Use one of: {', '.join(sources.SOURCES)}.")
    with ConsoleObserver().task("downloading"):
        written = sources.fetch(
            sources.SOURCES[name], Location.of(out), mirror or sources.DEFAULT_MIRROR
        )
    say(f"Wrote {', '.join(written)} to {out}.\n{sources.SOURCES[name].credit}")


@app.command()
def demo(out: Annotated[str, typer.Option(help="The folder for its files.")]) -> None:
    """Write generated problems as spreadsheets, to try usm on."""
    from usm.data.corpora.demo import write_demo_sheets

    say(f"Wrote {', '.join(write_demo_sheets(Location.of(out)))} to {out}.")


def print_notes(dataset: Dataset) -> None:
    for note in dataset.notes:
        messages.print(f"{dataset.source}: {note}.", soft_wrap=True)


def print_row_findings(dataset: Dataset) -> None:
    for row in dataset.rows:
        for finding in filter(None, (row.reason, row.warning)):
            messages.print(f"{dataset.source}, {row.place}: {finding}", soft_wrap=True)


def _print_file(file: dict[str, Any]) -> None:
    from usm.data.audit import count_line

    lines = [
        count_line(file),
        f"{file['labeled']:,} labeled, {file['answer_only']:,} with an answer alone, "
        f"{file['unlabeled']:,} unlabeled",
        *file["notes"],
    ]
    if file["ceiling"] is not None:
        lines.append(f"accuracy ceiling {file['ceiling']:.2%}")
    if constants := [f"{value} ({count:,})" for value, count in file["constants"].items()]:
        more = ", ..." if len(constants) > _MOST_CONSTANTS_SHOWN else ""
        lines.append(f"constants (uses): {', '.join(constants[:_MOST_CONSTANTS_SHOWN])}{more}")
    for key, label in {
        "rejected": "rejected",
        "warnings": "warning",
        "disagreements": "disagrees",
    }.items():
        lines += [f"{label}, {each['place']}: {each['reason']}" for each in file[key]]
    say("\n  ".join([file["file"], *lines]))
